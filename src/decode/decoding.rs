//! What the user can say about how values are decoded, and the calls that decode one.

use super::decoded::{Content, Decoded};
use super::error::{DecodeError, Fault};
use super::format::Format;
use super::guess::{Guesser, OnDamage};
use super::limits::{Budget, MAX_SIZE};
use super::nested::{self, Strings};
use super::parse::java;
use super::schema::Schema;
use super::wrap::charset::Charset;

/// A table shows many values and little of each, so it decompresses no more than this for one.
const PREVIEW_SIZE: usize = 4_000_000;
/// Longer keys and field names are not decoded.
const MAX_NAME: usize = 4096;

/// How stored values are shown, where the user says.
#[derive(Clone, Copy, Debug)]
pub enum ValueView {
    Hex,
    Decoded(Decoding),
}

/// The options for decoding. By default the format is guessed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Decoding {
    pub format: Option<Format>,
    /// For text that is not UTF-8.
    pub charset: Option<Charset>,
    /// Also decode the strings inside a value.
    pub deep: bool,
    pub schema: Option<&'static Schema>,
    /// The type in `schema` that values have.
    pub message: Option<&'static str>,
}

impl ValueView {
    /// A line's view, completed by the options that the whole run was given.
    pub fn merge(line: Option<Self>, run: Option<Self>) -> Option<Self> {
        let (Some(Self::Decoded(line)), Some(Self::Decoded(run))) = (line, run) else {
            return line.or(run);
        };
        Some(Self::Decoded(Decoding {
            format: line.format.or(run.format),
            charset: line.charset.or(run.charset),
            deep: line.deep || run.deep,
            schema: line.schema.or(run.schema),
            message: line.message.or(run.message),
        }))
    }

    /// The options in `view`, or the default ones if it has none.
    pub fn decoding(view: Option<Self>) -> Decoding {
        if let Some(Self::Decoded(decoding)) = view { decoding } else { Decoding::default() }
    }
}

impl Decoding {
    /// Decodes a stored value. `flags` are memcached's.
    ///
    /// Ordinary text and unrecognised bytes are not errors; a value that is damaged, past a limit
    /// or not in the given format is.
    pub fn decode(&self, stored: &[u8], flags: Option<u32>) -> Result<Decoded, DecodeError> {
        self.decode_within(MAX_SIZE, stored, flags, OnDamage::Fail)
    }

    /// Checks that the schema has the message type, once both are given.
    pub fn check(&self) -> Result<(), String> {
        self.schema.and(self.message).map_or(Ok(()), |_| self.message_type().map(drop))
    }

    fn message_type(&self) -> Result<Option<prost_reflect::MessageDescriptor>, String> {
        match (self.schema, self.message) {
            (None, None) => Ok(None),
            (None, Some(_)) => Err("--message needs --proto FILE".into()),
            (Some(schema), name) => schema.message(name).map(Some),
        }
    }

    pub(super) fn decode_within(
        &self,
        max_size: usize,
        stored: &[u8],
        flags: Option<u32>,
        on_damage: OnDamage,
    ) -> Result<Decoded, DecodeError> {
        let message = self.message_type().map_err(|reason| DecodeError {
            layers: vec![Format::Protobuf],
            fault: Fault::invalid(reason),
        })?;
        let format = self.format.or(message.as_ref().map(|_| Format::Protobuf));
        let guesser = Guesser {
            budget: &Budget::new(max_size),
            flags,
            charset: self.charset,
            message: message.as_ref(),
            opens_base64: self.deep,
            on_damage,
        };
        let mut decoded = guesser.decode(stored, format)?;
        let strings = match format {
            _ if self.deep => Strings::All,
            Some(format) if !format.is_wrapper() => Strings::None,
            _ => Strings::Wrappers,
        };
        nested::open(&mut decoded, strings, guesser)?;
        Ok(decoded)
    }
}

/// Decodes a stored value with no option but a `format` that overrides the guess.
pub fn decode(
    stored: &[u8],
    flags: Option<u32>,
    format: Option<Format>,
) -> Result<Decoded, DecodeError> {
    Decoding { format, ..Decoding::default() }.decode(stored, flags)
}

/// Decodes a value for a table's cell. `None` if it is damaged or too large to be worth it.
pub fn decode_preview(stored: &[u8], flags: Option<u32>) -> Option<Decoded> {
    Decoding::default().decode_within(PREVIEW_SIZE, stored, flags, OnDamage::Fail).ok()
}

/// A key or field name that is Java-serialized, as Spring writes them, after any prefix of text.
pub fn decode_name(name: &[u8]) -> Option<String> {
    let (prefix, serialized) = name.split_at(memchr::memmem::find(name, java::MAGIC)?);
    let prefix = str::from_utf8(prefix).ok().filter(|_| name.len() <= MAX_NAME)?;
    let decoded = decode(serialized, None, Some(Format::Java)).ok()?;
    let Content::Structure(structure) = &decoded.content else { return None };
    let text = structure.tree.as_text(structure.root).map(str::to_owned);
    Some(format!("{prefix}{}", text.unwrap_or_else(|| decoded.one_line(MAX_NAME))))
}

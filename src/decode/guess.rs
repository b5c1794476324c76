//! Chooses a value's layers: by what the user asked for, by its bytes, and by memcached's flags.
//!
//! A value that has a format's signature and then breaks the format is damaged. A format without
//! a signature is only tried, and must account for every byte.

use std::borrow::Cow;

use prost_reflect::MessageDescriptor;

use super::decoded::{Content, Decoded};
use super::error::{DecodeError, Result};
use super::flags;
use super::format::Format;
use super::limits::{Budget, Limit, MAX_LAYERS};
use super::parse::{self, bson, cbor, json, msgpack, php, pickle, protobuf};
use super::text::{as_clean_text, is_binary_control};
use super::wrap::charset::{self, Charset};
use super::wrap::layer::{Framing, Layer};
use super::wrap::{self, base64, compression, header};

/// Binary data up to this size, such as a number or an address, may start with a signature by chance.
const SHORT: usize = 16;

/// What happens to a value that has a signature and breaks its format.
#[derive(Clone, Copy, PartialEq)]
pub enum OnDamage {
    Fail,
    /// The bytes inside the last intact wrapper are the content.
    KeepBytes,
}

#[derive(Clone, Copy)]
pub struct Guesser<'a> {
    pub budget: &'a Budget,
    pub flags: Option<u32>,
    pub charset: Option<Charset>,
    pub message: Option<&'a MessageDescriptor>,
    pub opens_base64: bool,
    pub on_damage: OnDamage,
}

/// One layer that was read, or that should have been readable.
type Attempt = (Format, Result<Inside>);

enum Inside {
    Bytes(Framing, Vec<u8>),
    Content(Content),
}

impl Guesser<'_> {
    /// Decodes the value itself, but none of the strings in it.
    pub fn decode(
        mut self,
        stored: &[u8],
        mut forced: Option<Format>,
    ) -> Result<Decoded, DecodeError> {
        let mut layers: Vec<Layer> = Vec::new();
        let mut bytes = Cow::Borrowed(stored);
        let (unpacked_size, content) = loop {
            let attempt = match (layers.last().and_then(header::compression_after), forced) {
                (Some(format), _) => Some(self.read(format, &bytes)),
                (None, Some(format)) => Some(self.force(format, &bytes)),
                (None, None) => self.guess(&bytes, layers.is_empty()),
            };
            let is_kept =
                |attempt: &Attempt| self.on_damage == OnDamage::Fail || !is_damaged(attempt);
            let Some((format, inside)) = attempt.filter(is_kept) else {
                break (bytes.len(), self.unrecognised(bytes.into_owned()));
            };
            forced.take_if(|forced| *forced == format);
            let fault = match inside {
                Ok(Inside::Content(content)) => {
                    // Text and pictures are named by the content.
                    if matches!(content, Content::Structure(_)) {
                        layers.push(Layer { format, framing: Framing::None });
                    }
                    break (bytes.len(), content);
                }
                Ok(Inside::Bytes(framing, inner)) if layers.len() < MAX_LAYERS => {
                    self.charset.take_if(|_| matches!(framing, Framing::Charset { .. }));
                    self.flags.take_if(|flags| *flags == flags::DALLI_COMPRESSED_TEXT);
                    layers.push(Layer { format, framing });
                    bytes = Cow::Owned(inner);
                    continue;
                }
                Ok(Inside::Bytes(..)) => Limit::Layers.into(),
                Err(fault) => fault,
            };
            let layers = layers.iter().map(|layer| layer.format).chain([format]).collect();
            return Err(DecodeError { layers, fault });
        };
        Ok(Decoded { layers, stored_size: stored.len(), unpacked_size, content })
    }

    fn read(&self, format: Format, bytes: &[u8]) -> Attempt {
        let inside = if format.is_wrapper() {
            wrap::unwrap(format, bytes, self.budget)
                .map(|(framing, inner)| Inside::Bytes(framing, inner))
        } else {
            parse::parse(format, bytes, self.message).map(Inside::Content)
        };
        (format, inside)
    }

    /// Reads a format that the bytes may not be in. Only a limit is then worth reporting.
    fn attempt(&self, format: Format, bytes: &[u8]) -> Option<Attempt> {
        Some(self.read(format, bytes)).filter(|attempt| !is_damaged(attempt))
    }

    /// Reads the format that the user named, or else the wrapper around it.
    fn force(&self, format: Format, bytes: &[u8]) -> Attempt {
        let attempt = self.read(format, bytes);
        if !is_damaged(&attempt) || format.is_compression() {
            return attempt;
        }
        let signed = wrap::by_signature(bytes).map(|format| self.read(format, bytes));
        let is_text = matches!(format, Format::Text | Format::Json);
        signed
            .or_else(|| self.transcoded(bytes).filter(|_| is_text))
            .or_else(|| self.unsigned_compression(bytes, |_, _| true))
            .or_else(|| self.base64(bytes))
            .unwrap_or(attempt)
    }

    fn guess(&self, bytes: &[u8], is_outermost: bool) -> Option<Attempt> {
        let flagged =
            || flags::formats(self.flags?).iter().find_map(|&format| self.attempt(format, bytes));
        if let Some(text) = as_clean_text(bytes) {
            return flagged().or_else(|| self.guess_text(text));
        }
        let signed = wrap::by_signature(bytes).or_else(|| parse::by_signature(bytes));
        let budget = self.budget.left();
        let damaged = match signed.map(|format| self.read(format, bytes)) {
            Some(attempt) if !is_damaged(&attempt) => return Some(attempt),
            // What decompressed in part is damaged, however short. zlib's signature is the weakest.
            damaged => damaged.filter(|(format, _)| {
                let short = if *format == Format::Zlib { 4 * SHORT } else { SHORT };
                bytes.len() > short || self.budget.left() < budget
            }),
        };
        if let Some(format) = self.flags.filter(|_| is_outermost).and_then(flags::compression) {
            return Some(self.read(format, bytes));
        }
        let php_serializer = || Some(self.read(flags::php_serializer(self.flags?)?, bytes));
        // A short signature can be the start of something else, such as a length.
        flagged()
            .or_else(|| self.guess_binary(bytes))
            .or(damaged)
            .or_else(php_serializer)
            .or_else(|| self.transcoded(bytes))
    }

    fn guess_text(&self, text: &str) -> Option<Attempt> {
        let bytes = text.as_bytes();
        if json::starts_container(text) {
            let is_flagged = self.flags.and_then(flags::php_serializer) == Some(Format::Json);
            return Some(self.read(Format::Json, bytes))
                .filter(|json| is_flagged || !is_damaged(json));
        }
        if let Some(format) = php::by_signature(bytes) {
            return Some(self.read(format, bytes));
        }
        let resembled = php::resembles(bytes)
            .or_else(|| pickle::resembles_text_protocol(bytes).then_some(Format::Pickle))
            .or_else(|| header::is_flask(bytes).then_some(Format::Flask))
            .or_else(|| json::is_quoted_value(text).then_some(Format::Json));
        // A tab or a line break is also how LZF starts a short value.
        let lzf = || {
            let is_serialized = |inner: &[u8]| self.is_serialized(inner);
            self.unwrap_if(Format::Lzf, bytes, is_serialized)
        };
        resembled
            .and_then(|format| self.attempt(format, bytes))
            .or_else(|| bytes.first().is_some_and(|&first| first < b' ').then(lzf)?)
            .or_else(|| self.base64(bytes))
    }

    fn guess_binary(&self, bytes: &[u8]) -> Option<Attempt> {
        let attempt_if =
            |is_likely: bool, format| is_likely.then(|| self.attempt(format, bytes))?;
        let is_plausible = |format, inner: &[u8]| {
            let is_text = || as_clean_text(inner).is_some();
            // LZF states no size, and many short values are valid in it. Encoders leave a short
            // value as one literal.
            let is_convincing = match format {
                Format::Zlib => true,
                Format::Lzf if inner.len() <= SHORT && inner.len() + 1 != bytes.len() => {
                    return false;
                }
                Format::Lzf => inner.len() > bytes.len().max(2 * SHORT) && is_text(),
                _ => inner.len() > 4 * SHORT || inner.len() > SHORT / 2 && is_text(),
            };
            is_convincing || self.is_serialized(inner)
        };
        attempt_if(bson::resembles(bytes), Format::Bson)
            .or_else(|| attempt_if(charset::resembles_utf16(bytes), Format::Utf16))
            .or_else(|| self.unsigned_compression(bytes, is_plausible))
            .or_else(|| attempt_if(pickle::resembles_binary_protocol(bytes), Format::Pickle))
            .or_else(|| attempt_if(msgpack::resembles(bytes), Format::Msgpack))
            .or_else(|| attempt_if(cbor::resembles(bytes), Format::Cbor))
            .or_else(|| self.attempt(protobuf::resembles(bytes)?, bytes))
    }

    /// A compression without a signature, if the bytes decompress and `is_plausible` accepts the result.
    fn unsigned_compression(
        &self,
        bytes: &[u8],
        is_plausible: impl Fn(Format, &[u8]) -> bool,
    ) -> Option<Attempt> {
        compression::candidates(bytes)
            .find_map(|format| self.unwrap_if(format, bytes, |inner| is_plausible(format, inner)))
    }

    fn unwrap_if(
        &self,
        format: Format,
        bytes: &[u8],
        is_plausible: impl Fn(&[u8]) -> bool,
    ) -> Option<Attempt> {
        self.attempt(format, bytes).filter(|(_, inside)| match inside {
            // Without its size, FastLZ cannot be told from LZF.
            Ok(Inside::Bytes(Framing::None, _)) if format == Format::Fastlz => false,
            Ok(Inside::Bytes(_, inner)) => is_plausible(inner),
            _ => true,
        })
    }

    fn base64(&self, bytes: &[u8]) -> Option<Attempt> {
        let is_plausible = |inner: &[u8]| {
            as_clean_text(inner).is_some()
                || wrap::by_signature(inner).is_some()
                || self.is_serialized(inner)
        };
        (self.opens_base64 && base64::resembles(bytes))
            .then(|| self.unwrap_if(Format::Base64, bytes, is_plausible))?
    }

    fn transcoded(&self, bytes: &[u8]) -> Option<Attempt> {
        let (framing, text) = charset::to_utf8(self.charset?, bytes).ok()?;
        let spent = self.budget.spend(text.len()).map_err(Into::into);
        Some((Format::Text, spent.map(|()| Inside::Bytes(framing, text))))
    }

    fn is_serialized(&self, bytes: &[u8]) -> bool {
        let Some(text) = as_clean_text(bytes) else {
            let is_signed = |format| bytes.len() > SHORT || self.attempt(format, bytes).is_some();
            return parse::by_signature(bytes).is_some_and(is_signed)
                || bytes.len() > 4 && msgpack::resembles(bytes)
                || cbor::resembles(bytes)
                || bytes.len() > SHORT && protobuf::resembles(bytes).is_some();
        };
        php::resembles(bytes).and_then(|format| self.attempt(format, bytes)).is_some()
            || json::starts_container(text) && json::check(text).is_ok()
    }

    fn unrecognised(&self, bytes: Vec<u8>) -> Content {
        // Captured terminal output is still text.
        let is_binary =
            |byte: u8| is_binary_control(byte) && !b"\x07\x08\x0b\x0c\x1b".contains(&byte);
        match String::from_utf8(bytes) {
            Ok(text) if self.flags.is_some_and(flags::is_python_text) => Content::String(text),
            Ok(text) if !text.bytes().any(is_binary) => Content::Text(text),
            Ok(text) => Content::Binary(text.into_bytes()),
            Err(error) => Content::Binary(error.into_bytes()),
        }
    }
}

fn is_damaged((_, inside): &Attempt) -> bool {
    inside.as_ref().is_err_and(|fault| !fault.is_limit())
}

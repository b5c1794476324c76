//! The text of a value or collection, and the way back from it.

use super::merge::{Merge, rewrite};
use super::{assign, collection, json, writable};
use crate::decode::decoded::{Content, Decoded, Structure};
use crate::decode::decoding::Decoding;
use crate::decode::encode::as_utf8;
use crate::decode::error::{EncodeError, EncodeResult};
use crate::decode::guess::OnDamage;
use crate::decode::show::json::JsonAllowance;
use crate::decode::wrap::wrap;
use crate::model::{Contents, Value};

/// The most bytes that are edited, after decompression and as JSON.
const MAX_SIZE: usize = 16_000_000;

/// A value that can be stored again exactly, with the text that stands for it.
pub struct Editable {
    stored: Contents,
    form: Form,
    text: String,
}

enum Form {
    /// Edited as it is.
    Text(Decoded),
    /// Edited as JSON.
    Data(Decoded),
    Collection(Structure),
}

impl Editable {
    /// Fails, with the reason, for a value that could not be stored again as it is.
    pub fn new(stored: Contents, decoding: Decoding) -> EncodeResult<Self> {
        let too_large = || EncodeError::new("it is larger than 16 MB when decoded");
        let (text, form) = match &stored {
            Contents::String(Value { bytes, flags }) => {
                let decoded = decoding.decode_within(MAX_SIZE, bytes, *flags, OnDamage::Fail);
                let mut decoded = decoded.map_err(|error| match error.fault.is_limit() {
                    true => EncodeError::new(
                        "it is larger than 16 MB when decoded, or nested too deeply",
                    ),
                    false => EncodeError::new(format_args!("it is {error}")),
                })?;
                writable::check(&mut decoded, decoding.deep)?;
                if let Content::Text(text) | Content::String(text) = &decoded.content {
                    (text.clone(), Form::Text(decoded))
                } else {
                    let line =
                        JsonAllowance::of(MAX_SIZE).json_of(&decoded).ok_or_else(too_large)?;
                    (json::indented(&line), Form::Data(decoded))
                }
            }
            members => {
                let structure = collection::to_tree(members, decoding, MAX_SIZE)?;
                let line =
                    JsonAllowance::of(MAX_SIZE).json_of_node(&structure).ok_or_else(too_large)?;
                (json::indented(&line), Form::Collection(structure))
            }
        };
        let editable = Self { stored, form, text };
        if editable.is_json() && json::parse(&editable.text).is_err() {
            return Err(EncodeError::new(
                "JSON cannot show it exactly: it has two keys with one name",
            ));
        }
        Ok(editable)
    }

    /// What was read from the server.
    pub fn stored(&self) -> &Contents {
        &self.stored
    }

    /// Indented JSON, or the value itself if it is text.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_json(&self) -> bool {
        !matches!(self.form, Form::Text(_))
    }

    /// The layers that the value is stored in, or the type of the collection.
    pub fn format_name(&self) -> String {
        match &self.form {
            Form::Text(decoded) | Form::Data(decoded) => decoded.layer_names(),
            Form::Collection(_) => self.stored.key_type().name().into(),
        }
    }

    /// The text after some changes of the form `POINTER=JSON`.
    pub fn text_with(&self, assignments: &[String]) -> EncodeResult<String> {
        assignments.iter().try_fold(self.text.clone(), |text, assignment| {
            let (pointer, value) = assign::split(assignment)?;
            if self.is_json() {
                return Ok(json::indented(&assign::assign(&text, pointer, value)?));
            }
            if !pointer.is_empty() {
                return Err(EncodeError::new(
                    r#"the value is text, so only '="new text"' can set it"#,
                ));
            }
            let parsed = json::parse(value)?;
            Ok(parsed.tree.as_text(parsed.root).unwrap_or(value).to_owned())
        })
    }

    /// What to store for the edited text, and that text in the layout of [`Self::text`].
    /// A failure changes nothing, so corrected text can be given again.
    pub fn rebuild(&mut self, edited: &[u8]) -> EncodeResult<(Contents, String)> {
        let edited = as_utf8(edited)?;
        let flags = if let Contents::String(value) = &self.stored { value.flags } else { None };
        let string = |bytes| Contents::String(Value { bytes, flags });
        let parse = || {
            let parsed = json::parse(edited)?;
            EncodeResult::Ok((json::indented(&json::compact(&parsed, parsed.root)), parsed))
        };
        let (contents, text) = match &mut self.form {
            Form::Text(decoded) => (string(wrap(&decoded.layers, edited.into())?), edited.into()),
            Form::Data(decoded) => {
                let (text, parsed) = parse()?;
                (string(rewrite(decoded, &parsed, parsed.root, "")?), text)
            }
            Form::Collection(old) => {
                let ((text, parsed), root) = (parse()?, Some(old.root));
                let mut merge =
                    Merge { old, edited: &parsed, format: None, pointer: String::new() };
                let root = merge.value(root, parsed.root)?;
                (collection::from_tree(&self.stored, old, root)?, text)
            }
        };
        // Writing an unchanged value again may give other bytes.
        Ok((if text == self.text { self.stored.clone() } else { contents }, text))
    }
}

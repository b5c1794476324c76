//! The text of a value or collection, and the way back from it.

use std::mem::replace;

use serde_json::Value as Json;

use super::content_length::{Resized, update_message};
use super::indent::indented;
use super::merge::{Merge, rewrite};
use super::open::{MAX_SIZE, TOO_LARGE, is_encoded_like, open, refusal};
use super::{assign, collection, writable};
use crate::decode::decoded::{Content, Decoded, Structure};
use crate::decode::decoding::Decoding;
use crate::decode::encode::{as_utf8, parse_json};
use crate::decode::error::{Fault, Result};
use crate::decode::limits::MAX_LAYERS;
use crate::decode::pointer::push_step;
use crate::decode::show::json::{compact, compact_within};
use crate::decode::wrap::wrap;
use crate::model::{Contents, Value};

/// A value that can be stored again exactly, with the text that stands for it.
pub struct Editable {
    stored: Contents,
    form: Form,
    text: String,
}

/// The text after `--set`.
pub struct Assigned {
    pub text: String,
    /// One for each key that was added.
    pub warnings: Vec<String>,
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
    pub fn new(stored: Contents, decoding: Decoding) -> Result<Self> {
        let json_of = |structure: &Structure| {
            let line = compact_within(MAX_SIZE, structure, structure.root);
            let text = indented(&line.ok_or_else(|| Fault::invalid(TOO_LARGE))?);
            let repeated = "JSON cannot show it exactly: it has two keys with one name";
            parse_json(&text).map(|_| text).map_err(|_| Fault::invalid(repeated))
        };
        let (text, form) = match &stored {
            Contents::String(Value { bytes, flags }) => {
                let decoded = open(decoding, MAX_SIZE, bytes, *flags).map_err(refusal)?;
                writable::check(&decoded)?;
                match &decoded.content {
                    Content::Structure(structure) => (json_of(structure)?, Form::Data(decoded)),
                    Content::Text(text) | Content::String(text) => {
                        (text.clone(), Form::Text(decoded))
                    }
                    _ => return Err(Fault::invalid("it is binary data in no known format")),
                }
            }
            members => {
                let structure = collection::to_tree(members, decoding)?;
                (json_of(&structure)?, Form::Collection(structure))
            }
        };
        Ok(Self { stored, form, text })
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
    pub fn text_with(&self, assignments: &[String]) -> Result<Assigned> {
        let (mut text, mut warnings) = (self.text.clone(), Vec::new());
        for assignment in assignments {
            let (pointer, value) = assign::split(assignment)?;
            text = if self.is_json() {
                indented(&assign::assign(&text, pointer, value, &mut warnings)?)
            } else if pointer.is_empty() {
                let parsed = parse_json(value)?;
                parsed.tree.as_text(parsed.root).unwrap_or(value).to_owned()
            } else {
                return Err(Fault::invalid(
                    r#"the value is text, so only '="new text"' can set it"#,
                ));
            };
        }
        Ok(Assigned { text, warnings })
    }

    /// The text of a hash after the field `name` has been edited by itself, from `field` to `text`.
    pub fn text_with_field(&self, name: &str, field: &Self, text: &str) -> Result<String> {
        let mut pointer = String::new();
        push_step(&mut pointer, name);
        let json = if field.is_json() { text.into() } else { Json::from(text).to_string() };
        assign::assign(&self.text, &pointer, &json, &mut Vec::new()).map(|line| indented(&line))
    }

    /// What to store for the edited text, and that text in the layout of [`Self::text`].
    /// A failure changes nothing, so corrected text can be given again.
    pub fn rebuild(&mut self, edited: &[u8]) -> Result<(Contents, String)> {
        let edited = as_utf8(edited)?;
        let stored = &self.stored;
        let (contents, text) = match &mut self.form {
            Form::Text(decoded)
                if !decoded.layers.is_empty() && is_encoded_like(decoded, edited.as_bytes()) =>
            {
                (string_like(stored, edited.into()), edited.into())
            }
            Form::Text(decoded) => {
                let text = update_message(&self.text, edited).unwrap_or_else(|| edited.into());
                (string_like(stored, wrap(&decoded.layers, text.clone().into())?), text)
            }
            Form::Data(decoded) => with_content_lengths(edited, |edited, resized| {
                Ok(string_like(stored, rewrite(decoded, edited, edited.root, "", resized)?))
            })?,
            Form::Collection(old) => with_content_lengths(edited, |edited, resized| {
                let root = Some(old.root);
                let mut merge =
                    Merge { old, edited, format: None, pointer: String::new(), resized };
                let root = merge.value(root, edited.root)?;
                collection::from_tree(stored, old, root)
            })?,
        };
        // Writing an unchanged value again may give other bytes.
        Ok((if text == self.text { self.stored.clone() } else { contents }, text))
    }
}

/// What `merge` makes of the edited JSON once its `Content-Length`s are right, and that JSON.
fn with_content_lengths(
    edited: &str,
    mut merge: impl FnMut(&Structure, &mut Resized) -> Result<Contents>,
) -> Result<(Contents, String)> {
    let (asked, mut resized) = (parse_json(edited)?, Resized::default());
    let mut line = compact(&asked, asked.root);
    let mut contents = merge(&asked, &mut resized)?;
    // The length of a body is known only once it is written, and it may hold a response itself.
    for _ in 0..=MAX_LAYERS {
        let mut corrected = parse_json(edited)?;
        resized.update(&mut corrected.tree, corrected.root)?;
        if replace(&mut line, compact(&corrected, corrected.root)) == line {
            break;
        }
        contents = merge(&corrected, &mut resized).map_err(|reason| {
            Fault::invalid(format_args!("the Content-Length must change too, but {reason}"))
        })?;
    }
    Ok((contents, indented(&line)))
}

/// A string with the flags of `old`.
fn string_like(old: &Contents, bytes: Vec<u8>) -> Contents {
    let flags = if let Contents::String(value) = old { value.flags } else { None };
    Contents::String(Value { bytes, flags })
}

//! The pieces of text in a stored value, for searching it.

use super::decoded::{Content, Decoded, Structure};
use super::decoding::Decoding;
use super::error::DecodeError;
use super::flags;
use super::format::Format;
use super::guess::OnDamage;
use super::limits::MAX_SIZE;
use super::nested::may_be_encoded;
use super::parse::json;
use super::pointer::push_step;
use super::text::as_clean_text;
use super::tree::{Id, Node};
use super::wrap::base64;

/// A string, a number, a class name or a map's key.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'a> {
    /// Its JSON pointer in the output of `--decode --deep`. A key has that of its value.
    pub pointer: &'a str,
    /// UTF-8, unless it is binary data.
    pub text: &'a [u8],
}

impl Decoding {
    /// Whether each piece of the value is also a run of its stored bytes, so that a pattern which
    /// is not found in those is in no piece. That does not hold for a pattern with `^` or `$`.
    ///
    /// It allocates nothing, and is true for most plain text and for JSON without escapes.
    pub fn raw_search_suffices(&self, stored: &[u8], flags: Option<u32>) -> bool {
        let is_flagged = flags.is_some_and(|flags| !flags::formats(flags).is_empty());
        if is_flagged || self.format.is_some() || self.schema.is_some() {
            return false;
        }
        let Some(text) = as_clean_text(stored) else { return false };
        if !json::starts_container(text) {
            return !may_be_encoded(text);
        }
        // Without escapes, quotes only delimit strings, and base64 is all that one can hide text in.
        let mut quotes = memchr::memchr2_iter(b'"', b'\\', stored);
        while let Some(open) = quotes.next() {
            let close = quotes.next().unwrap_or(open);
            let is_string = close > open && stored[open] == b'"' && stored[close] == b'"';
            if !is_string || base64::resembles(&stored[open + 1..close]) {
                return false;
            }
        }
        true
    }

    /// Passes each piece of the value to `matches`, in order, with nested strings decoded.
    /// `matches` says whether it found something: base64 in which nothing was found is then also
    /// passed as it is stored. An error means that the value is past a limit and was not searched.
    pub fn search(
        &self,
        stored: &[u8],
        flags: Option<u32>,
        mut matches: impl FnMut(Piece) -> bool,
    ) -> Result<(), DecodeError> {
        let deep = Self { deep: true, ..*self };
        let is_named = self.format.is_some() || self.schema.is_some();
        // A named format is tried first. The values of other formats are still searched.
        let named = is_named.then(|| deep.decode(stored, flags).ok()).flatten();
        let guessed = Self { format: None, schema: None, message: None, ..deep };
        let decoded = match named {
            Some(decoded) => decoded,
            None => guessed.decode_within(MAX_SIZE, stored, flags, OnDamage::KeepBytes)?,
        };
        Walk { pointer: String::new(), matches: &mut matches }.value(&decoded, stored);
        Ok(())
    }
}

/// Each method returns whether something was found.
struct Walk<'a> {
    pointer: String,
    matches: &'a mut dyn FnMut(Piece) -> bool,
}

impl Walk<'_> {
    fn piece(&mut self, text: &[u8]) -> bool {
        (self.matches)(Piece { pointer: &self.pointer, text })
    }

    fn value(&mut self, decoded: &Decoded, stored: &[u8]) -> bool {
        let is_found = match &decoded.content {
            Content::Text(text)
                if text.starts_with('"')
                    && let Ok(quoted) = json::parse(text) =>
            {
                self.piece(quoted.tree.as_bytes(quoted.root).unwrap_or_default())
            }
            Content::Text(text) | Content::String(text) => self.piece(text.as_bytes()),
            Content::Binary(bytes) => self.piece(bytes),
            Content::Picture(..) => return self.piece(stored),
            Content::Structure(structure) => self.node(structure, structure.root),
        };
        let is_base64 = decoded.layers.first().is_some_and(|layer| layer.format == Format::Base64);
        is_found || is_base64 && self.piece(stored)
    }

    fn node(&mut self, structure: &Structure, id: Id) -> bool {
        let tree = &structure.tree;
        match &tree[id] {
            Node::Null | Node::Bool(_) | Node::Reference(_) => false,
            Node::Text(_) | Node::Bytes(_) => {
                let bytes = tree.as_bytes(id).unwrap_or_default();
                match structure.nested.get(&id) {
                    Some(inner) => self.value(inner, bytes),
                    None => !id.is_added_key() && self.piece(bytes),
                }
            }
            Node::Int(_) | Node::Float(_) | Node::Number(_) => {
                self.piece(tree.key_name(id).unwrap_or_default().as_bytes())
            }
            Node::List(items) => self.list(items, |walk, &item| walk.node(structure, item)),
            Node::Map(entries) if tree.has_json_keys(entries) => {
                entries.iter().fold(false, |is_found, &[key, value]| {
                    let name = tree.key_name(key).unwrap_or_default();
                    let member =
                        |walk: &mut Self| walk.node(structure, key) | walk.node(structure, value);
                    self.inside(&name, member) | is_found
                })
            }
            Node::Map(entries) => self
                .list(entries, |walk, pair| walk.list(pair, |walk, &id| walk.node(structure, id))),
        }
    }

    fn list<T>(&mut self, items: &[T], visit: impl Fn(&mut Self, &T) -> bool) -> bool {
        items.iter().enumerate().fold(false, |is_found, (index, item)| {
            self.inside(itoa::Buffer::new().format(index), |walk| visit(walk, item)) | is_found
        })
    }

    fn inside(&mut self, name: &str, visit: impl FnOnce(&mut Self) -> bool) -> bool {
        let length = self.pointer.len();
        push_step(&mut self.pointer, name);
        let is_found = visit(self);
        self.pointer.truncate(length);
        is_found
    }
}

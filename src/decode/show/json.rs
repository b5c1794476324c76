//! The JSON writer, for showing, editing and storing.

use std::io::{self, Write};

use foldhash::HashMap;

use crate::decode::decoded::{Content, Decoded, Structure};
use crate::decode::limits::MAX_SIZE;
use crate::decode::parse::json;
use crate::decode::tree::{Id, Node, Tree};
use crate::syntax::json::{write_bytes, write_joined};

/// The bytes of JSON that the values of one reply may still take. It is held in memory, and
/// escapes make a small compressed value very large.
pub struct JsonAllowance(usize);

impl JsonAllowance {
    /// For values that take `stored` bytes. An escape takes six bytes, so plain text always fits.
    pub fn new(stored: usize) -> Self {
        Self(MAX_SIZE + 6 * stored)
    }

    /// The value as one line of JSON, or `None` if that is more than is left.
    pub fn json_of(&mut self, decoded: &Decoded) -> Option<Vec<u8>> {
        let mut line = Line { bytes: Vec::new(), max_size: self.0 };
        match &decoded.content {
            Content::Text(text) if let Ok(scalar) = json::parse_exactly(text) => {
                line.content(&Content::Structure(scalar))
            }
            content => line.content(content),
        }
        .ok()?;
        self.0 -= line.bytes.len();
        Some(line.bytes)
    }
}

/// A node as one line, unless that is longer than `max_size`.
pub fn compact_within(max_size: usize, structure: &Structure, id: Id) -> Option<Vec<u8>> {
    let mut line = Line { bytes: Vec::new(), max_size };
    line.node(&structure.tree, &structure.nested, id).ok().map(|()| line.bytes)
}

/// Two nodes look the same to the user if their lines are equal.
pub fn compact(structure: &Structure, id: Id) -> Vec<u8> {
    compact_within(usize::MAX, structure, id).unwrap_or_default()
}

/// A node with its strings as they are stored, and not what is encoded in them.
pub fn write_stored(tree: &Tree, id: Id, bytes: Vec<u8>) -> io::Result<Vec<u8>> {
    let mut line = Line { bytes, max_size: MAX_SIZE };
    line.node(tree, &HashMap::default(), id).map(|()| line.bytes)
}

struct Line {
    bytes: Vec<u8>,
    max_size: usize,
}

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if self.bytes.len() + bytes.len() > self.max_size {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.bytes.extend_from_slice(bytes);
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Line {
    fn content(&mut self, content: &Content) -> io::Result<()> {
        match content {
            Content::Text(text) | Content::String(text) => self.text(text),
            Content::Binary(bytes) => write_bytes(bytes, self),
            Content::Structure(structure) | Content::Picture(_, structure) => {
                self.node(&structure.tree, &structure.nested, structure.root)
            }
        }
    }

    fn node(&mut self, tree: &Tree, nested: &HashMap<Id, Decoded>, id: Id) -> io::Result<()> {
        if let Some(inner) = nested.get(&id) {
            return self.content(&inner.content);
        }
        let list = |line: &mut Self, items: &[Id]| {
            write_joined(*b"[]", items, line, |&item, line| line.node(tree, nested, item))
        };
        match &tree[id] {
            Node::Null => self.write_all(b"null"),
            Node::Bool(value) => self.write_all(if *value { b"true" } else { b"false" }),
            Node::Int(value) => self.write_all(itoa::Buffer::new().format(*value).as_bytes()),
            Node::Float(value) => write!(self, "{value:?}"),
            Node::Number(span) => self.write_all(tree.text_at(*span).as_bytes()),
            Node::Text(span) => self.text(tree.text_at(*span)),
            Node::Bytes(span) => write_bytes(tree.bytes_at(*span), self),
            Node::Reference(span) => {
                self.write_all(br#"{"$ref":"#)?;
                self.text(tree.text_at(*span))?;
                self.write_all(b"}")
            }
            Node::List(items) => list(self, items),
            Node::Map(entries) if tree.has_json_keys(entries) => {
                write_joined(*b"{}", entries, self, |&[key, value], line| {
                    line.text(&tree.key_name(key).unwrap_or_default())?;
                    line.write_all(b":")?;
                    line.node(tree, nested, value)
                })
            }
            Node::Map(entries) => {
                write_joined(*b"[]", entries, self, |entry, line| list(line, entry))
            }
        }
    }

    /// Most strings need no escape, and are copied whole.
    fn text(&mut self, text: &str) -> io::Result<()> {
        if text.bytes().any(|byte| matches!(byte, ..b' ' | b'"' | b'\\')) {
            return Ok(serde_json::to_writer(self, text)?);
        }
        self.write_all(b"\"")?;
        self.write_all(text.as_bytes())?;
        self.write_all(b"\"")
    }
}

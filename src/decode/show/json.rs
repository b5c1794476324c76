//! Decoded content as one line of JSON.

use std::io::{self, Write};

use crate::decode::decoded::{Content, Decoded, Structure};
use crate::decode::limits::MAX_SIZE;
use crate::decode::parse::json;
use crate::decode::tree::{Entry, Id, Node};
use crate::syntax::json::write_bytes;

/// The JSON that the values of one reply may still become. It is held in memory, and escapes
/// make a small compressed value very large.
pub struct JsonAllowance(usize);

impl JsonAllowance {
    /// For values that take `stored` bytes. An escape takes six bytes, so plain text always fits.
    pub fn new(stored: usize) -> Self {
        Self(MAX_SIZE + 6 * stored)
    }

    pub(in crate::decode) fn of(bytes: usize) -> Self {
        Self(bytes)
    }

    /// The value as one line of JSON, or `None` if that is more than is left.
    pub fn json_of(&mut self, decoded: &Decoded) -> Option<Vec<u8>> {
        self.collect(|out| write(&decoded.content, out))
    }

    pub(in crate::decode) fn json_of_node(&mut self, structure: &Structure) -> Option<Vec<u8>> {
        self.collect(|out| write_node(structure, structure.root, out))
    }

    fn collect(&mut self, write: impl FnOnce(&mut Bounded) -> io::Result<()>) -> Option<Vec<u8>> {
        let mut out = Bounded { bytes: Vec::new(), max_size: self.0 };
        write(&mut out).ok()?;
        self.0 -= out.bytes.len();
        Some(out.bytes)
    }
}

struct Bounded {
    bytes: Vec<u8>,
    max_size: usize,
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.max_size {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        self.bytes.write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.write(bytes).map(drop)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn write(content: &Content, out: &mut impl Write) -> io::Result<()> {
    if let Content::Text(text) = content
        && let Ok(scalar) = json::parse_exactly(text)
    {
        return write_content(&Content::Structure(Structure::new(scalar, &[])), out);
    }
    write_content(content, out)
}

fn write_content<W: Write>(content: &Content, out: &mut W) -> io::Result<()> {
    match content {
        Content::Text(text) | Content::String(text) => write_bytes(text.as_bytes(), out),
        Content::Binary(bytes) => write_bytes(bytes, out),
        Content::Structure(structure) | Content::Picture(_, structure) => {
            write_node(structure, structure.root, out)
        }
    }
}

pub fn write_node<W: Write>(structure: &Structure, id: Id, out: &mut W) -> io::Result<()> {
    if let Some(inner) = structure.nested.get(&id) {
        return write_content(&inner.content, out);
    }
    let tree = &structure.tree;
    let write_list = |items: &[Id], out: &mut W| {
        write_joined(b"[]", items, out, |&item, out| write_node(structure, item, out))
    };
    match &tree[id] {
        Node::Null => out.write_all(b"null"),
        Node::Bool(value) => write!(out, "{value}"),
        Node::Int(value) => out.write_all(itoa::Buffer::new().format(*value).as_bytes()),
        Node::Float(value) => write!(out, "{value:?}"),
        Node::Number(span) => out.write_all(tree.text_at(*span).as_bytes()),
        Node::Text(span) => write_bytes(tree.text_at(*span).as_bytes(), out),
        Node::Bytes(span) => write_bytes(tree.bytes_at(*span), out),
        Node::Reference(span) => write_reference(tree.text_at(*span), out),
        Node::List(items) => write_list(items, out),
        Node::Map(entries) if tree.has_json_keys(entries) => {
            write_joined(b"{}", entries, out, |&entry, out| write_member(structure, entry, out))
        }
        Node::Map(entries) => {
            write_joined(b"[]", entries, out, |entry, out| write_list(entry, out))
        }
    }
}

fn write_joined<T, W: Write>(
    brackets: &[u8; 2],
    items: &[T],
    out: &mut W,
    write_item: impl Fn(&T, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(&brackets[..1])?;
    for (index, item) in items.iter().enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write_item(item, out)?;
    }
    out.write_all(&brackets[1..])
}

fn write_member(
    structure: &Structure,
    [key, value]: Entry,
    out: &mut impl Write,
) -> io::Result<()> {
    write_bytes(structure.tree.key_name(key).unwrap_or_default().as_bytes(), out)?;
    out.write_all(b":")?;
    write_node(structure, value, out)
}

fn write_reference(pointer: &str, out: &mut impl Write) -> io::Result<()> {
    out.write_all(br#"{"$ref":"#)?;
    write_bytes(pointer.as_bytes(), out)?;
    out.write_all(b"}")
}

//! Decoded content as one line of JSON.

use std::io::{self, Write};

use base64::display::Base64Display;
use base64::prelude::BASE64_STANDARD;

use super::escape::escape;
use crate::decode::Content;
use crate::decode::parse::json;
use crate::decode::tree::{Entry, Id, Node, Tree};

pub fn write(content: &Content, out: &mut impl Write) -> io::Result<()> {
    match content {
        Content::Text(text) => match json::parse_exactly(text) {
            Ok(scalar) => write_node(&scalar.tree, scalar.root, out),
            Err(_) => write_text(text, out),
        },
        Content::String(text) => write_text(text, out),
        Content::Binary(bytes) => match str::from_utf8(bytes) {
            Ok(text) => write_text(text, out),
            Err(_) => write_base64(bytes, out),
        },
        Content::Document(document) | Content::Picture(_, document) => {
            write_node(&document.tree, document.root, out)
        }
    }
}

fn write_node<W: Write>(tree: &Tree, id: Id, out: &mut W) -> io::Result<()> {
    let write_list = |items: &[Id], out: &mut W| {
        write_joined(b"[]", items, out, |&item, out| write_node(tree, item, out))
    };
    match &tree[id] {
        Node::Null => out.write_all(b"null"),
        Node::Bool(value) => write!(out, "{value}"),
        Node::Int(value) => out.write_all(itoa::Buffer::new().format(*value).as_bytes()),
        Node::Float(value) => write!(out, "{value:?}"),
        Node::Number(span) => out.write_all(tree.text_at(*span).as_bytes()),
        Node::Text(span) => write_text(tree.text_at(*span), out),
        Node::Bytes(span) => write_base64(tree.bytes_at(*span), out),
        Node::Reference(span) => write_reference(tree.text_at(*span), out),
        Node::List(items) => write_list(items, out),
        Node::Map(entries) if tree.has_json_keys(entries) => {
            write_joined(b"{}", entries, out, |&entry, out| write_member(tree, entry, out))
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

fn write_member(tree: &Tree, [key, value]: Entry, out: &mut impl Write) -> io::Result<()> {
    if let Some(key) = tree.as_text(key) {
        write_text(key, out)?;
        out.write_all(b":")?;
    } else {
        out.write_all(b"\"")?;
        write_node(tree, key, out)?;
        out.write_all(b"\":")?;
    }
    write_node(tree, value, out)
}

fn write_text(text: &str, out: &mut impl Write) -> io::Result<()> {
    out.write_all(b"\"")?;
    escape(text, true, |piece| out.write_all(piece.as_bytes()))?;
    out.write_all(b"\"")
}

fn write_base64(bytes: &[u8], out: &mut impl Write) -> io::Result<()> {
    write!(out, r#"{{"base64":"{}"}}"#, Base64Display::new(bytes, &BASE64_STANDARD))
}

fn write_reference(pointer: &str, out: &mut impl Write) -> io::Result<()> {
    out.write_all(br#"{"$ref":"#)?;
    write_text(pointer, out)?;
    out.write_all(b"}")
}

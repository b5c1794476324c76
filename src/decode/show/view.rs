//! The view for people: JSON's look, with class names, references and bytes in plain words.

use colored::Color;

use super::canvas::{Canvas, Drawn, Shape};
use crate::syntax::{format_size, is_unsafe};

use super::hex::spaced_hex;
use crate::decode::decoded::{Content, Structure};
use crate::decode::tree::{Id, Node};

const KEY: Option<Color> = Some(Color::Blue);
const STRING: Option<Color> = Some(Color::Green);
const NUMBER: Option<Color> = Some(Color::Cyan);
const KEYWORD: Option<Color> = Some(Color::Magenta);
const CLASS: Option<Color> = Some(Color::Yellow);
const NOTE: Option<Color> = Some(Color::BrightBlack);

/// How much of a binary string inside a tree is shown.
const MAX_BYTES: usize = 32;

pub fn draw_content(content: &Content, depth: usize, canvas: &mut Canvas) -> Drawn {
    match content {
        Content::Text(text) | Content::String(text) => draw_text(text, "\"", STRING, canvas),
        Content::Binary(bytes) => draw_bytes(bytes, canvas),
        Content::Structure(structure) | Content::Picture(_, structure) => {
            draw_node(structure, structure.root, depth, canvas)
        }
    }
}

fn draw_node(structure: &Structure, id: Id, depth: usize, canvas: &mut Canvas) -> Drawn {
    if let Some(inner) = structure.nested.get(&id) {
        canvas.put(&format!("({}) ", inner.layer_names()), NOTE)?;
        return draw_content(&inner.unwrapped().unwrap_or(inner).content, depth, canvas);
    }
    let tree = &structure.tree;
    match &tree[id] {
        Node::List(items) => draw_group(["[", "]"], items, depth, canvas, |&item, canvas| {
            draw_node(structure, item, depth + 1, canvas)
        }),
        Node::Map(entries) => {
            let mut fields = &entries[..];
            if let [[Id::CLASS, class], rest @ ..] = fields
                && let Some(class) = tree.as_text(*class)
            {
                draw_text(class, "", CLASS, canvas)?;
                canvas.put(" ", None)?;
                fields = rest;
            }
            draw_group(["{", "}"], fields, depth, canvas, |&[key, value], canvas| {
                match tree.as_text(key) {
                    Some(key) => draw_text(key, "\"", KEY, canvas),
                    None => draw_node(structure, key, depth + 1, canvas),
                }?;
                canvas.put(": ", None)?;
                draw_node(structure, value, depth + 1, canvas)
            })
        }
        Node::Null => canvas.put("null", KEYWORD),
        Node::Bool(value) => canvas.put(&value.to_string(), KEYWORD),
        Node::Int(value) => canvas.put(&value.to_string(), NUMBER),
        Node::Float(value) => canvas.put(&format!("{value:?}"), NUMBER),
        Node::Number(span) => draw_text(tree.text_at(*span), "", NUMBER, canvas),
        Node::Text(span) => draw_text(tree.text_at(*span), "\"", STRING, canvas),
        Node::Bytes(span) => draw_bytes(tree.bytes_at(*span), canvas),
        Node::Reference(span) => {
            canvas.put("same as ", KEYWORD)?;
            draw_text(tree.text_at(*span), "", KEYWORD, canvas)
        }
    }
}

pub fn draw_lines(text: &str, canvas: &mut Canvas) -> Drawn {
    if let Shape::Cell { .. } = canvas.shape {
        return draw_text(text, "", None, canvas);
    }
    for (index, line) in text.lines().enumerate() {
        if index > 0 {
            canvas.break_line(0, "")?;
        }
        draw_text(line, "", None, canvas)?;
    }
    Ok(())
}

fn draw_bytes(bytes: &[u8], canvas: &mut Canvas) -> Drawn {
    let hex = spaced_hex(&bytes[..bytes.len().min(MAX_BYTES)]);
    let more = if bytes.len() > MAX_BYTES { " …" } else { "" };
    let size = format_size(bytes.len() as u64);
    canvas.put(&format!("<{size}:{hex}{more}>"), KEYWORD)
}

fn draw_group<T>(
    [open, close]: [&str; 2],
    items: &[T],
    depth: usize,
    canvas: &mut Canvas,
    draw_item: impl Fn(&T, &mut Canvas) -> Drawn,
) -> Drawn {
    canvas.put(open, None)?;
    if let [first, others @ ..] = items {
        canvas.break_line(depth + 1, "")?;
        draw_item(first, canvas)?;
        for item in others {
            canvas.put(",", None)?;
            canvas.break_line(depth + 1, " ")?;
            draw_item(item, canvas)?;
        }
        canvas.break_line(depth, "")?;
    }
    canvas.put(close, None)
}

fn draw_text(text: &str, quote: &str, color: Option<Color>, canvas: &mut Canvas) -> Drawn {
    let end = text.char_indices().nth(canvas.max_string_chars()).map_or(text.len(), |(end, _)| end);
    canvas.put(&escaped(&text[..end], quote), color)?;
    if end < text.len() {
        let size = format_size(text.len() as u64);
        canvas.put(&format!("… (cut, {size} in all)"), NOTE)?;
    }
    Ok(())
}

/// JSON's escapes, extended to every character that could act on a terminal. Quotes and
/// backslashes are escaped only inside quotes.
fn escaped(text: &str, quote: &str) -> String {
    let mut shown = quote.to_owned();
    for character in text.chars() {
        match character {
            '"' | '\\' if !quote.is_empty() => shown.extend(['\\', character]),
            '\n' | '\r' | '\t' => shown.extend(character.escape_default()),
            _ if is_unsafe(character) => shown += &format!("\\u{:04x}", character as u32),
            _ => shown.push(character),
        }
    }
    shown + quote
}

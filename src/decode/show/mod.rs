//! Writes decoded content as JSON, as an indented tree, or as one line.

mod canvas;
mod escape;
pub mod hex;
pub mod json;
mod view;

use std::fmt::Display;
use std::io::{self, Write};

use bytesize::ByteSize;

use super::Content;
use canvas::{Canvas, Cell, Page, Stop};

pub fn write_tree(content: &Content, out: &mut impl Write, max_lines: usize) -> io::Result<bool> {
    if let Content::Binary(bytes) = content {
        return hex::write_hex_dump(bytes, out, max_lines);
    }
    let mut page = Page::new(out, max_lines);
    match draw(content, &mut page).and_then(|()| page.finish()) {
        Ok(()) => Ok(false),
        Err(Stop::Full) => Ok(true),
        Err(Stop::Failed(error)) => Err(error),
    }
}

pub fn one_line(content: &Content, max_chars: usize) -> String {
    let mut cell = Cell::new(max_chars);
    let is_cut = draw(content, &mut cell).is_err();
    cell.into_text(is_cut)
}

fn draw(content: &Content, canvas: &mut impl Canvas) -> Result<(), Stop> {
    match content {
        Content::Text(text) | Content::String(text) => view::draw_lines(text, canvas),
        Content::Binary(bytes) => view::draw_bytes(bytes, canvas),
        Content::Document(document) | Content::Picture(_, document) => {
            view::draw_node(&document.tree, document.root, 0, canvas)
        }
    }
}

pub fn size(bytes: usize) -> impl Display {
    ByteSize(bytes as u64).display().si()
}

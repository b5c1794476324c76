//! Writes a decoded value as JSON, as an indented tree, or as one line.

mod canvas;

pub mod hex;
pub mod json;
mod view;

use std::io::{self, Write};

use super::decoded::{Content, Decoded};
use canvas::{Canvas, Drawn, Shape};

/// No view has more lines, even in a pipe: indentation and hex multiply a value's size.
const MAX_LINES: usize = 100_000;

impl Decoded {
    /// Writes the indented, coloured view as whole lines, and returns whether it was cut.
    pub fn write_tree(&self, out: &mut impl Write, max_lines: usize) -> io::Result<bool> {
        let max_lines = max_lines.min(MAX_LINES);
        if let Content::Binary(bytes) = &self.content {
            return hex::write_hex_dump(bytes, out, max_lines);
        }
        let mut page = Canvas { text: String::new(), shape: Shape::Page { lines_left: max_lines } };
        let is_cut = self.draw(&mut page).and_then(|()| page.put("\n", None)).is_err();
        out.write_all(page.text.as_bytes()).map(|()| is_cut)
    }

    /// A terminal-safe summary of at most `max_chars` characters, which ends in `…` when cut.
    pub fn one_line(&self, max_chars: usize) -> String {
        let mut cell = Canvas { text: String::new(), shape: Shape::Cell { chars_left: max_chars } };
        if self.draw(&mut cell).is_err() && cell.text.pop().is_some() {
            cell.text.push('…');
        }
        cell.text
    }

    fn draw(&self, canvas: &mut Canvas) -> Drawn {
        match (&self.content, self.unwrapped()) {
            (_, Some(inner)) => inner.draw(canvas),
            (Content::Text(text) | Content::String(text), _) => view::draw_lines(text, canvas),
            (content, _) => view::draw_content(content, 0, canvas),
        }
    }
}

//! Writes a decoded value as JSON, as an indented tree, or as one line.

mod canvas;
mod escape;
pub mod hex;
pub mod json;
mod view;

use std::io::{self, BufWriter, Write};

use super::decoded::{Content, Decoded};
use canvas::{Canvas, Cell, Page, Stop};

/// No view has more lines, even in a pipe: indentation and hex multiply a value's size.
const MAX_LINES: usize = 100_000;

impl Decoded {
    /// Writes one line of valid JSON, without a newline.
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        buffered(out, |out| json::write(&self.content, out))
    }

    /// Writes the indented, coloured view as whole lines, and returns whether it was cut.
    pub fn write_tree(&self, out: &mut impl Write, max_lines: usize) -> io::Result<bool> {
        let max_lines = max_lines.min(MAX_LINES);
        buffered(out, |out| {
            if let Content::Binary(bytes) = &self.content {
                return hex::write_hex_dump(bytes, out, max_lines);
            }
            let mut page = Page::new(out, max_lines);
            match self.draw(&mut page).and_then(|()| page.finish()) {
                Ok(()) => Ok(false),
                Err(Stop::Full) => Ok(true),
                Err(Stop::Failed(error)) => Err(error),
            }
        })
    }

    /// A terminal-safe summary of at most `max_chars` characters, which ends in `…` when cut.
    pub fn one_line(&self, max_chars: usize) -> String {
        let mut cell = Cell::new(max_chars);
        let is_cut = self.draw(&mut cell).is_err();
        cell.into_text(is_cut)
    }

    fn draw(&self, canvas: &mut impl Canvas) -> Result<(), Stop> {
        match (&self.content, self.unwrapped()) {
            (_, Some(inner)) => inner.draw(canvas),
            (Content::Text(text) | Content::String(text), _) => view::draw_lines(text, canvas),
            (content, _) => view::draw_content(content, 0, canvas),
        }
    }
}

/// Gathers the renderers' many small writes, and leaves flushing `out` to its owner.
fn buffered<W: Write, T>(
    out: W,
    write: impl FnOnce(&mut BufWriter<W>) -> io::Result<T>,
) -> io::Result<T> {
    let mut out = BufWriter::with_capacity(64 * 1024, out);
    let result = write(&mut out)?;
    out.into_inner()?;
    Ok(result)
}

//! What a view is drawn on: a page of coloured lines, or one table cell.

use colored::{Color, Colorize};

/// Strings on a page are cut after this many characters.
const MAX_STRING: usize = 2000;

/// A page takes no further line once it has this many bytes.
const MAX_PAGE_SIZE: usize = 16_000_000;

/// Drawing ended early.
pub struct Full;

pub type Drawn = Result<(), Full>;

pub struct Canvas {
    pub text: String,
    pub shape: Shape,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Page { lines_left: usize },
    Cell { chars_left: usize },
}

impl Canvas {
    /// Adds text that is already safe for a terminal.
    pub fn put(&mut self, text: &str, color: Option<Color>) -> Drawn {
        match (&mut self.shape, color) {
            (Shape::Page { lines_left: 0 }, _) => return Err(Full),
            (Shape::Page { .. }, Some(color)) => self.text += &text.color(color).to_string(),
            (Shape::Page { .. }, None) => self.text += text,
            (Shape::Cell { chars_left }, _) => {
                for character in text.chars() {
                    *chars_left = chars_left.checked_sub(1).ok_or(Full)?;
                    self.text.push(character);
                }
            }
        }
        Ok(())
    }

    /// Ends the line of a page and indents the next. A cell gets `in_cell` instead.
    pub fn break_line(&mut self, depth: usize, in_cell: &str) -> Drawn {
        let Shape::Page { lines_left } = self.shape else { return self.put(in_cell, None) };
        self.put("\n", None)?;
        let lines_left = if self.text.len() < MAX_PAGE_SIZE { lines_left - 1 } else { 0 };
        self.shape = Shape::Page { lines_left };
        self.put(&"  ".repeat(depth), None)
    }

    /// How many characters of one string are worth drawing.
    pub fn max_string_chars(&self) -> usize {
        if let Shape::Cell { chars_left } = self.shape { chars_left } else { MAX_STRING }
    }
}

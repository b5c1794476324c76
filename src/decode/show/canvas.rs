//! The two places that a view is drawn on: a page of lines, and one table cell.

use colored::{Color, Colorize};

/// Strings on a page are cut after this many characters.
const MAX_STRING: usize = 2000;

/// A page takes no further line once it has this many bytes.
const MAX_PAGE_SIZE: usize = 16_000_000;

/// Drawing ended early.
pub struct Full;

/// A place where the view may go on in a new line.
#[derive(Clone, Copy)]
pub enum Gap {
    /// Just inside a bracket.
    Edge,
    /// Between two items.
    Item,
}

pub trait Canvas {
    /// Adds text that is already safe for a terminal.
    fn put(&mut self, text: &str, color: Option<Color>) -> Result<(), Full>;
    fn gap(&mut self, gap: Gap, depth: usize) -> Result<(), Full>;
    /// How many characters of one string are worth drawing.
    fn max_string_chars(&self) -> usize;
    /// The first line of `text`, and the others if there are any.
    fn split_line<'a>(&self, text: &'a str) -> (&'a str, Option<&'a str>);
}

pub struct Page {
    pub text: String,
    lines_left: usize,
}

impl Page {
    pub fn new(max_lines: usize) -> Self {
        Self { text: String::new(), lines_left: max_lines }
    }

    /// Ends the current line.
    pub fn finish(&mut self) -> Result<(), Full> {
        self.put("\n", None)?;
        self.lines_left = if self.text.len() < MAX_PAGE_SIZE { self.lines_left - 1 } else { 0 };
        Ok(())
    }
}

impl Canvas for Page {
    fn put(&mut self, text: &str, color: Option<Color>) -> Result<(), Full> {
        match color {
            _ if self.lines_left == 0 => return Err(Full),
            Some(color) => self.text += &text.color(color).to_string(),
            None => self.text += text,
        }
        Ok(())
    }

    fn gap(&mut self, _: Gap, depth: usize) -> Result<(), Full> {
        self.finish()?;
        self.put(&"  ".repeat(depth), None)
    }

    fn max_string_chars(&self) -> usize {
        MAX_STRING
    }

    fn split_line<'a>(&self, text: &'a str) -> (&'a str, Option<&'a str>) {
        let Some((line, rest)) = text.split_once('\n') else {
            return (text, None);
        };
        (line.strip_suffix('\r').unwrap_or(line), Some(rest).filter(|rest| !rest.is_empty()))
    }
}

pub struct Cell {
    text: String,
    chars_left: usize,
}

impl Cell {
    pub fn new(max_chars: usize) -> Self {
        Self { text: String::new(), chars_left: max_chars }
    }

    pub fn into_text(mut self, is_cut: bool) -> String {
        if is_cut && self.text.pop().is_some() {
            self.text.push('…');
        }
        self.text
    }
}

impl Canvas for Cell {
    fn put(&mut self, text: &str, _: Option<Color>) -> Result<(), Full> {
        for character in text.chars() {
            self.chars_left = self.chars_left.checked_sub(1).ok_or(Full)?;
            self.text.push(character);
        }
        Ok(())
    }

    fn gap(&mut self, gap: Gap, _: usize) -> Result<(), Full> {
        if matches!(gap, Gap::Item) { self.put(" ", None) } else { Ok(()) }
    }

    fn max_string_chars(&self) -> usize {
        self.chars_left
    }

    fn split_line<'a>(&self, text: &'a str) -> (&'a str, Option<&'a str>) {
        (text, None)
    }
}

//! The two places that a view is drawn on: a page of lines, and one table cell.

use std::io::{self, Write};

use colored::{Color, Colorize};

/// Strings on a page are cut after this many characters.
const MAX_STRING: usize = 2000;

/// A page takes no further line once it has this many bytes.
const MAX_PAGE_SIZE: usize = 16_000_000;

/// Why drawing ended early.
pub enum Stop {
    Full,
    Failed(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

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
    fn put(&mut self, text: &str, color: Option<Color>) -> Result<(), Stop>;
    fn gap(&mut self, gap: Gap, depth: usize) -> Result<(), Stop>;
    /// How many characters of one string are worth drawing.
    fn max_string_chars(&self) -> usize;
    /// The first line of `text`, and the others if there are any.
    fn split_line<'a>(&self, text: &'a str) -> (&'a str, Option<&'a str>);
}

pub struct Page<W> {
    out: W,
    lines_left: usize,
    size: usize,
}

impl<W: Write> Page<W> {
    pub fn new(out: W, max_lines: usize) -> Self {
        Self { out, lines_left: max_lines, size: 0 }
    }

    fn check_not_full(&self) -> Result<(), Stop> {
        if self.lines_left == 0 { Err(Stop::Full) } else { Ok(()) }
    }

    /// Ends the current line.
    pub fn finish(&mut self) -> Result<(), Stop> {
        self.put("\n", None)?;
        self.lines_left = if self.size < MAX_PAGE_SIZE { self.lines_left - 1 } else { 0 };
        Ok(())
    }
}

impl<W: Write> Canvas for Page<W> {
    fn put(&mut self, text: &str, color: Option<Color>) -> Result<(), Stop> {
        self.check_not_full()?;
        self.size += text.len();
        Ok(match color {
            Some(color) => write!(self.out, "{}", text.color(color)),
            None => self.out.write_all(text.as_bytes()),
        }?)
    }

    fn gap(&mut self, _: Gap, depth: usize) -> Result<(), Stop> {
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
    fn put(&mut self, text: &str, _: Option<Color>) -> Result<(), Stop> {
        for character in text.chars() {
            self.chars_left = self.chars_left.checked_sub(1).ok_or(Stop::Full)?;
            self.text.push(character);
        }
        Ok(())
    }

    fn gap(&mut self, gap: Gap, _: usize) -> Result<(), Stop> {
        if matches!(gap, Gap::Item) { self.put(" ", None) } else { Ok(()) }
    }

    fn max_string_chars(&self) -> usize {
        self.chars_left
    }

    fn split_line<'a>(&self, text: &'a str) -> (&'a str, Option<&'a str>) {
        (text, None)
    }
}

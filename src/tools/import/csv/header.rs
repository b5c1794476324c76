//! Finds the delimiter and the header of CSV, by looking for the columns that the user has named.

use std::cmp::Reverse;
use std::io::Cursor;

use super::rows::{Delimiter, Row, next_row};
use crate::model::{Error, Result};
use crate::syntax::quote_if_needed;
use crate::tools::import::scanner::Scanner;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How many rows of titles and notes may stand above the header.
const MOST_TITLES: usize = 50;

pub struct Header {
    pub delimiter: Delimiter,
    pub line: u64,
    /// Trimmed. A column with no name has an empty one.
    pub names: Vec<String>,
}

impl Header {
    /// The row near the start of the file that has every `wanted` column.
    pub fn find(start: &[u8], wanted: &[&String]) -> Option<Self> {
        let has_all = |header: &Self| wanted.iter().all(|name| header.similar(name).count() > 0);
        // A title may consist of the name of a column, but the header is wider.
        candidates(start)
            .filter(has_all)
            .min_by_key(|header| (header.width() == 1, header.line, Reverse(header.width())))
    }

    /// The first of the widest rows, for messages.
    pub fn guess(start: &[u8]) -> Option<Self> {
        candidates(start).min_by_key(|header| (Reverse(header.width()), header.line))
    }

    fn new(row: &Row, delimiter: Delimiter) -> Self {
        let names = row.cells.iter().map(|cell| String::from_utf8_lossy(cell).trim().into());
        Self { delimiter, line: row.line, names: names.collect() }
    }

    /// The number of columns that have a name.
    pub fn width(&self) -> usize {
        self.names.iter().filter(|name| !name.is_empty()).count()
    }

    /// A column of exactly this name comes before one that is only similar.
    pub fn index_of(&self, name: &str) -> Result<usize> {
        let mut found: Vec<_> = self.similar(name).collect();
        if found.iter().any(|index| self.names[*index] == name) {
            found.retain(|index| self.names[*index] == name);
        }
        match found[..] {
            [index] => Ok(index),
            [] => Err(Error::usage(format!("no column is named `{name}`"))),
            [one, other, ..] => Err(Error::usage(format!(
                "columns {} and {} are both named `{name}`",
                one + 1,
                other + 1
            ))),
        }
    }

    pub fn list(&self) -> String {
        let names = self.names.iter().filter(|name| !name.is_empty());
        let names: Vec<_> = names.map(|name| quote_if_needed(name.as_bytes())).collect();
        format!("{:.200}", names.join(", "))
    }

    fn similar(&self, name: &str) -> impl Iterator<Item = usize> {
        let name = folded(name);
        (0..self.names.len()).filter(move |index| folded(&self.names[*index]) == name)
    }
}

/// `User ID` and `user_id` are one name.
fn folded(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| letter.is_whitespace() || "_-".contains(letter), "")
}

/// The first rows, as each delimiter would split them.
fn candidates(start: &[u8]) -> impl Iterator<Item = Header> {
    let rows = |delimiter| {
        let mut scanner = Scanner::new(Box::new(Cursor::new(start.to_vec())), String::new());
        std::iter::from_fn(move || next_row(&mut scanner, delimiter).ok()?).take(MOST_TITLES + 1)
    };
    DELIMITERS.into_iter().flat_map(move |byte| {
        let [bare, spaced] = [false, true].map(|takes_space| Delimiter { byte, takes_space });
        rows(bare).filter_map(move |row| {
            let is_spaced =
                row.cells.len() > 1 && row.cells[1..].iter().all(|cell| cell.starts_with(b" "));
            let (row, delimiter) = match is_spaced {
                true => (rows(spaced).find(|same| same.line == row.line)?, spaced),
                false => (row, bare),
            };
            (!row.is_misquoted).then(|| Header::new(&row, delimiter))
        })
    })
}

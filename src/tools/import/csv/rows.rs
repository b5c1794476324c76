//! Splits CSV into rows of cells.
//!
//! The csv crate is not used for this: it takes any quoting, so one stray quote would silently
//! turn the rows after it into a single cell.

use crate::model::{Bytes, Result};
use crate::tools::import::scanner::Scanner;

/// The memory that a row may take.
const LONGEST_ROW: usize = 16 << 20;

#[derive(Clone, Copy)]
pub struct Delimiter {
    pub byte: u8,
    /// A space after it is part of it, as in `id, name`.
    pub takes_space: bool,
}

pub struct Row {
    /// Where it begins.
    pub line: u64,
    pub cells: Vec<Bytes>,
    /// A cell begins with a quote, and has text after its closing quote.
    pub is_misquoted: bool,
    pub follows_blank_row: bool,
}

impl Row {
    pub fn filled_cells(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.iter().map(|cell| cell.trim_ascii()).filter(|cell| !cell.is_empty())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    CellStart,
    Unquoted,
    Quoted,
    AfterQuote,
}

/// The next row that has anything but white space in it.
pub fn next_row(scanner: &mut Scanner, delimiter: Delimiter) -> Result<Option<Row>> {
    let mut follows_blank_row = false;
    while scanner.peek()?.is_some() {
        let row = read_row(scanner, delimiter)?;
        if row.filled_cells().next().is_some() {
            return Ok(Some(Row { follows_blank_row, ..row }));
        }
        follows_blank_row = true;
    }
    Ok(None)
}

fn read_row(scanner: &mut Scanner, delimiter: Delimiter) -> Result<Row> {
    let mut row = Row {
        line: scanner.line,
        cells: Vec::new(),
        is_misquoted: false,
        follows_blank_row: false,
    };
    let (mut cell, mut place, mut size) = (Bytes::new(), Place::CellStart, 0);
    while size < LONGEST_ROW {
        size += 1;
        place = match (place, scanner.byte()?) {
            (Place::Quoted, None) => {
                return Err(scanner.error(row.line, "a quote in this row is never closed"));
            }
            (Place::Quoted, Some(b'"')) => Place::AfterQuote,
            (Place::CellStart, Some(b'"')) => Place::Quoted,
            (Place::Quoted, Some(byte)) | (Place::AfterQuote, Some(byte @ b'"')) => {
                cell.push(byte);
                Place::Quoted
            }
            (_, end @ (None | Some(b'\r' | b'\n'))) => {
                if end == Some(b'\r') && scanner.peek()? == Some(b'\n') {
                    scanner.byte()?;
                }
                row.cells.push(without_formula(cell));
                return Ok(row);
            }
            (_, Some(byte)) if byte == delimiter.byte => {
                if delimiter.takes_space && scanner.peek()? == Some(b' ') {
                    scanner.byte()?;
                }
                row.cells.push(without_formula(std::mem::take(&mut cell)));
                size += size_of::<Bytes>();
                Place::CellStart
            }
            (Place::AfterQuote, Some(b' ')) => Place::AfterQuote,
            (_, Some(byte)) => {
                row.is_misquoted |= place == Place::AfterQuote;
                cell.push(byte);
                Place::Unquoted
            }
        };
    }
    Err(scanner
        .error(row.line, "the row is longer than 16 MiB, the limit")
        .try_this("look for a quote that is never closed"))
}

/// `="007"` is how a file makes a spreadsheet show the text `007`, and not the number 7.
fn without_formula(cell: Bytes) -> Bytes {
    match &cell[..] {
        [b'=', b'"', text @ .., b'"'] if !text.contains(&b'"') => text.into(),
        _ => cell,
    }
}

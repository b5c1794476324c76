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
    while scanner.peek()?.is_some() {
        let row = read_row(scanner, delimiter)?;
        if row.cells.iter().any(|cell| !cell.trim_ascii().is_empty()) {
            return Ok(Some(row));
        }
    }
    Ok(None)
}

fn read_row(scanner: &mut Scanner, delimiter: Delimiter) -> Result<Row> {
    let mut row = Row { line: scanner.line, cells: Vec::new(), is_misquoted: false };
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
            // The LF of a CRLF then makes a blank row.
            (_, None | Some(b'\r' | b'\n')) => {
                row.cells.push(cell);
                return Ok(row);
            }
            (_, Some(byte)) if byte == delimiter.byte => {
                if delimiter.takes_space && scanner.peek()? == Some(b' ') {
                    scanner.byte()?;
                }
                row.cells.push(std::mem::take(&mut cell));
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

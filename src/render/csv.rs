//! RFC 4180 CSV with a header, safe to open in a spreadsheet.

use std::borrow::Cow;
use std::io::{self, Write};

use super::{json, scalar};
use crate::model::{Reply, parse};
use crate::syntax::{is_unsafe, quote};

/// Holds the state of the csv crate, which is costly to set up for each row.
pub struct Csv(csv_core::Writer);

impl Default for Csv {
    fn default() -> Self {
        Self(csv_core::Writer::new())
    }
}

impl Csv {
    pub fn write(&self, reply: &Reply, out: &mut dyn Write) -> io::Result<()> {
        let (columns, cells) = match reply {
            Reply::Map(table) | Reply::Rows(table) => (&table.columns[..], &table.cells[..]),
            _ => (
                &[Cow::Borrowed("value")][..],
                reply.items().unwrap_or(std::slice::from_ref(reply)),
            ),
        };
        self.write_header(columns, out)?;
        cells.chunks(columns.len().max(1)).try_for_each(|row| self.write_row(row, out))
    }

    pub fn write_header(&self, columns: &[impl AsRef<str>], out: &mut dyn Write) -> io::Result<()> {
        self.write_row(
            &columns.iter().map(|name| Reply::text(name.as_ref())).collect::<Vec<_>>(),
            out,
        )
    }

    pub fn write_row(&self, cells: &[Reply], out: &mut dyn Write) -> io::Result<()> {
        for (index, cell) in cells.iter().enumerate() {
            if index > 0 {
                out.write_all(b",")?;
            }
            let text = text(cell)?;
            // A row of one empty cell would be a blank line, which readers skip.
            if self.0.should_quote(&text) || text.is_empty() && cells.len() == 1 {
                let mut quoted = vec![0; text.len() * 2];
                let (_, _, length) = csv_core::quote(&text, &mut quoted, b'"', b'"', true);
                [b"\"", &quoted[..length], b"\""]
                    .into_iter()
                    .try_for_each(|part| out.write_all(part))?;
            } else {
                out.write_all(&text)?;
            }
        }
        out.write_all(b"\r\n")
    }
}

fn text(cell: &Reply) -> io::Result<Cow<'_, [u8]>> {
    if cell.items().is_some() {
        let mut nested = Vec::new();
        json::write(cell, &mut nested)?;
        return Ok(nested.into());
    }
    let bytes = scalar(cell).unwrap_or_default();
    let is_binary = |character| is_unsafe(character) && !matches!(character, '\t' | '\r' | '\n');
    if !str::from_utf8(&bytes).is_ok_and(|text| !text.contains(is_binary)) {
        return Ok(quote(&bytes).into_bytes().into());
    }
    let is_formula = matches!(bytes.first(), Some(b'\t' | b'\r'))
        || matches!(bytes.trim_ascii_start().first(), Some(b'=' | b'+' | b'-' | b'@'));
    let is_negative_number =
        || bytes.starts_with(b"-") && parse::<f64>(&bytes).is_some_and(f64::is_finite);
    Ok(if is_formula && !is_negative_number() { [b"'", &*bytes].concat().into() } else { bytes })
}

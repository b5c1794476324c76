//! RFC 4180 CSV with a header, safe to open in a spreadsheet.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::LazyLock;

use super::{Encoder, Sink, Stream, json};
use crate::model::{Column, Error, Layout, Reply, parse};
use crate::render::report::Report;
use crate::render::scalar::scalar;
use crate::syntax::{escape_controls, is_unsafe, quote};

/// Decides what needs quotes. It is too costly to set up for each row.
static QUOTING: LazyLock<csv_core::Writer> = LazyLock::new(csv_core::Writer::new);

pub struct Csv;

impl Encoder for Csv {
    fn layout(&self) -> Layout {
        Layout::Flat
    }

    fn reply(&self, reply: &Reply, sink: Sink) -> io::Result<()> {
        let (columns, cells) = match reply {
            Reply::Map(table) | Reply::Rows(table) => (&table.columns[..], &table.cells[..]),
            _ => {
                (&[Column::new("value")][..], reply.items().unwrap_or(std::slice::from_ref(reply)))
            }
        };
        write_header(columns, sink.out)?;
        cells.chunks(columns.len().max(1)).try_for_each(|row| write_row(row, sink.out))
    }

    fn report(&self, report: &Report, sink: Sink) -> io::Result<()> {
        self.reply(&report.spreadsheet.clone().unwrap_or_else(|| report.flat()), sink)
    }

    fn failure(&self, _: &Error, sink: Sink) -> io::Result<()> {
        self.reply(&Reply::text("(error)"), sink)
    }

    fn listing_row(&self, stream: &mut Stream, row: &mut [Reply], sink: Sink) -> io::Result<()> {
        if stream.rows == 1 {
            write_header(&stream.columns, sink.out)?;
        }
        write_row(row, sink.out)
    }

    fn listing_end(&self, stream: &mut Stream, sink: Sink) -> io::Result<()> {
        if stream.rows == 0 { write_header(&stream.columns, sink.out) } else { Ok(()) }
    }

    fn escape_for_terminal(&self, output: Vec<u8>) -> Vec<u8> {
        escape_controls(String::from_utf8_lossy(&output).replace("\r\n", "\n").as_bytes()).into()
    }
}

fn write_header(columns: &[Column], out: &mut dyn Write) -> io::Result<()> {
    write_row(&columns.iter().map(|column| Reply::text(&*column.name)).collect::<Vec<_>>(), out)
}

fn write_row(cells: &[Reply], out: &mut dyn Write) -> io::Result<()> {
    for (index, cell) in cells.iter().enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        let text = text(cell)?;
        // A row of one empty cell would be a blank line, which readers skip.
        if QUOTING.should_quote(&text) || text.is_empty() && cells.len() == 1 {
            let mut quoted = vec![0; text.len() * 2];
            let (_, _, length) = csv_core::quote(&text, &mut quoted, b'"', b'"', true);
            out.write_all(b"\"")?;
            out.write_all(&quoted[..length])?;
            out.write_all(b"\"")?;
        } else {
            out.write_all(&text)?;
        }
    }
    out.write_all(b"\r\n")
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

//! Rows that are printed as they come, in memory that does not grow with their number.

use std::io::Write;

use colored::Colorize;
use unicode_width::UnicodeWidthStr;

use super::table::{self, ROWS_PER_TABLE, Room, friendly};
use super::{Printer, json, plain};
use crate::model::{Format, Reply, Result};

/// One reply of many rows. With one column it is a list, so JSON has bare items.
pub struct Listing<'a> {
    out: &'a mut Printer,
    columns: Vec<&'static str>,
    rows: usize,
    /// A table needs its rows before it can be drawn.
    held: Vec<Reply>,
}

impl<'a> Listing<'a> {
    pub fn new(out: &'a mut Printer, columns: &[&'static str]) -> Self {
        Self { out, columns: columns.to_vec(), rows: 0, held: Vec::new() }
    }

    pub fn push(&mut self, row: &mut [Reply]) -> Result<()> {
        row.iter_mut().try_for_each(|cell| self.out.apply_view(cell))?;
        let (is_first, columns, style) = (self.rows == 0, &self.columns, self.out.style());
        self.rows += 1;
        match style.format {
            Format::Plain => self.out.emit(|out| plain::write_row(row, style, out)),
            Format::Csv => write_csv(self.out, is_first.then_some(columns), row),
            Format::Json => self.out.emit(|out| {
                out.write_all(if is_first { b"[" } else { b"," })?;
                if let [item] = row {
                    json::write(item, out)
                } else {
                    json::write_object(columns, row, out)
                }
            }),
            Format::Table if self.out.is_terminal() && self.rows > ROWS_PER_TABLE => Ok(()),
            Format::Table => {
                if self.held.len() == ROWS_PER_TABLE * columns.len() {
                    self.draw(ROWS_PER_TABLE)?;
                }
                self.held.extend(row.iter_mut().map(std::mem::take));
                Ok(())
            }
        }
    }

    /// Lets a reader see the rows so far.
    pub fn flush(&mut self) -> Result<()> {
        self.out.flush()
    }

    /// Ends the reply. Call it after a failure too, so that JSON stays valid.
    pub fn finish(mut self) -> Result<()> {
        match (self.out.format(), self.rows) {
            (Format::Json, 0) => self.out.print_text("[]\n"),
            (Format::Json, _) => self.out.print_text("]\n"),
            (Format::Csv, 0) => self.out.emit_with(|out, csv| csv.write_header(&self.columns, out)),
            (Format::Table, rows) if self.out.is_terminal() => self.draw(rows),
            (Format::Table, _) => self.draw(self.held.len() / self.columns.len().max(1)),
            _ => Ok(()),
        }
    }

    fn draw(&mut self, total: usize) -> Result<()> {
        let (cells, room) = (std::mem::take(&mut self.held), Room::new(self.out.width()));
        self.out.emit(|out| table::write_rows(&self.columns, &cells, total, room, out))
    }
}

/// Rows with no end, each flushed at once. In JSON each is a document of its own.
pub struct Feed<'a> {
    out: &'a mut Printer,
    columns: Vec<&'static str>,
    /// The widest cell so far in each column; empty before the first row.
    widths: Vec<usize>,
}

impl<'a> Feed<'a> {
    pub fn new(out: &'a mut Printer, columns: &[&'static str]) -> Self {
        Self { out, columns: columns.to_vec(), widths: Vec::new() }
    }

    pub fn push(&mut self, row: &mut [Reply]) -> Result<()> {
        row.iter_mut().try_for_each(|cell| self.out.apply_view(cell))?;
        let (is_first, style) = (self.widths.is_empty(), self.out.style());
        if is_first {
            self.widths = self.columns.iter().map(|name| name.len()).collect();
        }
        match style.format {
            Format::Plain => self.out.emit(|out| plain::write_row(row, style, out))?,
            Format::Csv => write_csv(self.out, is_first.then_some(&self.columns), row)?,
            Format::Json => self.out.emit(|out| {
                json::write_object(&self.columns, row, out).and_then(|()| writeln!(out))
            })?,
            Format::Table => {
                let cells: Vec<_> = row.iter().map(friendly).collect();
                for (width, cell) in self.widths.iter_mut().zip(&cells) {
                    *width = cell.width().min(40).max(*width);
                }
                if is_first {
                    self.out
                        .print_text(&format!("{}\n", self.aligned(&self.columns).cyan().bold()))?;
                }
                self.out.print_text(&(self.aligned(&cells) + "\n"))?;
            }
        }
        self.out.flush()
    }

    fn aligned(&self, cells: &[impl AsRef<str>]) -> String {
        let padded =
            cells.iter().map(AsRef::as_ref).zip(&self.widths).map(|(cell, width)| {
                cell.to_owned() + &" ".repeat(width.saturating_sub(cell.width()))
            });
        padded.collect::<Vec<_>>().join("  ").trim_end().into()
    }
}

fn write_csv(printer: &mut Printer, header: Option<&Vec<&str>>, row: &[Reply]) -> Result<()> {
    printer.emit_with(|out: &mut dyn Write, csv| {
        header.map_or(Ok(()), |columns| csv.write_header(columns, out))?;
        csv.write_row(row, out)
    })
}

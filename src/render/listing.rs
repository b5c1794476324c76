//! Rows that are printed as they come, in memory that does not grow with their number.

use super::formats::Stream;
use super::printer::Printer;
use crate::model::{Column, Reply, Result};

/// One reply of many rows. With one column it is a list, so JSON has bare items.
pub struct Listing<'a> {
    out: &'a mut Printer,
    stream: Stream,
    /// The positions of the columns that this layout has.
    kept: Vec<usize>,
}

impl<'a> Listing<'a> {
    pub fn new(out: &'a mut Printer, columns: &[impl Clone + Into<Column>]) -> Self {
        let columns = columns.iter().cloned().map(Into::<Column>::into).enumerate();
        let (kept, columns) =
            columns.filter(|(_, column)| column.layouts.contains(&out.layout())).unzip();
        Self { out, stream: Stream::new(columns), kept }
    }

    pub fn push(&mut self, row: &mut [Reply]) -> Result<()> {
        let row = self.prepare(row)?;
        self.out.emit(|encoder, sink| encoder.listing_row(&mut self.stream, row, sink))
    }

    /// Whether rows appear on a terminal as they are pushed, where a progress bar would garble them.
    pub fn is_live(&self) -> bool {
        self.out.is_terminal() && !self.out.is_for_people()
    }

    pub fn is_empty(&self) -> bool {
        self.stream.rows == 0
    }

    /// Lets a reader see the rows so far.
    pub fn flush(&mut self) -> Result<()> {
        self.out.flush()
    }

    /// Ends the reply. Call it after a failure too, so that JSON stays valid.
    pub fn finish(mut self) -> Result<()> {
        self.out.emit(|encoder, sink| encoder.listing_end(&mut self.stream, sink))
    }

    /// As `finish`, but people are not shown an empty table, since a summary follows.
    pub fn finish_before_summary(self) -> Result<()> {
        if self.is_empty() && self.out.is_for_people() { Ok(()) } else { self.finish() }
    }

    fn prepare<'r>(&mut self, row: &'r mut [Reply]) -> Result<&'r mut [Reply]> {
        self.stream.rows += 1;
        for (to, from) in self.kept.iter().copied().enumerate() {
            if to != from {
                row.swap(to, from);
            }
            self.out.apply_view(&mut row[to])?;
        }
        Ok(&mut row[..self.kept.len()])
    }
}

/// Rows with no end, each flushed at once. In JSON each is a document of its own.
pub struct Feed<'a>(Listing<'a>);

impl<'a> Feed<'a> {
    pub fn new(out: &'a mut Printer, columns: &[impl Clone + Into<Column>]) -> Self {
        Self(Listing::new(out, columns))
    }

    pub fn push(&mut self, row: &mut [Reply]) -> Result<()> {
        let row = self.0.prepare(row)?;
        let Listing { out, stream, .. } = &mut self.0;
        out.emit(|encoder, sink| encoder.feed_row(stream, row, sink))?;
        out.flush()
    }
}

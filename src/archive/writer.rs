//! Writes an archive.

use std::io::{self, Write};

use serde::Serialize;

use super::compression::{Compression, Encoder};
use super::header::{Header, HeaderLine};
use super::line::Line;
use crate::model::record::Record;

/// Without `finish` the archive has no trailer, which tells a reader that it is incomplete.
pub struct Writer<W: Write> {
    out: Encoder<W>,
    lines: Vec<u8>,
    keys: u64,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, compression: Compression, header: &Header) -> io::Result<Self> {
        let mut writer = Self { out: Encoder::new(out, compression)?, lines: Vec::new(), keys: 0 };
        writer.write_lines([HeaderLine::from(header)])?;
        Ok(writer)
    }

    pub fn write(&mut self, records: Vec<Record>) -> io::Result<()> {
        self.keys += records.iter().filter(|record| record.completes_key()).count() as u64;
        self.write_lines(records.into_iter().map(Line::from))
    }

    /// Returns the number of keys.
    pub fn finish(mut self) -> io::Result<u64> {
        self.write_lines([Line::trailer(self.keys)])?;
        self.out.finish().map(|()| self.keys)
    }

    fn write_lines(&mut self, lines: impl IntoIterator<Item = impl Serialize>) -> io::Result<()> {
        self.lines.clear();
        for line in lines {
            serde_json::to_writer(&mut self.lines, &line)?;
            self.lines.push(b'\n');
        }
        self.out.write_all(&self.lines)
    }
}

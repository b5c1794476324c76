//! Writes an archive.

use std::io::{self, Write};

use serde::Serialize;

use super::compression::{Compression, Encoder};
use super::header::{Header, HeaderLine};
use super::line::Line;
use super::objects::LONGEST_RECORD;
use crate::model::record::{LeftOut, Record};

/// Without `finish` the archive has no trailer, which tells a reader that it is incomplete.
pub struct Writer<W: Write> {
    out: Encoder<W>,
    lines: Vec<u8>,
    keys: u64,
    longest_line: usize,
    /// The current key has been left out, so its further parts are skipped.
    skips_parts: bool,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, compression: Compression, header: &Header) -> io::Result<Self> {
        let mut writer = Self {
            out: Encoder::new(out, compression)?,
            lines: Vec::new(),
            keys: 0,
            longest_line: LONGEST_RECORD,
            skips_parts: false,
        };
        writer.push(&HeaderLine::from(header))?;
        writer.flush().map(|()| writer)
    }

    /// `database` is given in an archive of all databases. A key with a record that is too long
    /// for `ArchiveReader` is left out, and returned.
    pub fn write(
        &mut self,
        database: Option<u32>,
        records: Vec<Record>,
    ) -> io::Result<Vec<LeftOut>> {
        let mut left_out = Vec::new();
        for record in records {
            self.skips_parts &= record.part > 0;
            if self.skips_parts {
                continue;
            }
            let (completes_key, start) = (record.completes_key(), self.lines.len());
            let line = Line::from(record).in_database(database);
            self.push(&line)?;
            if self.lines.len() - start <= self.longest_line {
                self.keys += u64::from(completes_key);
                continue;
            }
            self.lines.truncate(start);
            self.skips_parts = true;
            let withdrawal = line.into_withdrawal();
            let reason = "its record would be longer than 1 GiB, the limit of an archive".into();
            left_out.push(LeftOut { key: withdrawal.key.clone(), reason });
            if withdrawal.part > 0 {
                self.push(&Line::from(withdrawal).in_database(database))?;
            }
        }
        self.flush().map(|()| left_out)
    }

    /// Returns the number of keys.
    pub fn finish(mut self) -> io::Result<u64> {
        self.push(&Line::trailer(self.keys))?;
        self.flush()?;
        self.out.finish().map(|()| self.keys)
    }

    fn push(&mut self, line: &impl Serialize) -> io::Result<()> {
        serde_json::to_writer(&mut self.lines, line)?;
        self.lines.write_all(b"\n")
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.write_all(&self.lines).map(|()| self.lines.clear())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::{ArchiveReader, Databases};
    use crate::model::record::{Content, Timestamp};

    #[test]
    fn a_key_that_could_not_be_read_back_is_left_out() {
        let databases = Databases::One { others: Vec::new() };
        let header = Header { created_at: Timestamp(1), prefix: Vec::new(), databases };
        let part = |key: &str, part, more, length| Record {
            part,
            more,
            ..Record::whole(key.into(), None, Content::List(vec![vec![1; length]]))
        };
        let records = vec![
            part("long", 0, false, 200),
            part("parts", 0, true, 1),
            part("parts", 1, true, 200),
            part("parts", 2, false, 1),
            part("short", 0, false, 1),
        ];
        let mut bytes = Vec::new();
        let mut writer = Writer::new(&mut bytes, Compression::None, &header).unwrap();
        writer.longest_line = 200;
        let left_out = writer.write(None, records).unwrap();
        assert!(left_out.iter().map(|left| &left.key[..]).eq([&b"long"[..], b"parts"]));
        assert_eq!(writer.finish().unwrap(), 1);

        let mut reader = ArchiveReader::open(io::Cursor::new(bytes), "test").unwrap();
        let records = std::iter::from_fn(|| reader.next_record().unwrap());
        assert!(records.filter(Record::completes_key).eq([part("short", 0, false, 1)]));
    }
}

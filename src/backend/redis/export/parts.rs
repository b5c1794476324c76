//! Writes one key as records of bounded size.

use crate::archive::LONGEST_RECORD;
use crate::backend::records::{BATCH_WEIGHT, Batcher};
use crate::model::record::{Content, Record, Timestamp};
use crate::model::{Error, Result};

/// A string of Redis's usual limit, and its key. In an archive that takes up to twice the bytes.
const HEAVIEST_PART: usize = LONGEST_RECORD / 2 - (16 << 20);

/// The last part is held back until `finish`, so a key can be withdrawn until it is proven whole.
pub struct Parts<'a> {
    out: &'a mut Batcher,
    key: &'a [u8],
    pub expires_at: Option<Timestamp>,
    written: u64,
    held: Option<Content>,
}

impl<'a> Parts<'a> {
    pub fn new(out: &'a mut Batcher, key: &'a [u8]) -> Self {
        Self { out, key, expires_at: None, written: 0, held: None }
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_none()
    }

    pub fn add(&mut self, content: Content) -> Result<()> {
        for part in content.split(2 * BATCH_WEIGHT).into_iter().filter(|part| !part.is_void()) {
            if self.key.len() + part.weight() > HEAVIEST_PART {
                return Err(Error::server("it has a value above 512 MiB, the limit of a record"));
            }
            if let Some(earlier) = self.held.replace(part) {
                self.out.push(Record { more: true, ..self.record(earlier) })?;
                self.out.flush()?;
                self.written += 1;
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.held.take().map_or(Ok(()), |last| self.out.push(self.record(last)))
    }

    pub fn withdraw(self) -> Result<()> {
        if self.written == 0 { Ok(()) } else { self.out.push(self.record(Content::Withdrawn)) }
    }

    fn record(&self, content: Content) -> Record {
        Record { part: self.written, ..Record::whole(self.key.into(), self.expires_at, content) }
    }
}

//! Keeps the keys of a file in a temporary archive, until all of the file is known to be good.

use std::fs::File;
use std::io::Seek;
use std::mem::take;

use crate::archive::{self, Compression, Databases, Header};
use crate::backend::records::BATCH_WEIGHT;
use crate::model::record::{Record, Timestamp};
use crate::model::{Bytes, Error, ErrorKind, Result};
use crate::render::{Progress, message};
use crate::syntax::{format_count, quote_if_needed};
use crate::tools::records::sorter::Sorter;
use crate::tools::records::spill::spool_failed;

const MOST_SHOWN: u64 = 20;

pub struct Spool {
    /// Of the file that is being read.
    name: String,
    file: File,
    archive: archive::Writer<File>,
    batch: Vec<Record>,
    weight: usize,
    /// For each key its length, itself and its line, so that equal keys sort by line.
    keys: Sorter,
    faults: u64,
    progress: Progress,
}

impl Spool {
    pub fn new(name: &str, created_at: Timestamp) -> Result<Self> {
        let databases = Databases::One { others: Vec::new() };
        let header = Header { created_at, prefix: Bytes::new(), databases };
        let file = tempfile::tempfile().map_err(spool_failed)?;
        let archive =
            file.try_clone().and_then(|out| archive::Writer::new(out, Compression::None, &header));
        Ok(Self {
            name: name.into(),
            file,
            archive: archive.map_err(spool_failed)?,
            batch: Vec::new(),
            weight: 0,
            keys: Sorter::default(),
            faults: 0,
            progress: Progress::new("checking", None),
        })
    }

    pub fn add(&mut self, line: u64, record: Record) -> Result<()> {
        let length = (record.key.len() as u32).to_be_bytes();
        self.keys.push([&length[..], &record.key, &line.to_be_bytes()].concat())?;
        self.weight += record.key.len() + record.content.weight() + size_of::<Record>();
        self.batch.push(record);
        if self.weight >= BATCH_WEIGHT { self.write_batch() } else { Ok(()) }
    }

    /// Reports a bad line. Reading goes on, so that all can be corrected at once.
    pub fn reject(&mut self, line: u64, why: &str) {
        self.faults += 1;
        if self.faults <= MOST_SHOWN {
            let error = Error::new(ErrorKind::Local, format!("{}, line {line}: {why}", self.name));
            self.progress.suspend(|| message::error(&error, None));
        }
    }

    /// The archive, unless a line was bad or a key is repeated.
    pub fn finish(mut self) -> Result<File> {
        self.write_batch()?;
        self.reject_repeats()?;
        let count = match self.faults {
            0 => {
                self.archive.finish().and_then(|_| self.file.rewind()).map_err(spool_failed)?;
                return Ok(self.file);
            }
            1 => "1 error".into(),
            faults @ ..=MOST_SHOWN => format!("{faults} errors"),
            faults => format!("{} errors, of which {MOST_SHOWN} are shown", format_count(faults)),
        };
        Err(Error::new(ErrorKind::Local, format!("{} has {count}", self.name)))
    }

    fn write_batch(&mut self) -> Result<()> {
        self.weight = 0;
        self.progress.advance(self.batch.len() as u64);
        match self.archive.write(None, take(&mut self.batch)).map_err(spool_failed)?.first() {
            Some(left_out) => Err(Error::usage(format!(
                "`{}` cannot be imported: {}",
                quote_if_needed(&left_out.key),
                left_out.reason
            ))),
            None => Ok(()),
        }
    }

    fn reject_repeats(&mut self) -> Result<()> {
        let mut sorted = take(&mut self.keys).finish();
        let mut first = Bytes::new();
        while let Some(entry) = sorted.next().transpose()? {
            match (entry.split_last_chunk(), first.split_last_chunk()) {
                (Some((key, line)), Some((first_key, first_line))) if key == first_key => {
                    let key = quote_if_needed(&key[size_of::<u32>()..]);
                    let first_line = u64::from_be_bytes(*first_line);
                    let why = format!("the key `{key:.200}` is also on line {first_line}");
                    self.reject(u64::from_be_bytes(*line), &why);
                }
                _ => first = entry,
            }
        }
        Ok(())
    }
}

//! Byte strings in a temporary file, for what does not fit in memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::model::{Bytes, Error, Result};

/// Each entry follows its length.
pub struct Spill {
    out: BufWriter<Arc<File>>,
    run_start: u64,
}

/// Entries that were written one after another. Each clone reads from an offset of its own.
#[derive(Clone)]
pub struct Run {
    file: Arc<File>,
    rest: Range<u64>,
}

impl Spill {
    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().map_err(spool_failed)?;
        Ok(Self { out: BufWriter::new(file.into()), run_start: 0 })
    }

    pub fn push(&mut self, entry: &[u8]) -> Result<()> {
        self.out.write_all(&entry.len().to_ne_bytes()).map_err(spool_failed)?;
        self.out.write_all(entry).map_err(spool_failed)
    }

    /// The entries since the last call.
    pub fn end_run(&mut self) -> Result<Run> {
        let end = self.out.stream_position().map_err(spool_failed)?;
        self.out.flush().map_err(spool_failed)?;
        let start = std::mem::replace(&mut self.run_start, end);
        Ok(Run { file: self.out.get_ref().clone(), rest: start..end })
    }
}

impl Run {
    /// Reads through a buffer of this size.
    pub fn entries(self, buffer: usize) -> impl Iterator<Item = Result<Bytes>> + Send {
        let mut input = BufReader::with_capacity(buffer, self);
        std::iter::from_fn(move || read_entry(&mut input).map_err(spool_failed).transpose())
    }
}

impl Read for Run {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.rest.end - self.rest.start).min(buffer.len() as u64) as usize;
        let count = self.file.read_at(&mut buffer[..wanted], self.rest.start)?;
        self.rest.start += count as u64;
        Ok(count)
    }
}

fn read_entry(input: &mut impl BufRead) -> io::Result<Option<Bytes>> {
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut length = [0; size_of::<usize>()];
    input.read_exact(&mut length)?;
    let mut entry = vec![0; usize::from_ne_bytes(length)];
    input.read_exact(&mut entry).map(|()| Some(entry))
}

pub fn spool_failed(error: io::Error) -> Error {
    Error::local("keep the keys in a temporary file", &error)
        .try_this("TMPDIR names another folder for it")
}

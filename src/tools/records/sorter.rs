//! Sorts any number of byte strings in bounded memory, with a temporary file for the overflow.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use crate::model::{Bytes, Error};

/// What is held before it goes to the file as one sorted run.
const RUN_WEIGHT: usize = 8 << 20;
/// What the runs' read buffers take together.
const MERGE_WEIGHT: usize = 4 << 20;

#[derive(Default)]
pub struct Sorter {
    held: Vec<Bytes>,
    weight: usize,
    spill: Option<File>,
    runs: Vec<Range<u64>>,
}

pub struct Sorted {
    held: std::vec::IntoIter<Bytes>,
    runs: Vec<BufReader<Run>>,
    /// The first entry of each run, and of `held`, which is numbered after them.
    heads: BinaryHeap<Reverse<(Bytes, usize)>>,
}

struct Run {
    file: Rc<File>,
    rest: Range<u64>,
}

impl Sorter {
    pub fn push(&mut self, entry: Bytes) -> io::Result<()> {
        self.weight += entry.len() + 2 * size_of::<Bytes>();
        self.held.push(entry);
        if self.weight >= RUN_WEIGHT { self.spill_run() } else { Ok(()) }
    }

    fn spill_run(&mut self) -> io::Result<()> {
        let file = self.spill.take().map_or_else(tempfile::tempfile, Ok)?;
        let mut out = BufWriter::new(self.spill.insert(file));
        let start = out.stream_position()?;
        self.held.sort_unstable();
        for entry in self.held.drain(..) {
            out.write_all(&entry.len().to_ne_bytes())?;
            out.write_all(&entry)?;
        }
        // Asking for the position also flushes.
        self.runs.push(start..out.stream_position()?);
        self.weight = 0;
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Sorted> {
        self.held.sort_unstable();
        let buffer = MERGE_WEIGHT / self.runs.len().max(64);
        let file = self.spill.map(Rc::new);
        let open = |rest| {
            Some(BufReader::with_capacity(buffer.max(64), Run { file: file.clone()?, rest }))
        };
        let runs = self.runs.into_iter().filter_map(open).collect();
        let mut sorted = Sorted { held: self.held.into_iter(), runs, heads: BinaryHeap::new() };
        (0..=sorted.runs.len()).try_for_each(|run| sorted.advance(run))?;
        Ok(sorted)
    }
}

impl Sorted {
    pub fn pop(&mut self) -> io::Result<Option<Bytes>> {
        let Some(Reverse((entry, run))) = self.heads.pop() else { return Ok(None) };
        self.advance(run).map(|()| Some(entry))
    }

    fn advance(&mut self, run: usize) -> io::Result<()> {
        let next = match self.runs.get_mut(run) {
            Some(input) => read_entry(input)?,
            None => self.held.next(),
        };
        self.heads.extend(next.map(|entry| Reverse((entry, run))));
        Ok(())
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

impl Read for Run {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.rest.end - self.rest.start).min(buffer.len() as u64) as usize;
        let count = self.file.read_at(&mut buffer[..wanted], self.rest.start)?;
        self.rest.start += count as u64;
        Ok(count)
    }
}

pub fn spool_failed(error: io::Error) -> Error {
    Error::local("keep the keys in a temporary file", &error)
        .try_this("TMPDIR names another folder for it")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_in_the_file_merge_with_what_is_held() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut entries: Vec<Bytes> =
            (0..3000).map(|_| vec![random.u8(..); random.usize(..20_000)]).collect();
        let mut sorter = Sorter::default();
        entries.iter().for_each(|entry| sorter.push(entry.clone()).unwrap());
        assert!(sorter.runs.len() > 2 && !sorter.held.is_empty());
        let mut sorted = sorter.finish().unwrap();
        entries.sort();
        assert!(std::iter::from_fn(|| sorted.pop().unwrap()).eq(entries));
    }
}

//! Sorts any number of byte strings in bounded memory, with a temporary file for the overflow.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::spill::{Run, Spill};
use crate::model::{Bytes, Result};

/// What is held before it goes to the file as one sorted run.
const RUN_WEIGHT: usize = 8 << 20;
/// What the runs' read buffers take together.
const MERGE_WEIGHT: usize = 4 << 20;

#[derive(Default)]
pub struct Sorter {
    held: Vec<Bytes>,
    weight: usize,
    spill: Option<Spill>,
    runs: Vec<Run>,
}

pub struct Sorted {
    runs: Vec<Box<dyn Iterator<Item = Result<Bytes>>>>,
    /// The first entry of each run, with the run's position.
    heads: BinaryHeap<Reverse<(Bytes, usize)>>,
}

impl Sorter {
    pub fn push(&mut self, entry: Bytes) -> Result<()> {
        self.weight += entry.len() + 2 * size_of::<Bytes>();
        self.held.push(entry);
        if self.weight >= RUN_WEIGHT { self.spill_run() } else { Ok(()) }
    }

    fn spill_run(&mut self) -> Result<()> {
        let spill = self.spill.take().map_or_else(Spill::new, Ok)?;
        let spill = self.spill.insert(spill);
        self.held.sort_unstable();
        self.held.drain(..).try_for_each(|entry| spill.push(&entry))?;
        self.runs.push(spill.end_run()?);
        self.weight = 0;
        Ok(())
    }

    pub fn finish(mut self) -> Result<Sorted> {
        self.held.sort_unstable();
        let buffer = (MERGE_WEIGHT / self.runs.len().max(64)).max(64);
        let mut sorted = Sorted {
            runs: vec![Box::new(self.held.into_iter().map(Ok))],
            heads: BinaryHeap::new(),
        };
        for run in self.runs {
            sorted.runs.push(Box::new(run.entries(buffer)));
        }
        (0..sorted.runs.len()).try_for_each(|run| sorted.advance(run))?;
        Ok(sorted)
    }
}

impl Sorted {
    pub fn pop(&mut self) -> Result<Option<Bytes>> {
        let Some(Reverse((entry, run))) = self.heads.pop() else { return Ok(None) };
        self.advance(run).map(|()| Some(entry))
    }

    fn advance(&mut self, run: usize) -> Result<()> {
        let next = self.runs[run].next().transpose()?;
        self.heads.extend(next.map(|entry| Reverse((entry, run))));
        Ok(())
    }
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

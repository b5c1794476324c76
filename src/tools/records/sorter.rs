//! Sorts any number of byte strings in bounded memory, with a temporary file for the overflow.

use itertools::Itertools;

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

pub type Sorted = Box<dyn Iterator<Item = Result<Bytes>>>;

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

    pub fn finish(mut self) -> Sorted {
        self.held.sort_unstable();
        let buffer = (MERGE_WEIGHT / self.runs.len().max(64)).max(64);
        let spilled = self.runs.into_iter().map(|run| Box::new(run.entries(buffer)) as Sorted);
        let runs = spilled.chain([Box::new(self.held.into_iter().map(Ok)) as Sorted]);
        // An error comes before any entry.
        Box::new(runs.kmerge_by(|one, other| one.as_ref().ok() < other.as_ref().ok()))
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

        entries.sort();
        assert!(sorter.finish().map(Result::unwrap).eq(entries));
    }
}

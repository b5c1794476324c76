//! The rows of a tree of prefixes, each before those under it.

use crate::tools::prefixes::tree::{DEEPEST, Prefix, Prefixes, Tally};

/// A report carries this many prefixes for a later `--since`, unless `--top` shows more.
const MOST_CARRIED: usize = 500;

/// As many of the largest prefixes as a report carries, and whether those are all.
pub fn for_comparison(prefixes: &mut Prefixes, shown: usize) -> (Vec<Prefix>, bool) {
    let mut rows = prefixes.heaviest(usize::MAX, DEEPEST);
    let (all, mut top) = (rows.len(), MOST_CARRIED * 2);
    while rows.len() > MOST_CARRIED && top > shown {
        top = shown.max(top / 2);
        rows = prefixes.heaviest(top, DEEPEST);
    }
    let is_complete = rows.len() == all && !prefixes.were_pruned;
    (rows, is_complete)
}

/// Drops each row that has the same keys as its parent. The rows under it move up a level.
pub fn without_repeats(rows: &[Prefix]) -> Vec<Prefix> {
    // The rows above the current one that were kept, with the depths that they had.
    let mut parents: Vec<(u8, Tally)> = Vec::new();
    let kept = rows.iter().filter_map(|row| {
        parents.retain(|(depth, _)| *depth < row.depth);
        if parents.last().is_some_and(|(_, tally)| *tally == row.tally) {
            return None;
        }
        parents.push((row.depth, row.tally));
        Some(Prefix { depth: parents.len() as u8, pattern: row.pattern.clone(), tally: row.tally })
    });
    kept.collect()
}

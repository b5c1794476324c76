//! The rows of a tree of prefixes, each before those under it.

use crate::tools::prefixes::tree::{Prefix, Tally};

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

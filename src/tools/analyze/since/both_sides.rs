//! The prefixes of the earlier and the current keys together, so that both sides are folded alike.

use super::changes::Change;
use crate::model::KeyInfo;
use crate::tools::analyze::prefix_rows::without_repeats;
use crate::tools::prefixes::tree::{DEEPEST, Prefix, Prefixes, Tally};

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Earlier,
    Now,
}

/// The two trees have the same keys and weights, and so the same shape.
#[derive(Default)]
pub struct BothSides {
    /// `marked` counts the current keys.
    pub keys: Prefixes,
    /// `marked` counts their bytes.
    bytes: Prefixes,
}

impl BothSides {
    pub fn add(&mut self, info: &KeyInfo, side: Side) {
        let (weight, is_now) = (info.bytes.unwrap_or(0), u64::from(side == Side::Now));
        self.keys.add(&info.key, Tally { keys: 1, weight, marked: is_now });
        self.bytes.add(&info.key, Tally { keys: 1, weight, marked: weight * is_now });
    }

    pub fn changes(&mut self) -> Vec<Change> {
        let rows = |tree: &mut Prefixes| without_repeats(&tree.heaviest(usize::MAX, DEEPEST));
        let pairs = rows(&mut self.keys).into_iter().zip(rows(&mut self.bytes));
        let changes = pairs.map(|(Prefix { pattern, depth, tally: both }, bytes)| {
            let now = Tally { keys: both.marked, weight: bytes.tally.marked, marked: 0 };
            let earlier =
                Tally { keys: both.keys - now.keys, weight: both.weight - now.weight, marked: 0 };
            Change::between(pattern, depth, earlier, now)
        });
        changes.collect()
    }
}

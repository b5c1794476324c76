//! How well the hashes of memcached clients explain where a pool's keys are.

use crate::target::Placement;

/// With fewer keys, a hash could fit by chance.
const FEWEST_KEYS: u64 = 20;

pub struct HashFit {
    pub name: &'static str,
    pub placement: Placement,
    /// The sampled keys that are on the node where this hash puts them.
    pub in_place: u64,
    pub sampled: u64,
}

impl HashFit {
    pub fn is_conclusive(&self) -> bool {
        self.sampled >= FEWEST_KEYS
    }

    pub fn fits(&self) -> bool {
        self.is_conclusive() && self.finds_most()
    }

    /// A few strays are usual, as after a node was down.
    pub(in crate::backend) fn finds_most(&self) -> bool {
        self.in_place * 10 >= self.sampled * 9
    }
}

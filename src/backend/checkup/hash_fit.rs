//! How well the hashes of memcached clients explain where a pool's keys are.

use super::{Finding, Severity};
use crate::syntax::format_count;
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
    fn finds_most(&self) -> bool {
        self.in_place * 10 >= self.sampled * 9
    }

    /// The finding for a pool whose URL names this hash. `all` has every hash that is known.
    pub fn wrong_hash(&self, all: &[Self]) -> Option<Finding> {
        if self.finds_most() {
            return None;
        }
        let better: Vec<_> =
            all.iter().filter(|other| other.fits()).map(|other| other.name).collect();
        let (severity, advice) = match better.is_empty() {
            true => (Severity::Warning, "No other hash is known to fit. Check that the URL lists the servers as the application does; after a resize, old copies are misplaced too.".into()),
            false => (Severity::Critical, format!("Use ?hash={}.", better.join(" or "))),
        };
        let message = format!(
            "{} of {} sampled keys are not where ?hash={} puts them, so reads miss them and writes go to another node. {advice}",
            format_count(self.sampled - self.in_place),
            format_count(self.sampled),
            self.name,
        );
        Some(Finding::new(severity, "wrong_hash", message))
    }
}

//! A change to many keys, each of which must pass a filter at the moment of its change.

use std::time::Duration;

use crate::model::record::LeftOut;
use crate::model::{Bytes, Reply, Request, Result};

/// How often a key is checked again when another client writes to it before it is changed.
pub(super) const ATTEMPTS: usize = 3;

#[derive(Clone, Copy)]
pub enum Change {
    Delete,
    Expire(Duration),
}

impl Change {
    pub(super) fn request(self, key: Bytes) -> Request {
        match self {
            Self::Delete => Request::Unlink(vec![key]),
            Self::Expire(ttl) => Request::Expire { key, ttl, conditions: Vec::new() },
        }
    }
}

/// What a store implements to check a filter. It has connections of its own.
pub(super) trait Bulk {
    /// Changes those of the keys that pass the filter. The tally is true after an error too.
    fn apply(&mut self, keys: Vec<Bytes>, tally: &mut Tally) -> Result<()>;
}

#[derive(Default)]
pub struct Tally {
    pub changed: u64,
    /// Left alone, since the filter needs an idle time that is not known.
    pub unknown_idle: u64,
    /// The keys that could not be changed.
    pub left_out: Vec<LeftOut>,
}

impl Tally {
    pub(super) fn add_changed(&mut self, count: &Reply) {
        self.changed += count.as_int().map_or(0, i64::unsigned_abs);
    }

    /// For a key that was written to during every attempt.
    pub(super) fn add_contended(&mut self, key: &[u8]) {
        let reason = "other clients kept writing to it".into();
        self.left_out.push(LeftOut { key: key.into(), reason });
    }

    /// Adds up the replies to changes, and returns the first error among them.
    pub(super) fn add_results(&mut self, results: Vec<Result<Reply>>) -> Result<()> {
        results.iter().flatten().for_each(|count| self.add_changed(count));
        results.into_iter().try_for_each(|result| result.map(drop))
    }
}

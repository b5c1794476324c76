//! A change to many keys, each of which must pass a filter at the moment of its change.

use std::time::Duration;

use crate::model::{Bytes, Reply, Request, Result};

/// How often a key is checked again when another client writes to it before it is changed.
pub(super) const ATTEMPTS: usize = 3;

#[derive(Clone, Copy)]
pub enum Change {
    Delete,
    Expire(Duration),
}

impl Change {
    pub fn request(self, key: Bytes) -> Request {
        match self {
            Self::Delete => Request::Unlink(vec![key]),
            Self::Expire(ttl) => Request::Expire { key, ttl, conditions: Vec::new() },
        }
    }
}

/// It has connections of its own.
pub trait Bulk {
    /// Changes those of the keys that pass the filter. The tally is true after an error too.
    fn apply(&mut self, keys: Vec<Bytes>, tally: &mut Tally) -> Result<()>;
}

#[derive(Default)]
pub struct Tally {
    pub changed: u64,
    /// Left alone, since the filter needs an idle time that is not known.
    pub unknown_idle: u64,
    /// Left alone, since they were written to during every attempt.
    pub kept_changing: u64,
}

impl Tally {
    pub(super) fn add_changed(&mut self, count: &Reply) {
        self.changed += count.as_int().map_or(0, i64::unsigned_abs);
    }

    /// Adds up the replies to changes, and returns the first error among them.
    pub fn add_results(&mut self, results: Vec<Result<Reply>>) -> Result<()> {
        results.iter().flatten().for_each(|count| self.add_changed(count));
        results.into_iter().try_for_each(|result| result.map(drop))
    }
}

/// Takes keys without their prefix.
pub(super) struct Prefixed {
    pub prefix: Bytes,
    pub bulk: Box<dyn Bulk>,
}

impl Bulk for Prefixed {
    fn apply(&mut self, mut keys: Vec<Bytes>, tally: &mut Tally) -> Result<()> {
        keys.iter_mut().for_each(|key| drop(key.splice(..0, self.prefix.iter().copied())));
        self.bulk.apply(keys, tally)
    }
}

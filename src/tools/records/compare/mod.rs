//! Compares the keys of two sides in bounded memory, for `diff` and for a `transfer` that reconciles.

mod comparison;
mod fingerprint;

use std::hash::RandomState;
use std::time::Duration;

use itertools::Itertools;

pub use comparison::{Comparison, Difference, Finding, Verdict, Version};
use fingerprint::Collector;
pub use fingerprint::KeyId;

use super::lookup::Lookup;
use super::source::Source;
use crate::backend::records::Batch;
use crate::model::Result;
use crate::model::record::Timestamp;

/// The position of the target in each pair of sides.
pub const HERE: usize = 0;

#[derive(Clone)]
pub struct Rules {
    /// How far apart two expiries may be.
    pub tolerance: Duration,
    /// The time at which keys count as expired, if it is not the present.
    pub as_of: Option<Timestamp>,
    /// Digests are comparable only under the same rules.
    hasher: RandomState,
}

/// What has been read of both sides so far.
pub struct Sides {
    rules: Rules,
    collectors: [Collector; 2],
}

impl Rules {
    pub fn new(tolerance: Duration) -> Self {
        Self { tolerance, as_of: None, hasher: RandomState::new() }
    }

    pub fn now(&self) -> Timestamp {
        self.as_of.unwrap_or_else(Timestamp::now)
    }
}

impl Sides {
    pub fn new(rules: &Rules) -> Self {
        let collectors = [(); 2].map(|()| Collector::new(rules.hasher.clone()));
        Self { rules: rules.clone(), collectors }
    }

    /// Takes from both sources in turn, so that they are seen at about the same time. It fails
    /// unless both are read to their ends.
    pub fn read(
        &mut self,
        sources: &mut [Source; 2],
        mut inspect: impl FnMut(usize, &mut Batch) -> Result<()>,
    ) -> Result<()> {
        let mut has_more = true;
        while std::mem::take(&mut has_more) {
            for (side, source) in sources.iter_mut().enumerate() {
                if let Some(mut batch) = source.next_batch()? {
                    inspect(side, &mut batch)?;
                    self.add(side, batch)?;
                    has_more = true;
                }
            }
        }
        Ok(())
    }

    /// Reads these keys from both sides.
    pub fn read_named(
        &mut self,
        lookups: &mut [Lookup; 2],
        keys: Vec<KeyId>,
        mut inspect: impl FnMut(&Batch),
    ) -> Result<()> {
        for (database, names) in by_database(keys) {
            for (side, lookup) in lookups.iter_mut().enumerate() {
                lookup.read(database, names.clone(), |batch| {
                    inspect(&batch);
                    self.add(side, batch)
                })?;
            }
        }
        Ok(())
    }

    fn add(&mut self, side: usize, batch: Batch) -> Result<()> {
        self.collectors[side].add(batch, self.rules.now())
    }

    pub fn compare(self) -> Result<Comparison> {
        let [here, there] = self.collectors.map(Collector::finish);
        Ok(Comparison {
            sides: [here?, there?],
            now: self.rules.now(),
            tolerance: self.rules.tolerance,
        })
    }
}

/// The names of each run of keys that are in the same database.
pub fn by_database(keys: impl IntoIterator<Item = KeyId>) -> Vec<(Option<u32>, Vec<Vec<u8>>)> {
    let runs = keys.into_iter().chunk_by(|key| key.database);
    runs.into_iter().map(|(database, run)| (database, run.map(|key| key.name).collect())).collect()
}

//! The keys whose latest change could not be copied. A later try may still succeed.

use std::collections::HashMap;

use crate::model::Bytes;
use crate::model::record::LeftOut;
use crate::tools::records::compare::KeyId;

const MOST_REMEMBERED: usize = 10_000;

#[derive(Default)]
pub struct LeftOutKeys {
    /// Each key that has been reported, and whether its latest try failed.
    remembered: HashMap<KeyId, bool>,
    /// The failures of other keys, since the last full comparison began.
    forgotten: u64,
}

impl LeftOutKeys {
    /// Returns those that have not been reported yet.
    pub fn add(&mut self, database: Option<u32>, mut keys: Vec<LeftOut>) -> Vec<LeftOut> {
        keys.retain(|left_out| {
            let key = KeyId { database, name: left_out.key.clone() };
            if self.remembered.len() < MOST_REMEMBERED || self.remembered.contains_key(&key) {
                return self.remembered.insert(key, true).is_none();
            }
            self.forgotten += 1;
            true
        });
        keys
    }

    /// These keys are about to be tried again.
    pub fn clear(&mut self, database: Option<u32>, names: &[Bytes]) {
        if !self.remembered.is_empty() {
            for name in names {
                let key = KeyId { database, name: name.clone() };
                self.remembered.entry(key).and_modify(|has_failed| *has_failed = false);
            }
        }
    }

    /// Every key that differs is about to be tried again.
    pub fn clear_all(&mut self) {
        self.remembered.values_mut().for_each(|has_failed| *has_failed = false);
        self.forgotten = 0;
    }

    /// `None` if there are too many to name.
    pub fn keys(&self) -> Option<Vec<KeyId>> {
        (self.forgotten == 0).then(|| self.failed().cloned().collect())
    }

    pub fn count(&self) -> u64 {
        self.failed().count() as u64 + self.forgotten
    }

    fn failed(&self) -> impl Iterator<Item = &KeyId> {
        self.remembered.iter().filter_map(|(key, has_failed)| has_failed.then_some(key))
    }
}

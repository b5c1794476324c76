//! A list of distinct keys. The names are in a temporary file, and only their hashes in memory.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::{Bytes, Result};
use crate::tools::key_set::KeySet;
use crate::tools::records::spill::{Run, Spill};

const READ_BUFFER: usize = 8 << 10;

pub struct KeyListBuilder {
    names: Spill,
    keys: KeySet,
    count: u64,
}

impl KeyListBuilder {
    pub fn new() -> Result<Self> {
        Ok(Self { names: Spill::new()?, keys: KeySet::new(), count: 0 })
    }

    pub fn push(&mut self, key: &[u8]) -> Result<()> {
        if self.keys.insert(key) {
            self.count += 1;
            self.names.push(key)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<KeyList> {
        Ok(KeyList { names: self.names.end_run()?, keys: Mutex::new(self.keys), count: self.count })
    }
}

pub struct KeyList {
    names: Run,
    /// A key is marked once it has been found.
    keys: Mutex<KeySet>,
    pub count: u64,
}

impl KeyList {
    /// Returns whether the key is on the list.
    pub fn mark_found(&self, key: &[u8]) -> bool {
        self.keys().mark(key)
    }

    /// The keys in order, `size` at a time.
    pub fn batches(&self, size: usize) -> impl Iterator<Item = Result<Vec<Bytes>>> + Send + use<> {
        let mut names = self.names().peekable();
        std::iter::from_fn(move || {
            names.peek().is_some().then(|| names.by_ref().take(size).collect())
        })
    }

    pub fn missing(&self) -> impl Iterator<Item = Result<Bytes>> {
        self.names().filter(|key| !key.as_ref().is_ok_and(|key| self.keys().is_marked(key)))
    }

    fn names(&self) -> impl Iterator<Item = Result<Bytes>> + Send + use<> {
        self.names.clone().entries(READ_BUFFER)
    }

    fn keys(&self) -> MutexGuard<'_, KeySet> {
        self.keys.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

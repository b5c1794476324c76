//! Reads keys by name as records, with no scan, and finds the names of those that change.

use super::{Batcher, ChangeFeed, Listeners};
use crate::backend::guard::strip_key;
use crate::model::{Bytes, Error, Result};
use crate::syntax::Glob;

/// What a store implements. It connects on first use, and afresh after an error.
pub trait ReadKeys: Send {
    /// Gives `out` each key's records, or lists the key there as left out. Returns the keys that do
    /// not exist.
    fn read(&mut self, keys: Vec<Bytes>, out: &mut Batcher) -> Result<Vec<Bytes>>;

    /// Starts to watch for the keys that need reading again. An error of the kind `Server` means
    /// that the store has no feed for this user.
    fn listen(&mut self) -> Result<Listeners> {
        Err(Error::server("it does not report changes"))
    }
}

/// Reads any number of batches on the same connections. Keys go in and come out without the prefix.
pub struct KeyReader {
    pub(in crate::backend) store: Box<dyn ReadKeys>,
    pub(in crate::backend) prefix: Bytes,
}

impl KeyReader {
    /// Names the matching keys that change from now on. It has connections of its own.
    pub fn changes(&mut self, pattern: &Glob) -> Result<ChangeFeed> {
        ChangeFeed::start(self.store.listen()?, self.prefix.clone(), pattern.clone())
    }

    /// Delivers each key that exists through `out`, in any order, and returns the others.
    pub fn read(&mut self, mut keys: Vec<Bytes>, out: &mut Batcher) -> Result<Vec<Bytes>> {
        out.prefix.clone_from(&self.prefix);
        for key in &mut keys {
            key.splice(..0, self.prefix.iter().copied());
        }
        let mut absent = self.store.read(keys, out)?;
        absent.retain_mut(|key| strip_key(key, &self.prefix));
        out.flush().map(|()| absent)
    }
}

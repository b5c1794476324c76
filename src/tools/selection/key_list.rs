//! A list of distinct keys. The names are in a temporary file, and only their hashes in memory.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::model::{Bytes, Error, Result};
use crate::tools::key_set::KeySet;

pub struct KeyListBuilder {
    names: BufWriter<File>,
    keys: KeySet,
    count: u64,
}

impl KeyListBuilder {
    pub fn new() -> Result<Self> {
        let names = BufWriter::new(tempfile::tempfile().map_err(failed)?);
        Ok(Self { names, keys: KeySet::new(), count: 0 })
    }

    pub fn push(&mut self, key: &[u8]) -> Result<()> {
        if self.keys.insert(key) {
            self.count += 1;
            self.names.write_all(&key.len().to_ne_bytes()).map_err(failed)?;
            self.names.write_all(key).map_err(failed)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<KeyList> {
        let names = self.names.into_inner().map_err(|error| failed(error.into_error()))?;
        Ok(KeyList { names: Arc::new(names), keys: Mutex::new(self.keys), count: self.count })
    }
}

pub struct KeyList {
    /// Each key follows its length.
    names: Arc<File>,
    /// A key is marked once it has been found.
    keys: Mutex<KeySet>,
    count: u64,
}

impl KeyList {
    pub fn count(&self) -> u64 {
        self.count
    }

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
        let mut input = BufReader::new(Position { file: self.names.clone(), offset: 0 });
        let mut next = move || {
            let mut length = [0; size_of::<usize>()];
            input.read_exact(&mut length)?;
            let mut key = vec![0; usize::from_ne_bytes(length)];
            input.read_exact(&mut key).map(|()| key)
        };
        (0..self.count).map(move |_| next().map_err(failed))
    }

    fn keys(&self) -> MutexGuard<'_, KeySet> {
        self.keys.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A reader with an offset of its own, since both sides of a comparison read the list at once.
struct Position {
    file: Arc<File>,
    offset: u64,
}

impl Read for Position {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file.read_at(buffer, self.offset).inspect(|count| self.offset += *count as u64)
    }
}

fn failed(error: io::Error) -> Error {
    Error::local("keep the list of keys in a temporary file", &error)
}

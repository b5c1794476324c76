//! A set of keys that holds only their hashes, in 10 to 20 bytes for each.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use hashbrown::hash_table::{Entry, HashTable};

use crate::model::KeyInfo;

const TABLES: usize = 1 << 11;
/// The bit of an entry that is not part of the hash.
const MARK: u64 = 1;

/// Stores 74 bits of hash for each key: 11 choose a table, which holds the other 63. With 100 million
/// keys, one set in four million has a collision. Small tables grow without a long pause or much
/// spare memory.
pub struct KeySet {
    hashers: [RandomState; 2],
    tables: Vec<HashTable<u64>>,
}

#[derive(Clone, Copy)]
struct Hash {
    table: usize,
    entry: u64,
}

impl Hash {
    fn is(self) -> impl Fn(&u64) -> bool {
        move |entry| entry & !MARK == self.entry
    }
}

/// Where an entry goes in its table, marked or not.
fn position(entry: &u64) -> u64 {
    (entry & !MARK) | (entry >> 32 & MARK)
}

impl KeySet {
    pub fn new() -> Self {
        Self { hashers: Default::default(), tables: vec![HashTable::new(); TABLES] }
    }

    /// Returns whether the key is new.
    pub fn insert(&mut self, key: &[u8]) -> bool {
        self.insert_hash(self.hash(key))
    }

    /// Inserts the keys of a page, and keeps those that are new.
    pub fn keep_new(&mut self, page: &mut Vec<KeyInfo>) {
        // Hashing all keys first lets the CPU overlap the cache misses of the lookups.
        let hashes: Vec<_> = page.iter().map(|info| self.hash(&info.key)).collect();
        let mut hashes = hashes.into_iter();
        page.retain(|_| hashes.next().is_some_and(|hash| self.insert_hash(hash)));
    }

    /// Returns whether the key is in the set.
    pub fn mark(&mut self, key: &[u8]) -> bool {
        let hash = self.hash(key);
        let entry = self.tables[hash.table].find_mut(position(&hash.entry), hash.is());
        entry.map(|entry| *entry |= MARK).is_some()
    }

    pub fn is_marked(&self, key: &[u8]) -> bool {
        let hash = self.hash(key);
        let entry = self.tables[hash.table].find(position(&hash.entry), hash.is());
        entry.is_some_and(|entry| entry & MARK != 0)
    }

    fn hash(&self, key: &[u8]) -> Hash {
        let [table, entry] = self.hashers.each_ref().map(|hasher| hasher.hash_one(key));
        Hash { table: table as usize % TABLES, entry: entry & !MARK }
    }

    fn insert_hash(&mut self, hash: Hash) -> bool {
        let entry = self.tables[hash.table].entry(position(&hash.entry), hash.is(), position);
        let is_new = matches!(entry, Entry::Vacant(_));
        entry.or_insert(hash.entry);
        is_new
    }
}

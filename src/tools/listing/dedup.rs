//! Drops the keys that a scan has already returned.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use hashbrown::hash_table::{Entry, HashTable};

use crate::model::KeyInfo;

/// Stores 74 bits of hash for each key: 10 choose a table, which holds the other 64. With 100 million
/// keys, one listing in four million has a collision. Small tables grow without a long pause or
/// much spare memory.
pub struct Dedup {
    hashers: [RandomState; 2],
    tables: Vec<HashTable<u64>>,
}

impl Dedup {
    pub fn new() -> Self {
        Self { hashers: Default::default(), tables: vec![HashTable::new(); 1 << 10] }
    }

    pub fn keep_new(&mut self, page: &mut Vec<KeyInfo>) {
        // Hashing all keys first lets the CPU overlap the cache misses of the lookups.
        let hashes = page
            .iter()
            .map(|info| self.hashers.each_ref().map(|hasher| hasher.hash_one(&info.key)));
        let mut hashes = hashes.collect::<Vec<_>>().into_iter();
        let count = self.tables.len();
        page.retain(|_| {
            hashes.next().is_some_and(|[choice, hash]| {
                let entry = self.tables[choice as usize % count].entry(
                    hash,
                    |kept| *kept == hash,
                    |kept| *kept,
                );
                let is_new = matches!(entry, Entry::Vacant(_));
                entry.or_insert(hash);
                is_new
            })
        });
    }
}

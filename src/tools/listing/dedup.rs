//! Drops the keys that a scan has already come to.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use hashbrown::hash_table::{Entry, HashTable};

use crate::model::KeyInfo;

/// The keys so far, each as 74 bits of hash: 10 pick a table, which holds the other 64. Among a
/// hundred million keys, two share them once in four million listings. Small tables grow with no
/// long pause, and in little spare memory.
pub struct Dedup {
    hashers: [RandomState; 2],
    tables: Vec<HashTable<u64>>,
}

impl Dedup {
    pub fn new() -> Self {
        Self { hashers: Default::default(), tables: vec![HashTable::new(); 1 << 10] }
    }

    pub fn keep_new(&mut self, page: &mut Vec<KeyInfo>) {
        // Hashing comes first, so that the lookups can wait for memory side by side.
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

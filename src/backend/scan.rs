//! What a scan asks for, and what it gives.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use foldhash::fast::RandomState;

use crate::model::{Bytes, KeyInfo, KeyType, Result};
use crate::rdb::Software;
use crate::syntax::Glob;

/// An error is the last page: the listing is then incomplete. Dropping it ends the scan.
pub type Pages = Box<dyn Iterator<Item = Result<Vec<KeyInfo>>> + Send>;

/// Pages of the names in a collection. Nothing may be read after an error.
pub type Names = Box<dyn Iterator<Item = Result<Vec<Bytes>>>>;

#[derive(Clone, Debug, Default)]
pub struct Scan {
    pub pattern: Glob,
    pub key_type: Option<KeyType>,
    pub details: Details,
    /// The server that the keys of an archive are sized for.
    pub sized_for: Option<Software>,
    /// For a sample: the scan may end once about this many keys have matched the pattern.
    pub sample_size: Option<u64>,
    /// The scan adds the hits that its own questions put in the servers' statistics.
    pub hits: Arc<AtomicU64>,
    /// Once this is set, a scan that adds hits ends with the pages that it has asked for.
    pub is_ending: Arc<AtomicBool>,
}

impl Scan {
    pub fn of(pattern: &Glob, details: Details) -> Self {
        Self { pattern: pattern.clone(), details, ..Self::default() }
    }
}

/// The fields of `KeyInfo` to fill in. One that the server denies stays `None`. memcached gives
/// them all for free.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Details {
    pub key_type: bool,
    pub ttl: bool,
    pub bytes: bool,
    pub idle: bool,
}

/// Drops the repeats of a scan in bounded memory. Redis repeats keys when its table shrinks,
/// and then only those of the bucket under the cursor, which it returned last.
#[derive(Default)]
pub(super) struct RecentKeys {
    hasher: foldhash::quality::RandomState,
    newer: HashSet<u64, RandomState>,
    older: HashSet<u64, RandomState>,
}

impl RecentKeys {
    const GENERATION: usize = 14_000;

    pub fn is_new(&mut self, key: &[u8]) -> bool {
        if self.newer.len() == Self::GENERATION {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        let hash = self.hasher.hash_one(key);
        !self.older.contains(&hash) && self.newer.insert(hash)
    }
}

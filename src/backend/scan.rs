//! Lists the keys of every node at once, as pages that arrive while the last one is handled.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::mpsc;
use std::thread;

use foldhash::fast::RandomState;

use super::{Backend, node};
use crate::model::{Error, KeyInfo, KeyType, Result};
use crate::syntax::Glob;

/// An error is the last page: the listing is then incomplete.
pub type Pages = Box<dyn Iterator<Item = Result<Vec<KeyInfo>>> + Send>;

#[derive(Clone, Debug, Default)]
pub struct Scan {
    pub pattern: Glob,
    pub key_type: Option<KeyType>,
    pub details: Details,
}

/// The fields of `KeyInfo` to fill in. memcached gives them all for free.
#[derive(Clone, Copy, Debug, Default)]
pub struct Details {
    pub key_type: bool,
    pub ttl: bool,
    pub bytes: bool,
    pub idle: bool,
}

/// The matching keys within the backend's prefix, with the prefix taken off. It uses connections
/// of its own, so the backend stays free for other requests. A page may be empty. A pool lists a
/// key once for each node that has a copy.
pub fn scan(backend: &mut dyn Backend, query: &Scan) -> Result<Pages> {
    let prefix = backend.target().prefix.clone();
    let query = Scan { pattern: query.pattern.behind(&prefix), ..query.clone() };
    let (sender, receiver) = mpsc::sync_channel(2);
    for address in backend.primaries()? {
        let (node, query, sender) =
            (node::open(backend.target().at(address)), query.clone(), sender.clone());
        let work = move || {
            let mut pages =
                node.scan(query).unwrap_or_else(|error| Box::new([Err(error)].into_iter()));
            let _ = pages.try_for_each(|page| {
                let failed = page.is_err();
                sender.send(page).ok().filter(|()| !failed)
            });
        };
        thread::Builder::new()
            .spawn(work)
            .map_err(|error| Error::local("start a thread", &error))?;
    }
    Ok(Box::new(receiver.into_iter().map(move |page: Result<Vec<KeyInfo>>| {
        let mut page = page?;
        if !prefix.is_empty() {
            page.retain_mut(|info| {
                info.key.starts_with(&prefix) && info.key.drain(..prefix.len()).count() > 0
            });
        }
        Ok(page)
    })))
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

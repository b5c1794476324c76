//! The scan that finds the keys a tool works on.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::filters::Filters;
use super::unknown_idle::UnknownIdle;
use crate::backend::{Client, Details, Filter, Pages, Scan, Verdict};
use crate::model::{Error, ErrorKind, KeyInfo, Request, Result};
use crate::syntax::{Glob, format_keys};
use crate::tools::key_set::KeySet;
use crate::tools::selection::{KeyList, KeySelection};
use crate::tools::{Pace, Progress};

/// More than a page, so that only a rate splits one.
const BATCH: usize = 20_000;
/// How many keys of a list are looked up in one round trip.
const LOOKUPS: usize = 1000;

/// The keys that pass the filters, in batches that keep to the rate. A batch may be empty.
pub struct KeyScan {
    pages: Pages,
    page: std::vec::IntoIter<KeyInfo>,
    list: Option<Arc<KeyList>>,
    filter: Filter,
    hits: Arc<AtomicU64>,
    is_ending: Arc<AtomicBool>,
    dedup: Option<KeySet>,
    pace: Pace,
    pub progress: Progress,
    /// After `progress`, so that the bar is gone when it warns.
    pub unknown_idle: UnknownIdle,
}

impl KeyScan {
    pub fn selected(
        client: &mut Client,
        label: &'static str,
        keys: &KeySelection,
        filters: &Filters,
    ) -> Result<Self> {
        let query = Scan::of(&keys.pattern, Details::default());
        Self::new(client, label, query, keys.list.as_ref(), filters)
    }

    /// Adds to the query what the filters need. A list of keys needs no scan, unless details are wanted.
    pub fn new(
        client: &mut Client,
        label: &'static str,
        mut query: Scan,
        list: Option<&Arc<KeyList>>,
        filters: &Filters,
    ) -> Result<Self> {
        let filter = filters.filter.clone();
        let (needed, details) = (filter.details(), &mut query.details);
        // A scan for one type knows the type of its keys, but would not find listed keys of another.
        query.key_type = filter.key_type.clone().filter(|_| list.is_none());
        details.key_type |= needed.key_type && query.key_type.is_none();
        (details.ttl, details.bytes, details.idle) =
            (details.ttl | needed.ttl, details.bytes | needed.bytes, details.idle | needed.idle);
        let (pages, total) = match list {
            Some(list) if query.details == Details::default() => {
                (existing(client.reopen(), list), Some(list.count))
            }
            _ => {
                let pages = client.scan(&query)?;
                let is_wanted = list.is_none() && io::stderr().is_terminal();
                (pages, is_wanted.then(|| known_count(client, &query.pattern, filters)).flatten())
            }
        };
        Ok(Self {
            pages,
            page: Vec::new().into_iter(),
            list: list.cloned(),
            filter,
            unknown_idle: UnknownIdle::default(),
            hits: query.hits,
            is_ending: query.is_ending,
            dedup: client.scan_may_repeat().then(KeySet::new),
            pace: Pace::new(filters.rate),
            progress: Progress::new(label, total),
        })
    }

    /// Ignores `--rate`.
    pub fn unpaced(mut self) -> Self {
        self.pace = Pace::new(None);
        self
    }

    /// Keeps no record of the keys so far, to save memory. Each copy in a pool is then returned.
    pub fn with_copies(mut self) -> Self {
        self.dedup = None;
        self
    }

    pub fn next_batch(&mut self) -> Result<Option<Vec<KeyInfo>>> {
        if self.page.as_slice().is_empty() {
            let Some(mut page) = self.pages.next().transpose()? else { return Ok(None) };
            if let Some(list) = &self.list {
                page.retain(|info| list.mark_found(&info.key));
            }
            self.apply_filter(&mut page)?;
            if let Some(dedup) = &mut self.dedup {
                dedup.keep_new(&mut page);
            }
            self.page = page.into_iter();
        }
        let batch: Vec<_> = self.page.by_ref().take(self.pace.batch(BATCH)).collect();
        self.pace.admit(batch.len())?;
        self.progress.advance(batch.len() as u64);
        Ok(Some(batch))
    }

    fn apply_filter(&mut self, page: &mut Vec<KeyInfo>) -> Result<()> {
        let mut judged = Ok(());
        page.retain_mut(|info| {
            let verdict = self.filter.judge(info).unwrap_or_else(|error| {
                if judged.is_ok() {
                    judged = Err(error);
                }
                Verdict::Fails
            });
            let doubt = self.filter.doubt(info);
            if doubt.is_some() {
                info.idle = None;
            }
            if verdict == Verdict::UnknownIdle {
                self.unknown_idle.add(1, doubt);
            }
            verdict == Verdict::Passes
        });
        judged
    }

    /// Returns the hits that the scan has added to the servers' statistics, with those of the
    /// pages that it has read ahead.
    pub fn end(self) -> u64 {
        self.is_ending.store(true, Ordering::Relaxed);
        if self.hits.load(Ordering::Relaxed) > 0 {
            self.pages.for_each(drop);
        }
        self.hits.load(Ordering::Relaxed)
    }

    /// Hands over the keys as they come, up to the limit, and returns their number.
    pub fn each_batch(
        &mut self,
        limit: Option<usize>,
        mut take: impl FnMut(Vec<KeyInfo>, &mut Progress) -> Result<()>,
    ) -> Result<u64> {
        let (limit, mut taken) = (limit.unwrap_or(usize::MAX), 0);
        while taken < limit
            && let Some(mut batch) = self.next_batch().map_err(|error| self.stopped(error))?
        {
            batch.truncate(limit - taken);
            taken += batch.len();
            take(batch, &mut self.progress)?;
        }
        Ok(taken as u64)
    }

    pub fn count(&mut self, limit: Option<usize>) -> Result<u64> {
        self.each_batch(limit, |_, _| Ok(()))
    }

    /// Adds to `error` how far the scan got.
    pub fn stopped(&self, error: Error) -> Error {
        match self.progress.done() {
            0 if error.kind() != ErrorKind::Interrupted => error,
            done => so_far(error, &format!("finding {}", format_keys(done))),
        }
    }
}

/// The keys of the list that exist.
fn existing(mut client: Client, list: &KeyList) -> Pages {
    Box::new(list.batches(LOOKUPS).map(move |keys| {
        let keys = keys?;
        let replies = client.call_all(keys.iter().map(|key| Request::Exists(vec![key.clone()])));
        let mut page = Vec::new();
        for (key, reply) in keys.into_iter().zip(replies) {
            // A key that no request can name is kept, so that the tool lists it as left out.
            let is_unnamed = reply.as_ref().is_err_and(|error| error.kind() == ErrorKind::Usage);
            if is_unnamed || reply?.as_int() != Some(0) {
                page.push(KeyInfo { key, ..KeyInfo::default() });
            }
        }
        Ok(page)
    }))
}

/// How many keys a scan would find, where the servers can say without one.
fn known_count(client: &mut Client, pattern: &Glob, filters: &Filters) -> Option<u64> {
    let takes_all = pattern.matches_everything()
        && filters.filter.takes_all()
        && client.target().prefix.is_empty();
    takes_all.then(|| client.count_items()).flatten()
}

/// As `known_count`, and otherwise by a scan. Each copy in a pool counts.
pub fn count_keys(client: &mut Client, pattern: &Glob, filters: &Filters) -> Result<u64> {
    if let Some(count) = known_count(client, pattern, filters) {
        return Ok(count);
    }
    let query = Scan::of(pattern, Details::default());
    KeyScan::new(client, "Counting", query, None, filters)?.unpaced().with_copies().count(None)
}

/// `work` reads like "deleting 5 keys".
pub fn so_far(error: Error, work: &str) -> Error {
    match error.kind() {
        ErrorKind::Interrupted => error.reworded(|_| format!("interrupted after {work}")),
        _ => error.reworded(|why| format!("{why}; stopped after {work}, so this is incomplete")),
    }
}

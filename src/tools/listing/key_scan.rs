//! The scan that finds the keys a tool works on.

use std::io::{self, IsTerminal};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::dedup::Dedup;
use super::filters::Filters;
use super::unknown_idle::UnknownIdle;
use crate::backend::{Client, Details, Filter, Pages, Scan, Verdict};
use crate::model::{Error, ErrorKind, KeyInfo, Result};
use crate::syntax::{Glob, format_keys};
use crate::tools::{Pace, Progress};

/// More than a page, so that only a rate splits one.
const BATCH: usize = 20_000;

/// The keys that pass the filters, in batches that keep to the rate. A batch may be empty.
pub struct KeyScan {
    pages: Pages,
    page: std::vec::IntoIter<KeyInfo>,
    filter: Filter,

    hits: Arc<AtomicU64>,
    dedup: Option<Dedup>,
    pace: Pace,
    pub progress: Progress,
    /// After `progress`, so that the bar is gone when it warns.
    pub unknown_idle: UnknownIdle,
}

impl KeyScan {
    pub fn start(
        client: &mut Client,
        label: &'static str,
        pattern: &Glob,
        filters: &Filters,
        mut details: Details,
    ) -> Result<Self> {
        let filter = filters.filter();
        // A scan for one type knows the type of its keys.
        let needed = filter.details();
        (details.ttl, details.bytes, details.idle) =
            (details.ttl | needed.ttl, details.bytes | needed.bytes, details.idle | needed.idle);
        let query = Scan {
            pattern: pattern.clone(),
            key_type: filter.key_type.clone(),
            details,
            ..Scan::default()
        };
        let pages = client.scan(&query)?;
        let total = io::stderr().is_terminal().then(|| known_count(client, pattern, filters));
        Ok(Self {
            pages,
            page: Vec::new().into_iter(),
            filter,
            unknown_idle: UnknownIdle::default(),
            hits: query.hits,
            dedup: client.scan_may_repeat().then(Dedup::new),
            pace: Pace::new(filters.rate),
            progress: Progress::new(label, total.flatten()),
        })
    }

    /// A scan that is only for `count`, and so keeps to no rate.
    pub fn counting(client: &mut Client, pattern: &Glob, filters: &Filters) -> Result<Self> {
        let mut scan = Self::start(client, "Counting", pattern, filters, Details::default())?;
        scan.pace = Pace::new(None);
        Ok(scan)
    }

    /// Keeps no record of the keys so far, to save memory. Each copy in a pool is then returned.
    pub fn with_copies(mut self) -> Self {
        self.dedup = None;
        self
    }

    pub fn next_batch(&mut self) -> Result<Option<Vec<KeyInfo>>> {
        if self.page.as_slice().is_empty() {
            let Some(mut page) = self.pages.next().transpose()? else { return Ok(None) };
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

    /// The hits that the scan has added to the servers' statistics so far.
    pub fn hits(&self) -> u64 {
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

/// How many keys a scan would find, where the servers can say without one.
pub fn known_count(client: &mut Client, pattern: &Glob, filters: &Filters) -> Option<u64> {
    let takes_all = pattern.matches_everything()
        && filters.filter().takes_all()
        && client.target().prefix.is_empty();
    takes_all.then(|| client.count_items()).flatten()
}

/// `work` reads like "deleting 5 keys".
pub fn so_far(error: Error, work: &str) -> Error {
    match error.kind() {
        ErrorKind::Interrupted => error.reworded(|_| format!("interrupted after {work}")),
        _ => error.reworded(|why| format!("{why}; stopped after {work}, so this is incomplete")),
    }
}

//! The walk that finds the keys a tool works on.

use std::io::{self, IsTerminal};

use super::dedup::Dedup;
use super::filters::Filters;
use crate::backend::{Client, Details, Pages};
use crate::model::{Error, ErrorKind, KeyInfo, Result};
use crate::syntax::{Glob, format_keys};
use crate::tools::{Pace, Progress};

/// More than a page, so that only a rate splits one.
const BATCH: usize = 2000;

/// The keys that pass the filters, in batches that keep to the rate. A batch may be empty.
pub struct KeyScan {
    pages: Pages,
    page: std::vec::IntoIter<KeyInfo>,
    filters: Filters,
    seen: Option<Dedup>,
    pace: Pace,
    pub progress: Progress,
}

impl KeyScan {
    pub fn start(
        backend: &mut Client,
        label: &'static str,
        pattern: &Glob,
        filters: &Filters,
        details: Details,
    ) -> Result<Self> {
        let pages = backend.scan(&filters.scan(pattern, details))?;
        let total = io::stderr().is_terminal().then(|| known_count(backend, pattern, filters));
        Ok(Self {
            pages,
            page: Vec::new().into_iter(),
            filters: filters.clone(),
            seen: backend.scan_may_repeat().then(Dedup::new),
            pace: Pace::new(filters.rate),
            progress: Progress::new(label, total.flatten()),
        })
    }

    /// A walk that is only for `count`, and so keeps to no rate.
    pub fn counting(backend: &mut Client, pattern: &Glob, filters: &Filters) -> Result<Self> {
        let walk = Self::start(backend, "Counting", pattern, filters, Details::default())?;
        Ok(Self { pace: Pace::new(None), ..walk })
    }

    /// Spares the memory that grows with the number of keys. Each copy in a pool then comes up.
    pub fn with_copies(self) -> Self {
        Self { seen: None, ..self }
    }

    pub fn next_batch(&mut self) -> Result<Option<Vec<KeyInfo>>> {
        if self.page.as_slice().is_empty() {
            let Some(mut page) = self.pages.next().transpose()? else { return Ok(None) };
            self.filters.apply(&mut page)?;
            if let Some(seen) = &mut self.seen {
                seen.keep_new(&mut page);
            }
            self.page = page.into_iter();
        }
        let batch: Vec<_> = self.page.by_ref().take(self.pace.batch(BATCH)).collect();
        self.pace.admit(batch.len())?;
        self.progress.advance(batch.len() as u64);
        Ok(Some(batch))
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

    pub fn count(mut self, limit: Option<usize>) -> Result<u64> {
        self.each_batch(limit, |_, _| Ok(()))
    }

    /// Adds to `error` how far the walk got.
    pub fn stopped(&self, error: Error) -> Error {
        match self.progress.done() {
            0 if error.kind() != ErrorKind::Interrupted => error,
            done => so_far(error, &format!("finding {}", format_keys(done))),
        }
    }
}

/// How many keys a walk would find, where the servers can say without one.
pub fn known_count(backend: &mut Client, pattern: &Glob, filters: &Filters) -> Option<u64> {
    let takes_all =
        pattern.matches_everything() && !filters.narrow() && backend.target().prefix.is_empty();
    takes_all.then(|| backend.count_items()).flatten()
}

/// `work` reads like "deleting 5 keys".
pub fn so_far(error: Error, work: &str) -> Error {
    match error.kind() {
        ErrorKind::Interrupted => error.reworded(|_| format!("interrupted after {work}")),
        _ => error.reworded(|why| format!("{why}; stopped after {work}, so this is incomplete")),
    }
}

//! Copies the keys that the feed has named, and shows how many wait and for how long.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use super::mirror::Mirror;
use crate::backend::records::{ChangeFeed, Changes};
use crate::model::Result;
use crate::render::message;
use crate::syntax::{format_count, format_keys};

/// The least time that a comparison gets between two rounds of copying.
const SHORTEST_TURN: Duration = Duration::from_millis(50);
/// Where there is no terminal, the status is a line this often.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub struct Backlog {
    /// `None` for a source that has none.
    pub feed: Option<ChangeFeed>,
    /// Why a full comparison is needed.
    pub gap: Option<String>,
    /// The streams need a comparison.
    pub has_streams: bool,
    next_turn: Instant,
    logged_at: Instant,
}

impl Backlog {
    pub fn new(feed: Option<ChangeFeed>) -> Self {
        let now = Instant::now();
        Self { feed, gap: None, has_streams: false, next_turn: now, logged_at: now }
    }

    /// Copies the keys that have been named so far.
    pub fn copy(&mut self, mirror: &mut Mirror) -> Result<()> {
        self.round(mirror, ChangeFeed::take, Self::show)
    }

    /// As `copy`, once the feed has reported all that happened before the call.
    pub fn copy_all(&mut self, mirror: &mut Mirror) -> Result<()> {
        self.round(mirror, ChangeFeed::take_all, Self::show)
    }

    /// As `copy`, during a comparison, which keeps its progress bar and half of the time.
    pub fn copy_in_turn(&mut self, mirror: &mut Mirror) -> Result<()> {
        let start = Instant::now();
        if start >= self.next_turn {
            self.round(mirror, ChangeFeed::take, |_, _, _, _| {})?;
            self.next_turn = Instant::now() + start.elapsed().max(SHORTEST_TURN);
        }
        Ok(())
    }

    fn round(
        &mut self,
        mirror: &mut Mirror,
        take: fn(&ChangeFeed) -> Result<Changes>,
        show: fn(&mut Self, &mut Mirror, usize, Duration),
    ) -> Result<()> {
        let changes = self.feed.as_ref().map(take).transpose()?.unwrap_or_default();
        self.has_streams |= changes.streams;
        self.gap = self.gap.take().or(changes.gap);
        if mirror.add_databases(changes.databases) {
            self.gap.get_or_insert_with(|| "another database has keys now".into());
        }
        let mut keys = changes.keys.into_iter();
        loop {
            let lag = changes.since.map_or(Duration::ZERO, |since| since.elapsed());
            show(self, mirror, keys.len(), lag);
            let names: Vec<_> = keys.by_ref().take(mirror.chunk_size()).collect();
            if names.is_empty() {
                return Ok(());
            }
            // The feed does not say which database a key is in.
            for database in mirror.databases.clone() {
                mirror.copy(database, names.clone())?;
            }
        }
    }

    fn show(&mut self, mirror: &mut Mirror, taken: usize, lag: Duration) {
        let waiting = taken + self.feed.as_ref().map_or(0, ChangeFeed::backlog);
        let [copied, deleted] = mirror.counts().map(format_count);
        let backlog = match (&self.feed, &self.gap) {
            (Some(_), None) => {
                format!("backlog {}, lag {:.1} s", format_keys(waiting as u64), lag.as_secs_f64())
            }
            _ => "a comparison is due".into(),
        };
        let status = format!("{backlog}; {copied} copied, {deleted} deleted");
        if io::stderr().is_terminal() {
            mirror.tracker.progress.update(0, status);
        } else if self.logged_at.elapsed() > LOG_INTERVAL {
            message::note(&status);
            self.logged_at = Instant::now();
        }
    }
}

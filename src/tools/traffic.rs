//! The operations of other clients, narrowed to the keys that the user may and wants to see.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use crate::backend::{Client, Event, Operation, Watch};
use crate::commands;
use crate::model::{Bytes, Effect, Result};
use crate::syntax::{Glob, holds_secret};
use crate::target::{Address, Target};
use crate::tools::listing::filters::glob;

/// The longest that `next_batch` waits when there is no traffic.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct Traffic {
    watch: Watch,
    pub has_outcomes: bool,
    target: Target,
    pattern: Option<Glob>,
    end: Option<Instant>,
    /// How many entries the servers have left out of their logs.
    pub skipped: u64,
}

/// An operation whose keys have lost the prefix.
pub struct Sighting {
    pub operation: Operation,
    /// The position of its node among `Traffic::nodes`.
    pub node: usize,
    pub is_write: bool,
    key_positions: Vec<usize>,
}

impl Sighting {
    pub fn keys(&self) -> impl Iterator<Item = &Bytes> {
        self.key_positions.iter().map(|at| &self.operation.words[*at])
    }
}

impl Traffic {
    pub fn start(
        backend: &mut Client,
        pattern: Option<OsString>,
        duration: Option<Duration>,
    ) -> Result<Self> {
        Ok(Self {
            watch: backend.watch()?,
            has_outcomes: backend.capabilities().logs_outcomes,
            target: backend.target().clone(),
            pattern: pattern.map(|pattern| glob(Some(pattern))),
            end: duration.map(|duration| Instant::now() + duration),
            skipped: 0,
        })
    }

    pub fn nodes(&self) -> &[Address] {
        self.watch.addresses()
    }

    /// `None` once the time is up. A batch may be empty.
    pub fn next_batch(&mut self) -> Result<Option<Vec<Sighting>>> {
        let left =
            self.end.map_or(POLL_INTERVAL, |end| end.saturating_duration_since(Instant::now()));
        if left.is_zero() {
            return Ok(None);
        }
        let mut batch = Vec::new();
        for (node, event) in self.watch.read(left.min(POLL_INTERVAL))? {
            match event {
                Event::Skipped(count) => self.skipped = self.skipped.saturating_add(count),
                Event::Operation(operation) => batch.extend(self.sighting(node, operation)),
            }
        }
        Ok(Some(batch))
    }

    fn sighting(&self, node: usize, mut operation: Operation) -> Option<Sighting> {
        let (words, prefix) = (&mut operation.words, &self.target.prefix);
        let command = commands::find(words.first()?, words.get(1).map(Vec::as_slice));
        let (positions, effect) = match (operation.effect, command) {
            (None, Some(command)) => (command.info.keys.positions(words), command.info.effect),
            (logged, _) => (None, logged.unwrap_or(Effect::Write)),
        };
        // Nearly every command that has a key starts with it.
        let mut key_positions = positions.unwrap_or_else(|| vec![1]);
        key_positions.retain(|at| *at < words.len());
        if !prefix.is_empty() {
            let is_inside = |at: &usize| words[*at].starts_with(prefix);
            let is_ours = operation.database == self.target.database && !key_positions.is_empty();
            if !is_ours || !key_positions.iter().all(is_inside) {
                return None;
            }
            key_positions.iter().for_each(|at| drop(words[*at].drain(..prefix.len())));
        }
        if key_positions.is_empty() && holds_secret(words) {
            words.splice(1.., [b"***".to_vec()]);
        }
        let sighting =
            Sighting { operation, node, is_write: effect == Effect::Write, key_positions };
        (self.pattern.is_none() || sighting.keys().any(|key| self.wants(key))).then_some(sighting)
    }

    pub fn wants(&self, key: &[u8]) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.matches(key))
    }
}

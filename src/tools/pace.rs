//! Limits a long job to a rate.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use crate::model::Result;
use crate::net::interrupt;

/// Holds a job to `--rate` keys per second.
pub struct Pace {
    rate: Option<NonZeroU32>,
    /// When the next batch may start.
    due: Instant,
}

impl Pace {
    pub fn new(rate: Option<NonZeroU32>) -> Self {
        Self { rate, due: Instant::now() }
    }

    /// How many keys to take at a time, so that a low rate is not met in bursts.
    pub fn batch(&self, most: usize) -> usize {
        self.rate.map_or(most, |rate| (rate.get() as usize / 20).clamp(1, most))
    }

    /// Waits until `keys` more may go. It fails at Ctrl-C, so every batch is a place to stop.
    pub fn admit(&mut self, keys: usize) -> Result<()> {
        let Some(rate) = self.rate else { return interrupt::check() };
        let now = Instant::now();
        let start = self.due.max(now);
        self.due = start + Duration::from_secs(keys as u64) / rate.get();
        interrupt::sleep(start - now)
    }
}

//! When the next request may start, and when there are no more.

use std::time::{Duration, Instant};

use super::load::{Length, Load};

/// At a fixed rate, requests that were due before the end may still start this long after it.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

/// One thread's part of a run: of all its requests in order, every `stride`th.
pub struct Schedule {
    start: Instant,
    rate: Option<u32>,
    next: u64,
    stride: u64,
    total: Option<u64>,
    pub deadline: Option<Instant>,
}

impl Schedule {
    pub fn new(load: &Load, start: Instant, thread: usize, threads: usize) -> Self {
        let (total, deadline) = match (load.length, load.rate) {
            (Length::Requests(total), _) => (Some(total), None),
            (Length::Time(time), None) => (None, Some(start + time)),
            (Length::Time(time), Some(rate)) => {
                let total = time.as_nanos() * u128::from(rate) / 1_000_000_000;
                (Some(total.max(1) as u64), Some(start + time + GRACE_PERIOD))
            }
        };
        let (next, stride) = (thread as u64, threads as u64);
        Self { start, rate: load.rate, next, stride, total, deadline }
    }

    /// When the next request is due; `None` if there are no more.
    pub fn due(&self, now: Instant) -> Option<Instant> {
        let is_over = self.total.is_some_and(|total| self.next >= total)
            || self.deadline.is_some_and(|deadline| now >= deadline);
        (!is_over).then(|| {
            self.rate.map_or(now, |rate| self.start + Duration::from_secs(self.next + 1) / rate)
        })
    }

    /// Takes a request that is due, and gives the time from which its latency counts.
    pub fn take(&mut self, now: Instant) -> Option<Instant> {
        self.due(now).filter(|due| *due <= now).inspect(|_| self.next += self.stride)
    }

    /// The requests that the deadline cut off.
    pub fn unsent(&self, now: Instant) -> u64 {
        let total = self.total.filter(|_| self.deadline.is_some_and(|deadline| now >= deadline));
        total.map_or(0, |total| total.saturating_sub(self.next).div_ceil(self.stride))
    }
}

//! The progress of a run, with its current throughput.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::load::Length;
use crate::render::Progress;
use crate::syntax::format_count;

pub const REDRAW_EVERY: Duration = Duration::from_millis(250);
const STEPS: u64 = 1000;

/// What one thread has done so far. Each has a cache line to itself.
#[derive(Default)]
#[repr(align(128))]
pub struct Counters {
    requests: AtomicU64,
    errors: AtomicU64,
}

pub struct Meter {
    progress: Progress,
    length: Length,
    start: Instant,
    /// The time and the successes at the last drawing.
    last: (Instant, u64),
}

impl Counters {
    pub fn publish(&self, requests: u64, errors: u64) {
        self.requests.store(requests, Relaxed);
        self.errors.store(errors, Relaxed);
    }
}

impl Meter {
    pub fn new(label: String, length: Length, start: Instant) -> Self {
        Self { progress: Progress::new(label, Some(STEPS)), length, start, last: (start, 0) }
    }

    pub fn draw(&mut self, threads: &[Counters]) {
        let requests: u64 = threads.iter().map(|thread| thread.requests.load(Relaxed)).sum();
        let errors: u64 = threads.iter().map(|thread| thread.errors.load(Relaxed)).sum();
        let (now, successes) = (Instant::now(), requests.saturating_sub(errors));
        let (then, before) = std::mem::replace(&mut self.last, (now, successes));
        let rate = successes.saturating_sub(before) as f64 / (now - then).as_secs_f64();
        let share = match self.length {
            Length::Time(time) => (now - self.start).div_duration_f64(time),
            Length::Requests(total) => requests as f64 / total as f64,
        };
        let status = format!("{:>9}/s, {} errors", format_count(rate as u64), format_count(errors));
        self.progress.update((share * STEPS as f64) as u64, status);
    }
}

//! How a long job shows its progress and keeps to a rate.

use std::io::{self, IsTerminal};
use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::model::Result;
use crate::net::interrupt;

/// A job this short needs no bar.
const QUIET_START: Duration = Duration::from_millis(200);

/// Counts keys, and draws a bar if stderr is a terminal. The bar goes when this is dropped.
pub struct Progress {
    label: &'static str,
    total: Option<u64>,
    done: u64,
    /// `None` where no bar is wanted.
    started: Option<Instant>,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new(label: &'static str, total: Option<u64>) -> Self {
        Self {
            label,
            total,
            done: 0,
            started: io::stderr().is_terminal().then(Instant::now),
            bar: None,
        }
    }

    pub fn advance(&mut self, keys: u64) {
        self.done += keys;
        if self.bar.is_none() && self.started.is_some_and(|started| started.elapsed() > QUIET_START)
        {
            let template = match self.total {
                Some(_) => "{prefix} {wide_bar:.cyan} {human_pos}/{human_len}, {eta} left",
                None => "{spinner:.cyan} {prefix} {human_pos}",
            };
            let style = ProgressStyle::with_template(template)
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            let bar = self.total.map_or_else(ProgressBar::no_length, ProgressBar::new);
            self.bar = Some(
                bar.with_style(style).with_prefix(self.label).with_finish(ProgressFinish::AndClear),
            );
        }
        if let Some(bar) = &self.bar {
            // Keys may be added during the job.
            bar.set_position(self.done.min(self.total.unwrap_or(u64::MAX)));
        }
    }

    pub fn done(&self) -> u64 {
        self.done
    }

    /// For when the total was not known at the start.
    pub fn expect(&mut self, total: u64) {
        self.total = Some(total);
    }

    /// Takes the bar off the screen for good.
    pub fn hide(&mut self) {
        (self.started, self.bar) = (None, None);
    }

    /// Takes the bar off the screen while `print` writes there.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

/// Holds a job to `--rate` keys per second.
pub struct Pace {
    rate: Option<NonZeroU32>,
    /// When the keys admitted so far have had their time.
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

//! The progress bar of a long job, on stderr.

use std::borrow::Cow;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::capture::Capture;
use crate::syntax::format_count;

/// A job this short needs no bar.
const QUIET_START: Duration = Duration::from_millis(200);

/// Counts keys, and draws a bar if stderr is a terminal. The bar goes when this is dropped.
pub struct Progress {
    label: Cow<'static, str>,
    /// Shown in place of the count.
    status: Option<String>,
    total: Option<u64>,
    done: u64,
    /// `None` where no bar is wanted.
    started: Option<Instant>,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new(label: impl Into<Cow<'static, str>>, total: Option<u64>) -> Self {
        Self {
            label: label.into(),
            status: None,
            total,
            done: 0,
            started: io::stderr().is_terminal().then(Instant::now),
            bar: None,
        }
    }

    pub fn advance(&mut self, keys: u64) {
        self.done += keys;
        if let Some(capture) = Capture::current() {
            let count = || format_count(self.done);
            let text = format!("{} {}", self.label, self.status.clone().unwrap_or_else(count));
            return capture.change(|captured| captured.progress = Some(text));
        }
        if self.bar.is_none() && self.started.is_some_and(|started| started.elapsed() > QUIET_START)
        {
            let template = match self.total {
                None if self.status.is_some() => "{spinner:.cyan} {prefix} {wide_msg}",
                _ if self.status.is_some() => "{prefix} {wide_bar:.cyan} {msg}",
                Some(_) => "{prefix} {wide_bar:.cyan} {human_pos}/{human_len}, {eta} left",
                None => "{spinner:.cyan} {prefix} {human_pos}",
            };
            let style = ProgressStyle::with_template(template).expect("the templates are valid");
            let bar = self.total.map_or_else(ProgressBar::no_length, ProgressBar::new);
            let bar = bar.with_style(style).with_prefix(self.label.clone());
            self.bar = Some(bar.with_finish(ProgressFinish::AndClear));
        }
        if let Some(bar) = &self.bar {
            if let Some(status) = &self.status {
                bar.set_message(status.clone());
            }
            // Keys may be added during the job.
            bar.set_position(self.done.min(self.total.unwrap_or(u64::MAX)));
        }
    }

    /// Moves the bar to `done`, with a text of the caller's beside it.
    pub fn update(&mut self, done: u64, status: String) {
        (self.done, self.status) = (done, Some(status));
        self.advance(0);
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

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(capture) = Capture::current() {
            capture.change(|captured| captured.progress = None);
        }
    }
}

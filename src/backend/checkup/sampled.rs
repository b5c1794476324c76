//! Statistics from the start and the end of a sampling window.

use std::sync::Barrier;
use std::time::{Duration, Instant};

use super::Severity;

use crate::syntax::format_duration;

/// A healthy server can be fully busy for less than this.
pub const SHORTEST_LOAD: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Sampled<T> {
    /// `None` if there was no window.
    pub before: Option<T>,
    pub now: T,
    pub elapsed: Duration,
    read_at: Instant,
}

impl<T> Sampled<T> {
    /// A first sample, which has just been read.
    pub fn new(now: T) -> Self {
        Self { before: None, now, elapsed: Duration::ZERO, read_at: Instant::now() }
    }

    pub fn followed_by(self, now: T) -> Self {
        Self { before: Some(self.now), elapsed: self.read_at.elapsed(), ..Self::new(now) }
    }

    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> Sampled<U> {
        let (before, now) = (self.before.as_ref().map(&convert), convert(&self.now));
        Sampled { before, now, elapsed: self.elapsed, read_at: self.read_at }
    }

    /// How far a counter rose in the window, or since the server started if there was none.
    pub fn increase(&self, counter: impl Fn(&T) -> u64) -> u64 {
        counter(&self.now).saturating_sub(self.before.as_ref().map_or(0, counter))
    }

    /// As `increase`, but 0 if there was no window.
    pub fn recent(&self, counter: impl Fn(&T) -> u64) -> u64 {
        if self.before.is_some() { self.increase(counter) } else { 0 }
    }

    /// The period that `increase` covers, to end a sentence.
    pub fn period(&self) -> String {
        match self.before {
            Some(_) => format!("in {}", format_duration(self.elapsed)),
            None => "since the server started".into(),
        }
    }

    /// For a finding that rests on `increase`: what may be long over is only information.
    pub fn if_recent(&self, severity: Severity) -> Severity {
        if self.before.is_some() { severity } else { Severity::Info }
    }
}

/// The time between two samples, which starts at the same moment on all nodes.
pub struct Window {
    pub length: Duration,
    start: Barrier,
}

impl Window {
    pub fn new(length: Duration, nodes: usize) -> Self {
        Self { length, start: Barrier::new(nodes) }
    }

    /// Waits until every node has its first sample or has failed, and returns the window's end.
    /// Each node's thread must call it once.
    pub fn start(&self) -> Instant {
        self.start.wait();
        Instant::now() + self.length
    }
}

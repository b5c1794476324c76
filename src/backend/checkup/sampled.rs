//! Statistics from the start and the end of a sampling window.

use std::time::{Duration, Instant};

use super::Severity;
use crate::backend::on_each;
use crate::model::{ErrorKind, Reply, Result};
use crate::net::interrupt;
use crate::syntax::format_duration;

pub struct Sampled<T> {
    /// `None` if there was no window.
    pub before: Option<T>,
    pub now: T,
    pub elapsed: Duration,
}

impl<T> Sampled<T> {
    pub fn map<U>(&self, convert: impl Fn(&T) -> U) -> Sampled<U> {
        Sampled {
            before: self.before.as_ref().map(&convert),
            now: convert(&self.now),
            elapsed: self.elapsed,
        }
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

/// Reads every node, waits for `window`, and reads again those that answered. It fails only at
/// Ctrl-C.
pub fn sample<N: Send, T: Send>(
    nodes: &mut [N],
    window: Duration,
    read: impl Fn(&mut N) -> Result<T> + Sync,
) -> Result<Vec<Result<Sampled<T>>>> {
    let first = on_each(&mut *nodes, |node| Ok((read(node)?, Instant::now())));
    if !window.is_zero() && first.iter().any(Result::is_ok) {
        interrupt::sleep(window)?;
    }
    let samples = on_each(nodes.iter_mut().zip(first), |(node, first)| {
        let (first, read_at) = first?;
        let (before, now) =
            if window.is_zero() { (None, first) } else { (Some(first), read(node)?) };
        Ok(Sampled { before, now, elapsed: read_at.elapsed() })
    });
    interrupt::check().map(|()| samples)
}

/// The time of one round trip. An error reply also shows that the node is up.
pub fn round_trip(ping: impl FnOnce() -> Result<Reply>) -> Result<Duration> {
    let start = Instant::now();
    match ping() {
        Err(error) if error.kind() != ErrorKind::Server => Err(error),
        _ => Ok(start.elapsed()),
    }
}

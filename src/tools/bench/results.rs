//! What a run has counted and timed.

use std::time::Duration;

use hdrhistogram::Histogram;

use crate::model::Error;

#[derive(Clone, Copy, PartialEq)]
pub enum Outcome {
    NearHit,
    Hit,
    Miss,
    Written,
}

#[derive(Clone)]
pub struct Samples {
    /// Of the requests that succeeded, in nanoseconds.
    pub latencies: Histogram<u64>,
    pub errors: u64,
    reads: u64,
    hits: u64,
    near_hits: u64,
}

/// One number of clients on one cache.
#[derive(Default)]
pub struct Run {
    pub clients: u32,
    pub elapsed: Duration,
    pub reads: Samples,
    pub writes: Samples,
    /// Under `--rate`, the requests that came due and could not be sent in time.
    pub unsent: u64,
    /// The first error of the worst kind.
    pub error: Option<Error>,
    /// It ended early, as the cache had stopped answering.
    pub gave_up: bool,
}

impl Default for Samples {
    fn default() -> Self {
        let latencies = Histogram::new(3).expect("three significant digits are within the limit");
        Self { latencies, errors: 0, reads: 0, hits: 0, near_hits: 0 }
    }
}

impl Samples {
    pub fn record(&mut self, outcome: Outcome, latency: Duration) {
        // The histogram grows to fit any time of less than centuries.
        let _ = self.latencies.record(latency.as_nanos() as u64);
        self.reads += u64::from(outcome != Outcome::Written);
        self.hits += u64::from(matches!(outcome, Outcome::Hit | Outcome::NearHit));
        self.near_hits += u64::from(outcome == Outcome::NearHit);
    }

    pub fn samples(&self) -> u64 {
        self.latencies.len()
    }

    pub fn requests(&self) -> u64 {
        self.samples() + self.errors
    }

    pub fn hit_ratio(&self) -> Option<f64> {
        self.share_of_reads(self.hits)
    }

    pub fn near_hit_ratio(&self) -> Option<f64> {
        self.share_of_reads(self.near_hits)
    }

    /// `None` where nothing succeeded, as for `quantile`.
    pub fn mean(&self) -> Option<Duration> {
        (self.samples() > 0).then(|| Duration::from_nanos(self.latencies.mean() as u64))
    }

    pub fn quantile(&self, share: f64) -> Option<Duration> {
        (self.samples() > 0).then(|| Duration::from_nanos(self.latencies.value_at_quantile(share)))
    }

    fn share_of_reads(&self, count: u64) -> Option<f64> {
        (self.reads > 0).then(|| count as f64 / self.reads as f64)
    }

    fn add(&mut self, other: &Self) {
        self.latencies += &other.latencies;
        self.errors += other.errors;
        self.reads += other.reads;
        self.hits += other.hits;
        self.near_hits += other.near_hits;
    }
}

impl Run {
    pub fn total(&self) -> Samples {
        let mut total = self.reads.clone();
        total.add(&self.writes);
        total
    }

    /// Successes per second.
    pub fn rate_of(&self, samples: &Samples) -> f64 {
        samples.samples() as f64 / self.elapsed.as_secs_f64().max(1e-9)
    }

    pub fn errors(&self) -> u64 {
        self.reads.errors + self.writes.errors
    }

    pub fn throughput(&self) -> f64 {
        self.rate_of(&self.reads) + self.rate_of(&self.writes)
    }

    pub fn record_error(&mut self, error: Error) {
        if self.error.as_ref().is_none_or(|first| error.exit() > first.exit()) {
            self.error = Some(error);
        }
    }

    /// Adds what another thread did in the same time.
    pub fn join(mut self, other: Self) -> Self {
        self.clients += other.clients;
        self.elapsed = self.elapsed.max(other.elapsed);
        self.reads.add(&other.reads);
        self.writes.add(&other.writes);
        self.unsent += other.unsent;
        self.gave_up |= other.gave_up;
        if let Some(error) = other.error {
            self.record_error(error);
        }
        self
    }
}

//! Bar charts of latency and of a ramp.

use std::time::Duration;

use super::measurement::Measurement;
use super::results::Samples;
use crate::model::{Reply, Unit};
use crate::render::report::{Section, Shape};
use crate::syntax::format_duration;
use crate::tools::cells::{count, share};

/// The bounds of a histogram's bars, in microseconds and in every power of ten above.
const FINE: &[u64] = &[10, 15, 20, 30, 50, 70];
const COARSE: &[u64] = &[10, 20, 50];
const MOST_FINE_BARS: usize = 14;

pub fn latency(time: Option<Duration>) -> Reply {
    time.map_or(Reply::Nil, |time| Reply::quantity(time.as_nanos() as u64, Unit::Nanos))
}

/// The requests up to each round latency, on a logarithmic scale.
pub fn histogram(samples: &Samples) -> Section {
    let bars = Some(buckets(samples, FINE)).filter(|bars| bars.len() <= MOST_FINE_BARS);
    let bars = bars.unwrap_or_else(|| buckets(samples, COARSE));
    let rows = bars.into_iter().map(|(bound, requests)| {
        let name = Reply::text(format!("≤ {}", format_duration(bound)));
        [name, count(requests), share(requests, samples.samples())]
    });
    Section::new("latencies", &["latency", "requests", "share"], rows)
        .shaped(Shape::Bars("requests"))
}

/// Throughput against the number of clients.
pub fn ramp(measurement: &Measurement) -> Section {
    let knee = measurement.knee().map(|run| run.clients);
    let rows = measurement.runs.iter().map(|run| {
        let mark = if knee == Some(run.clients) { "knee ▸ " } else { "" };
        let clients = Reply::Number(format!("{mark}{}", run.clients));
        [clients, Reply::Rate(run.throughput()), latency(run.total().quantile(0.99))]
    });
    Section::new("ramp", &["clients", "throughput", "p99"], rows).shaped(Shape::Bars("throughput"))
}

/// Upper bounds with their counts, from the first that has any to the last.
fn buckets(samples: &Samples, steps: &[u64]) -> Vec<(Duration, u64)> {
    let bounds = (0..12).flat_map(|power| steps.iter().map(move |step| step * 10_u64.pow(power)));
    let mut buckets: Vec<_> = bounds.map(|micros| (Duration::from_micros(micros), 0)).collect();
    for value in samples.latencies.iter_recorded() {
        let time = Duration::from_nanos(value.value_iterated_to());
        let index = buckets.partition_point(|(bound, _)| *bound < time).min(buckets.len() - 1);
        buckets[index].1 += value.count_at_value();
    }
    buckets.truncate(buckets.iter().rposition(|(_, count)| *count > 0).map_or(0, |last| last + 1));
    buckets.into_iter().skip_while(|(_, count)| *count == 0).collect()
}

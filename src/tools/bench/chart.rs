//! Bar charts of latency and of a ramp.

use std::time::Duration;

use colored::Colorize;

use super::tally::{Run, Tally};
use super::trial::Trial;
use crate::render::bar;
use crate::syntax::{format_count, format_duration};

/// The bounds of a histogram's bars, in microseconds and in every power of ten above.
const FINE: &[u64] = &[10, 15, 20, 30, 50, 70];
const COARSE: &[u64] = &[10, 20, 50];
const MOST_FINE_BARS: usize = 14;

pub fn latency(time: Option<Duration>) -> String {
    match time {
        Some(time) if time.as_millis() > 0 && time.as_millis() < 10 => {
            format!("{:.2}ms", time.as_secs_f64() * 1000.0)
        }
        Some(time) => format_duration(time),
        None => "-".into(),
    }
}

pub fn per_second(rate: f64) -> String {
    if rate < 100.0 {
        format!("{rate:.1}/s")
    } else {
        format!("{}/s", format_count(rate.round() as u64))
    }
}

/// The share of requests up to each round latency, on a logarithmic scale.
pub fn histogram(tally: &Tally, width: usize) -> String {
    let bars = Some(buckets(tally, FINE)).filter(|bars| bars.len() <= MOST_FINE_BARS);
    let bars = bars.unwrap_or_else(|| buckets(tally, COARSE));
    let most = bars.iter().map(|(_, count)| *count).max().unwrap_or(0) as f64;
    let line = |(bound, count): &(Duration, u64)| {
        let share = match *count as f64 * 100.0 / tally.samples() as f64 {
            share if share > 0.0 && share < 0.05 => "<0.1%".into(),
            share => format!("{share:.1}%"),
        };
        let bar = bar(*count as f64, most, width.saturating_sub(19));
        format!(
            "{:>9} {share:>6} {}{}\n",
            format!("≤ {}", format_duration(*bound)),
            "│".dimmed(),
            bar.cyan()
        )
    };
    bars.iter().map(line).collect()
}

/// Upper bounds with their counts, from the first that has any to the last.
fn buckets(tally: &Tally, steps: &[u64]) -> Vec<(Duration, u64)> {
    let bounds = (0..12).flat_map(|power| steps.iter().map(move |step| step * 10_u64.pow(power)));
    let mut buckets: Vec<_> = bounds.map(|micros| (Duration::from_micros(micros), 0)).collect();
    for value in tally.latencies.iter_recorded() {
        let time = Duration::from_nanos(value.value_iterated_to());
        let index = buckets.partition_point(|(bound, _)| *bound < time).min(buckets.len() - 1);
        buckets[index].1 += value.count_at_value();
    }
    buckets.truncate(buckets.iter().rposition(|(_, count)| *count > 0).map_or(0, |last| last + 1));
    buckets.into_iter().skip_while(|(_, count)| *count == 0).collect()
}

/// Throughput against the number of clients.
pub fn ramp(trial: &Trial, width: usize) -> String {
    let columns =
        |clients: &str, rate: &str, p99: &str| format!("{clients:>7} {rate:>12} {p99:>7} ");
    let most = trial.runs.iter().map(Run::throughput).fold(0.0, f64::max);
    let line = |run: &Run| {
        let p99 = latency(run.total().quantile(0.99));
        let figures = columns(&run.clients.to_string(), &per_second(run.throughput()), &p99);
        let bar = bar(run.throughput(), most, width.saturating_sub(38));
        let bar = match trial.knee() {
            Some(knee) if knee.clients == run.clients => format!("{bar} ◂ knee").green(),
            _ => bar.cyan(),
        };
        format!("{figures}{}{bar}\n", "│".dimmed())
    };
    let header = columns("clients", "throughput", "p99");
    format!(
        "{}\n{}",
        header.trim_end().cyan().bold(),
        trial.runs.iter().map(line).collect::<String>()
    )
}

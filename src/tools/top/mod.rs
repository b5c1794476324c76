//! `top`: a server's rates as they change, on a full screen or as rows.

mod history;
mod sampler;

use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use crate::backend::Health;
use crate::model::{Error, Exit, Reply, Result};
use crate::net::interrupt;
use crate::render::{Feed, Printer, Screen, message};
use crate::syntax::parse_duration;
use crate::tools::cells::{self, count, rate, size};
use crate::tools::{Context, Job};
use history::History;
use sampler::{Rates, Sample, Sampler};

/// Short, so that a server that hangs soon shows as down.
pub const TIMEOUT: Duration = Duration::from_secs(3);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);
/// How often to check whether the terminal was resized.
const RESIZE_CHECK: Duration = Duration::from_millis(100);

const COLUMNS: &[&str] = &[
    "time",
    "status",
    "ops_per_second",
    "hit_ratio",
    "memory_bytes",
    "items",
    "connections",
    "evictions_per_second",
    "bytes_in_per_second",
    "bytes_out_per_second",
    "latency_ms",
];

/// Watch operations, hit ratio, memory, evictions, network and latency live
///
/// On a terminal it fills the screen until q. Elsewhere, and with --json, --csv or --raw, it
/// prints one row per interval. It goes on when the server is lost, and picks up once it is back.
#[derive(clap::Args)]
pub struct Top {
    /// The time between samples
    #[arg(short, long, value_name = "DURATION", default_value = "1s", value_parser = parse_interval)]
    interval: Duration,
    /// Stop after this many intervals
    #[arg(short, long, value_name = "N")]
    count: Option<NonZeroU64>,
}

fn parse_interval(text: &str) -> Result<Duration> {
    let interval = parse_duration(text)?;
    if interval < SHORTEST_INTERVAL {
        Err(Error::usage("the shortest interval is 10ms"))
    } else {
        Ok(interval)
    }
}

impl Job for Top {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let mut history = History::new(context.backend.target().to_string(), self.interval);
        let mut sampler = Sampler::new(context.backend);
        let first = sampler.sample()?;
        first.health.as_ref().map_err(Error::clone)?;
        if !context.out.has_screen() {
            return self.print_rows(sampler, context.out);
        }
        history.push(first);
        interrupt::with_cleanup(|| self.fill_screen(sampler, history, Screen::enter(context.out)?))
    }
}

impl Top {
    /// When each sample is due. A late one does not shorten the next interval.
    fn schedule(&self) -> impl Iterator<Item = Instant> {
        let mut due = Instant::now();
        (0..self.count.map_or(u64::MAX, u64::from)).map(move |_| {
            let (next, now) = (due + self.interval, Instant::now());
            due = if next > now { next } else { now + self.interval };
            due
        })
    }

    fn print_rows(&self, mut sampler: Sampler, out: &mut Printer) -> Result<Exit> {
        let (mut feed, mut failure) = (Feed::new(out, COLUMNS), None);
        for due in self.schedule() {
            interrupt::sleep(due.saturating_duration_since(Instant::now()))?;
            let sample = sampler.sample()?;
            feed.push(&mut row(&sample))?;
            if let (Err(error), None) = (&sample.health, &failure) {
                message::warning(error.message());
            }
            failure = sample.health.err();
        }
        Ok(if failure.is_some() { Exit::Incomplete } else { Exit::Done })
    }

    fn fill_screen(
        &self,
        mut sampler: Sampler,
        mut history: History,
        mut screen: Screen,
    ) -> Result<Exit> {
        let mut failure = None;
        for due in self.schedule() {
            let mut drawn_for = None;
            while let Some(left) = due.checked_duration_since(Instant::now()) {
                let size = screen.size();
                if drawn_for.replace(size) != Some(size) {
                    screen.draw(&history.dashboard().lines(size))?;
                }
                if screen.is_asked_to_quit(left.min(RESIZE_CHECK))? {
                    return Ok(Exit::Done);
                }
            }
            let sample = sampler.sample()?;
            failure = sample.health.as_ref().err().cloned();
            history.push(sample);
        }
        failure.map_or(Ok(Exit::Done), Err)
    }
}

fn row(sample: &Sample) -> [Reply; COLUMNS.len()] {
    let level = |cell: fn(&Health) -> Reply| sample.health.as_ref().map_or(Reply::Nil, cell);
    let change = |cell: fn(&Rates) -> Reply| sample.rates.as_ref().map_or(Reply::Nil, cell);
    [
        cells::timestamp(sample.time),
        Reply::text(if sample.health.is_ok() { "up" } else { "down" }),
        change(|rates| rate(rates.operations)),
        change(|rates| rates.hit_ratio.map_or(Reply::Nil, Reply::Ratio)),
        level(|health| size(health.memory)),
        level(|health| count(health.items)),
        level(|health| count(health.connections)),
        change(|rates| rate(rates.evictions)),
        change(|rates| size(rates.bytes_in as u64)),
        change(|rates| size(rates.bytes_out as u64)),
        level(|health| Reply::Float(health.latency.as_micros() as f64 / 1000.0)),
    ]
}

//! `top`: a server's rates as they change, on a full screen or as rows.

mod history;
mod reading;
mod sampler;

use std::num::NonZeroU64;
use std::time::{Duration, Instant};

use crate::model::{Column, Error, Exit, Layout, Reply, Result};
use crate::net::interrupt;
use crate::render::{Feed, Printer, Screen, message};
use crate::syntax::parse_duration;
use crate::tools::cells;
use crate::tools::{Context, Job};
use history::History;
pub use reading::Reading;
use sampler::{Sample, Sampler};

/// Short, so that a server that hangs soon shows as down.
pub const TIMEOUT: Duration = Duration::from_secs(3);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);
/// How often to check whether the terminal was resized.
const RESIZE_CHECK: Duration = Duration::from_millis(100);

/// Watch operations, hit ratio, memory, evictions, network and latency live
///
/// On a terminal it fills the screen until q, with a row for each node. Elsewhere, and with --json,
/// --csv or --raw, it prints one row per interval. It goes on when a server is lost.
#[derive(clap::Args)]
pub struct Top {
    /// The time between samples
    #[arg(short, long, value_name = "DURATION", default_value = "1s", value_parser = parse_interval)]
    interval: Duration,
    /// Stop after this many intervals
    #[arg(short, long, value_name = "N")]
    count: Option<NonZeroU64>,
    /// Where it prints rows, print one for each node instead of their sum
    #[arg(long)]
    by_node: bool,
}

fn parse_interval(text: &str) -> Result<Duration> {
    let interval = Some(parse_duration(text)?).filter(|interval| *interval >= SHORTEST_INTERVAL);
    interval.ok_or_else(|| Error::usage("the shortest interval is 10ms"))
}

impl Job for Top {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let mut history = History::new(context.backend.target().to_string(), self.interval);
        let mut sampler = Sampler::new(context.backend);
        let first = sampler.sample()?;
        first.total.health.as_ref().map_err(Error::clone)?;
        if !context.out.has_screen() {
            return self.print_rows(sampler, context.out);
        }
        history.push(first);
        let show = || self.fill_screen(sampler, history, Screen::enter(context.out)?);
        interrupt::with_cleanup(show)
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
        let nodes = [Column::new("nodes").only_in(&[Layout::Document])];
        let columns = match self.by_node {
            true => Sample::node_columns(),
            false => [&Reading::columns()[..], &nodes].concat(),
        };
        let mut feed = Feed::new(out, &[vec!["time".into()], columns].concat());
        let mut failure = None;
        for due in self.schedule() {
            interrupt::sleep(due.saturating_duration_since(Instant::now()))?;
            let sample = sampler.sample()?;
            let (time, nodes) = ([cells::timestamp(sample.time)], sample.by_node().table);
            match self.by_node {
                true => nodes.rows().try_for_each(|row| feed.push(&mut [&time, row].concat()))?,
                false => feed.push(
                    &mut [&time[..], &sample.total.cells(), &[Reply::Rows(nodes.into())]].concat(),
                )?,
            }
            if let (Err(error), None) = (&sample.total.health, &failure) {
                message::warning(error.message());
            }
            failure = sample.total.health.err();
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
            failure = sample.total.health.as_ref().err().cloned();
            history.push(sample);
        }
        failure.map_or(Ok(Exit::Done), Err)
    }
}

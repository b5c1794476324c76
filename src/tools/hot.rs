//! `hot`: the busiest keys and prefixes.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use hashbrown::HashMap;

use crate::model::{Bytes, Column, Exit, Layout, Reply, Result};
use crate::render::report::Shape;
use crate::render::{Report, Section, message};
use crate::syntax::{format_count, format_duration, parse_duration};
use crate::tools::cells::{count, rate, share};

use crate::tools::monitor::skipped;
use crate::tools::prefixes::tree::{DEEPEST, Prefixes, Tally};
use crate::tools::traffic::Traffic;
use crate::tools::{Context, Job, Progress};

/// Past this, the less busy half of the keys is dropped.
const MOST_KEYS: usize = 200_000;

/// Watch the traffic for a while, and report the busiest keys and prefixes
///
/// It follows the stream of `monitor`, which slows a busy server. Ctrl-C reports what it has seen.
#[derive(clap::Args)]
pub struct Hot {
    /// How long to watch
    #[arg(long = "for", value_name = "DURATION", default_value = "10s", value_parser = parse_duration)]
    duration: Duration,
    /// Only the keys that match this glob
    #[arg(long = "match", value_name = "PATTERN")]
    pattern: Option<OsString>,
    /// How many keys to show, and how many prefixes on each level
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    top: u32,
    /// How many levels of prefixes to show
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=DEEPEST.into()))]
    depth: u8,
}

/// The weights are operations, and the marked ones are writes.
#[derive(Default)]
struct Counts {
    keys: HashMap<Bytes, Tally, RandomState>,
    /// A key joins the tree when it is dropped, or at the end.
    prefixes: Prefixes,
    has_dropped_keys: bool,
}

impl Counts {
    fn add(&mut self, key: &[u8], is_write: bool) {
        let tally = self.keys.entry_ref(key).or_insert(Tally { keys: 1, ..Tally::default() });
        *tally += Tally { keys: 0, weight: 1, marked: is_write.into() };
        if self.keys.len() > MOST_KEYS {
            let mut weights: Vec<_> = self.keys.values().map(|tally| tally.weight).collect();
            let median = *weights.select_nth_unstable(MOST_KEYS / 2).1;
            for (key, tally) in self.keys.extract_if(|_, tally| tally.weight <= median) {
                self.prefixes.add(&key, tally);
            }
            self.has_dropped_keys = true;
        }
    }

    fn into_report(mut self, top: usize, depth: u8, elapsed: Duration) -> Report {
        let mut keys: Vec<_> = self.keys.into_iter().collect();
        keys.iter().for_each(|(key, tally)| self.prefixes.add(key, *tally));
        keys.sort_unstable_by(|one, other| {
            (Reverse(one.1.weight), &one.0).cmp(&(Reverse(other.1.weight), &other.0))
        });
        keys.truncate(top);
        let total = self.prefixes.total().weight;
        let row = |name: Bytes, tally: Tally, depth: u8| {
            [
                Reply::Text(name),
                count(tally.weight),
                rate(tally.weight as f64 / elapsed.as_secs_f64()),
                share(tally.weight, total),
                count(tally.marked),
                Reply::Int(depth.into()),
            ]
        };
        let columns = |name| {
            [
                Column::new(name),
                Column::new("operations").titled("ops"),
                Column::new("per_second").titled("ops/s"),
                Column::new("share"),
                Column::new("writes"),
                Column::new("depth").only_in(&[]),
            ]
        };
        let keys = keys.into_iter().map(|(key, tally)| row(key, tally, 1));
        let prefixes = self
            .prefixes
            .heaviest(top, depth)
            .into_iter()
            .map(|prefix| row(prefix.pattern, prefix.tally, prefix.depth));
        let seconds = Reply::Float(elapsed.as_millis() as f64 / 1000.0);
        Report::default()
            .headline(format!(
                "{} operations on keys in {}",
                format_count(total),
                format_duration(elapsed)
            ))
            .figures([("seconds", seconds), ("operations", count(total))])
            .only_in(Layout::DATA)
            .section(
                Section::new("keys", &columns("key"), keys)
                    .each_called("key")
                    .titled("Busiest keys"),
            )
            .section(
                Section::new("prefixes", &columns("prefix"), prefixes)
                    .each_called("prefix")
                    .titled("Busiest prefixes")
                    .shaped(Shape::Tree { rest: None }),
            )
    }
}

impl Job for Hot {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let mut traffic = Traffic::start(context.backend, self.pattern, Some(self.duration))?;
        let (target, start) = (context.backend.target(), Instant::now());
        message::note(&format!("Watching {target} for {}.", format_duration(self.duration)));
        let mut counts = Counts::default();
        let watched = tally(&mut traffic, target.database, &mut counts);
        let (elapsed, has_dropped_keys) =
            (start.elapsed().min(self.duration), counts.has_dropped_keys);
        let missed = traffic.skipped();
        drop(traffic);
        context.out.report(counts.into_report(self.top as usize, self.depth, elapsed))?;
        if has_dropped_keys {
            message::note(
                "There were too many keys to keep them all, so quiet ones may be counted too low.",
            );
        }
        watched.map_err(|error| {
            error.reworded(|why| format!("{why}; this covers only {}", format_duration(elapsed)))
        })?;
        if missed == 0 { Ok(Exit::Done) } else { Err(skipped(missed)) }
    }
}

fn tally(traffic: &mut Traffic, database: u32, counts: &mut Counts) -> Result<()> {
    let mut progress = Progress::new("Operations seen:", None);
    while let Some(mut batch) = traffic.next_batch()? {
        batch.retain(|seen| seen.operation.database == database && seen.operation.client.is_some());
        progress.advance(batch.len() as u64);
        for observed in &batch {
            let keys = observed.keys().filter(|key| traffic.wants(key));
            keys.for_each(|key| counts.add(key, observed.is_write));
        }
    }
    Ok(())
}

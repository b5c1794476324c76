//! `hot`: the busiest keys and prefixes.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::time::{Duration, Instant};

use colored::Colorize;
use foldhash::fast::RandomState;
use hashbrown::HashMap;

use crate::model::{Bytes, Exit, Format, Reply, Result};
use crate::render::{Printer, message};
use crate::syntax::{format_count, format_duration, parse_duration};
use crate::tools::cells::{count, rate, share};
use crate::tools::drawing::{indented, print_section};
use crate::tools::monitor::skipped;
use crate::tools::prefixes::tree::{DEEPEST, Prefix, Prefixes, Tally};
use crate::tools::traffic::Traffic;
use crate::tools::{Context, Job, Progress};

/// Past this, the quieter half of the keys is forgotten.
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
    /// A key joins the tree when it is forgotten, or at the end.
    prefixes: Prefixes,
    has_forgotten: bool,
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
            self.has_forgotten = true;
        }
    }

    fn into_report(mut self, top: usize, depth: u8, elapsed: Duration) -> Report {
        let mut keys: Vec<_> = self.keys.into_iter().collect();
        keys.iter().for_each(|(key, tally)| self.prefixes.add(key, *tally));
        keys.sort_unstable_by(|one, other| {
            (Reverse(one.1.weight), &one.0).cmp(&(Reverse(other.1.weight), &other.0))
        });
        keys.truncate(top);
        Report {
            keys,
            prefixes: self.prefixes.heaviest(top, depth),
            total: self.prefixes.total().weight,
            elapsed,
        }
    }
}

impl Job for Hot {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let mut traffic = Traffic::start(context.backend, self.pattern, Some(self.duration))?;
        let (target, start) = (context.backend.target(), Instant::now());
        message::note(&format!("Watching {target} for {}.", format_duration(self.duration)));
        let mut counts = Counts::default();
        let watched = tally(&mut traffic, target.database, &mut counts);
        let (elapsed, has_forgotten) = (start.elapsed().min(self.duration), counts.has_forgotten);
        let missed = traffic.skipped;
        drop(traffic);
        counts.into_report(self.top as usize, self.depth, elapsed).print(context.out)?;
        context.out.flush()?;
        if has_forgotten {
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
        for sighting in &batch {
            let keys = sighting.keys().filter(|key| traffic.wants(key));
            keys.for_each(|key| counts.add(key, sighting.is_write));
        }
    }
    Ok(())
}

struct Report {
    keys: Vec<(Bytes, Tally)>,
    prefixes: Vec<Prefix>,
    total: u64,
    elapsed: Duration,
}

impl Report {
    fn cells(&self, name: Reply, tally: Tally) -> [Reply; 5] {
        let per_second = rate(tally.weight as f64 / self.elapsed.as_secs_f64());
        [
            name,
            count(tally.weight),
            per_second,
            share(tally.weight, self.total),
            count(tally.marked),
        ]
    }

    fn print(&self, out: &mut Printer) -> Result<()> {
        let is_table = out.format() == Format::Table;
        let columns = |name| match is_table {
            true => [name, "ops", "ops/s", "share", "writes"],
            false => [name, "operations", "per_second", "share", "writes"],
        };
        let keys = self.keys.iter().map(|(key, tally)| self.cells(Reply::text(&**key), *tally));
        let prefixes = self.prefixes.iter().map(|prefix| {
            self.cells(
                if is_table { indented(prefix) } else { Reply::text(&*prefix.pattern) },
                prefix.tally,
            )
        });
        if matches!(out.format(), Format::Plain | Format::Csv) {
            let rows =
                keys.map(|cells| ("key", cells)).chain(prefixes.map(|cells| ("prefix", cells)));
            let cells =
                rows.flat_map(|(section, cells)| [Reply::text(section)].into_iter().chain(cells));
            return out.print(Reply::rows(
                &[&["section"], &columns("name")[..]].concat(),
                cells.collect(),
            ));
        }
        let keys = Reply::rows(&columns("key"), keys.flatten().collect());
        let prefixes = Reply::rows(&columns("prefix"), prefixes.flatten().collect());
        if !is_table {
            let seconds = Reply::Float(self.elapsed.as_millis() as f64 / 1000.0);
            let fields = [
                ("seconds", seconds),
                ("operations", count(self.total)),
                ("keys", keys),
                ("prefixes", prefixes),
            ];
            return out.print(Reply::record(fields));
        }
        let headline = format!(
            "{} operations on keys in {}",
            format_count(self.total),
            format_duration(self.elapsed)
        );
        out.print_text(&format!("{}\n", headline.bold()))?;
        if self.total == 0 {
            return Ok(());
        }
        print_section(out, "Busiest keys", keys)?;
        print_section(out, "Busiest prefixes", prefixes)
    }
}

//! `analyze`: what fills a cache, from one pass over its keys.

mod idle;
mod origin;
mod prefix_rows;
mod report;
mod since;
mod surroundings;
mod totals;

use std::num::NonZeroU64;
use std::path::PathBuf;

use crate::backend::{Client, Details, Scan};
use crate::model::{Exit, KeyInfo, Result};
use crate::syntax::{Glob, as_argument};
use crate::tools::listing::filters::{Filters, Patterns};
use crate::tools::listing::key_scan::{KeyScan, count_keys};
use crate::tools::prefixes::tree::DEEPEST;
use crate::tools::snapshot::Snapshot;
use crate::tools::{Context, Job};
use idle::{IdleTimes, MOST_ASKED};
use origin::Origin;
use report::{Report, Setting};
use since::Baseline;
use surroundings::Surroundings;
use totals::Totals;

/// A sample of idle times ends after this many pages, however few of their keys match.
const MOST_IDLE_PAGES: usize = 200;

/// Report what fills the cache: types, prefixes, the biggest keys, sizes, expiries and idle times
///
/// It reads no values, and no key's idle time changes.
#[derive(clap::Args)]
pub struct Analyze {
    #[command(flatten)]
    patterns: Patterns,
    /// How many of the biggest keys to show, and how many prefixes on each level
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    top: u32,
    /// How many levels of prefixes to show
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=DEEPEST.into()))]
    depth: u8,
    /// Measure only this many keys, and estimate the totals from them
    #[arg(long, value_name = "N", conflicts_with = "snapshot")]
    sample: Option<NonZeroU64>,
    /// Show what grew and shrank since this dump, archive or saved `analyze --json`
    #[arg(long, value_name = "EARLIER", conflicts_with = "sample")]
    since: Option<PathBuf>,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    snapshot: Snapshot,
}

impl Job for Analyze {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let pattern = self.patterns.glob();
        let selection = self.selection(&context.backend.target().prefix);
        let read = |path| {
            Baseline::read(context, path, (&pattern, &selection), |file, software| {
                scan(file, Scan { sized_for: software, ..query(&pattern, false) }, &self.filters)
                    .map(KeyScan::unpaced)
            })
        };
        let mut baseline = self.since.as_deref().map(read).transpose()?;

        let mut client = self.snapshot.client(context.backend)?;
        let (mut totals, mut idle) = (Totals::new(self.top as usize), IdleTimes::default());
        totals.estimates_sizes = client.estimates_sizes();
        let asks_idle = self.asks_all_idle_times(&mut client);
        let keys = scan(&mut client, query(&pattern, asks_idle), &self.filters)?;
        let most = self.sample.map_or(u64::MAX, u64::from);
        let measured = measure(keys, (most, usize::MAX), |info| {
            baseline.iter_mut().for_each(|baseline| baseline.add(&info));
            idle.add(&info);
            totals.add(info);
        })?;
        totals.hits_added = measured.hits;
        if !asks_idle && !idle.has_any() && idle.total.keys > 0 {
            idle = IdleTimes::default();
            let query = Scan { sample_size: Some(MOST_ASKED), ..query(&pattern, true) };
            let keys = scan(&mut client, query, &self.filters)?;
            // The scan is read to its end, so that the hits of its last pages are counted too.
            let sample = measure(keys, (u64::MAX, MOST_IDLE_PAGES), |info| {
                if idle.total.keys < MOST_ASKED {
                    idle.add(&info);
                }
            });
            totals.hits_added += sample?.hits;
        }

        let population =
            (!measured.is_whole).then(|| count_keys(&mut client, &pattern, &self.filters));
        let setting = Setting {
            origin: Origin::of(&mut client)?,
            surroundings: Surroundings::of(context.backend)?,
            is_whole_database: selection == "*",
            selection,
            growth: baseline.map(|baseline| baseline.compare(&mut totals, &client, self.depth)),
        };
        Report::new(totals, idle, setting, population.transpose()?, self.depth)
            .print(context.out)?;
        Ok(measured.exit)
    }
}

fn query(pattern: &Glob, idle: bool) -> Scan {
    Scan::of(pattern, Details { key_type: true, ttl: true, bytes: true, idle })
}

fn scan(client: &mut Client, query: Scan, filters: &Filters) -> Result<KeyScan> {
    KeyScan::new(client, "Analyzing", query, None, filters).map(KeyScan::with_copies)
}

impl Analyze {
    /// If not, and the scan does not tell them anyway, a second scan takes a sample.
    fn asks_all_idle_times(&self, client: &mut Client) -> bool {
        client.estimates_sizes()
            || self.sample.map(u64::from).is_some_and(|keys| keys <= MOST_ASKED)
            || client.count_items().is_some_and(|keys| keys <= MOST_ASKED)
    }

    /// The arguments that say which keys are in the report.
    fn selection(&self, prefix: &[u8]) -> String {
        let prefix = (!prefix.is_empty()).then(|| format!("--prefix {}", as_argument(prefix)));
        let words = [self.patterns.words()].into_iter();
        words.chain(self.filters.words()).chain(prefix).collect::<Vec<_>>().join(" ")
    }
}

struct Measured {
    /// The scan ended within the limits.
    is_whole: bool,
    hits: u64,
    exit: Exit,
}

fn measure(
    mut scan: KeyScan,
    (most_keys, most_pages): (u64, usize),
    mut add: impl FnMut(KeyInfo),
) -> Result<Measured> {
    if most_keys < u64::MAX {
        scan.progress.expect(most_keys);
    }
    let mut left = most_keys;
    for _ in 0..most_pages {
        let Some(batch) = scan.next_batch().map_err(|error| scan.stopped(error))? else {
            return Ok(Measured {
                is_whole: true,
                hits: scan.hits(),
                exit: scan.unknown_idle.exit(),
            });
        };
        let Some(after) = left.checked_sub(batch.len() as u64) else {
            batch.into_iter().take(left as usize).for_each(add);
            break;
        };
        left = after;
        batch.into_iter().for_each(&mut add);
    }
    Ok(Measured { is_whole: false, hits: scan.hits(), exit: scan.unknown_idle.exit() })
}

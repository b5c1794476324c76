//! `analyze`: what fills a cache, from one pass over its keys.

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
use crate::syntax::as_argument;
use crate::tools::listing::filters::{Filters, Patterns};
use crate::tools::listing::key_scan::{KeyScan, count_keys};
use crate::tools::prefixes::tree::DEEPEST;
use crate::tools::snapshot::Snapshot;
use crate::tools::{Context, Job};

use origin::Origin;
use report::Analysis;
use since::Baseline;
use surroundings::Surroundings;
use totals::{IdleTimes, Totals};

/// Redis takes two more commands for each key's idle time, so it is asked about no more keys.
const IDLE_SAMPLE: u64 = 10_000;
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
        let query = |idle, sized_for| {
            let details = Details { key_type: true, ttl: true, bytes: true, idle };
            Scan { sized_for, ..Scan::of(&pattern, details) }
        };
        let scan = |client: &mut Client, query| {
            KeyScan::new(client, "Analyzing", query, None, &self.filters).map(KeyScan::with_copies)
        };
        let read = |path| {
            Baseline::read(context, path, (&pattern, &selection), |file, software| {
                scan(file, query(false, software)).map(KeyScan::unpaced)
            })
        };
        let mut baseline = self.since.as_deref().map(read).transpose()?;
        // An archive names no server, so it is sized for that of the other side.
        let sized_for = baseline.as_ref().and_then(Baseline::software);

        let mut client = self.snapshot.client(context.backend)?;
        let mut totals = Totals::new(self.top as usize);
        totals.estimates_sizes = client.estimates_sizes();
        let asks_idle = self.asks_all_idle_times(&mut client);
        let mut keys = scan(&mut client, query(asks_idle, sized_for))?;
        let is_whole = measure(&mut keys, self.sample.map(u64::from), usize::MAX, |info| {
            baseline.iter_mut().for_each(|baseline| baseline.add(&info));
            totals.add(info);
        })?;
        let exit = keys.unknown_idle.exit();
        totals.hits_added = keys.end();
        if !asks_idle && !totals.idle.has_any() && totals.idle.total.keys > 0 {
            totals.idle = IdleTimes::default();
            let query = Scan { sample_size: Some(IDLE_SAMPLE), ..query(true, None) };
            let mut keys = scan(&mut client, query)?;
            measure(&mut keys, Some(IDLE_SAMPLE), MOST_IDLE_PAGES, |info| totals.idle.add(&info))?;
            totals.hits_added += keys.end();
        }

        let population =
            (!is_whole).then(|| count_keys(&mut client, &pattern, &self.filters)).transpose()?;
        let mut origin = Origin::of(&mut client)?;
        origin.software = origin.software.or(sized_for.filter(|_| client.target().is_file()));
        let surroundings = Surroundings::of(context.backend, origin.used_memory)?;
        let growth =
            baseline.map(|baseline| baseline.compare(&mut totals, &origin, &client, self.depth));
        let analysis = Analysis { totals, origin, selection, surroundings, growth, population };
        analysis.print(self.depth, context.out).map(|()| exit)
    }
}

impl Analyze {
    /// If not, and the scan does not tell them anyway, a second scan takes a sample.
    fn asks_all_idle_times(&self, client: &mut Client) -> bool {
        client.estimates_sizes()
            || self.sample.map(u64::from).is_some_and(|keys| keys <= IDLE_SAMPLE)
            || client.count_items().is_some_and(|keys| keys <= IDLE_SAMPLE)
    }

    /// The arguments that say which keys are in the report.
    fn selection(&self, prefix: &[u8]) -> String {
        let prefix = (!prefix.is_empty()).then(|| format!("--prefix {}", as_argument(prefix)));
        let words = [self.patterns.words()].into_iter();
        words.chain(self.filters.words()).chain(prefix).collect::<Vec<_>>().join(" ")
    }
}

/// Says whether the scan ended within the limits.
fn measure(
    scan: &mut KeyScan,
    most_keys: Option<u64>,
    most_pages: usize,
    mut add: impl FnMut(KeyInfo),
) -> Result<bool> {
    if let Some(keys) = most_keys {
        scan.progress.expect(keys);
    }
    let mut left = most_keys.unwrap_or(u64::MAX);
    for _ in 0..most_pages {
        let Some(batch) = scan.next_batch().map_err(|error| scan.stopped(error))? else {
            return Ok(true);
        };
        let after = left.checked_sub(batch.len() as u64);
        batch.into_iter().take(left as usize).for_each(&mut add);
        let Some(after) = after else { break };
        left = after;
    }
    Ok(false)
}

//! `analyze`: what fills a cache, from one pass over its keys.

mod coverage;
mod origin;
mod prefix_rows;
mod report;
mod since;
mod surroundings;
mod totals;

use std::num::NonZeroU64;
use std::path::PathBuf;

use crate::backend::{Client, Scan};
use crate::model::{Exit, KeyInfo, Result};

use crate::tools::listing::key_scan::{KeyScan, count_keys};
use crate::tools::prefixes::tree::DEEPEST;
use crate::tools::snapshot::Snapshot;
use crate::tools::{Context, Job};

use coverage::Coverage;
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
    coverage: Coverage,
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
    snapshot: Snapshot,
}

impl Job for Analyze {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let coverage = &self.coverage;
        let read = |path| Baseline::read(context, path, coverage);
        let mut baseline = self.since.as_deref().map(read).transpose()?;
        // An archive names no server, so it is sized for that of the other side.
        let sized_for = baseline.as_ref().and_then(Baseline::software);

        let mut databases = coverage.databases(self.snapshot.client(context.backend)?)?;
        let mut totals = Totals::new(self.top as usize);
        totals.estimates_sizes = databases[0].target().reads_dumps();
        let asks_idle = self.asks_all_idle_times(&mut databases);
        let (mut exit, mut is_whole, mut counts) = (Exit::Done, true, Vec::new());
        for client in &mut databases {
            let database = coverage.all_databases.then_some(client.target().database);
            let mut keys =
                coverage.scan(client, Scan { sized_for, ..coverage.query(asks_idle) })?;
            is_whole &= measure(&mut keys, self.sample.map(u64::from), usize::MAX, |info| {
                baseline.iter_mut().for_each(|baseline| baseline.add(&info));
                totals.add(info, database);
            })?;
            counts.push(keys.progress.done());
            exit = exit.max(keys.unknown_idle.exit());
            totals.hits_added += keys.end();
        }
        if !asks_idle && !totals.idle.has_any() {
            totals.idle = IdleTimes::default();
            let all: u64 = counts.iter().sum();
            for (client, count) in databases.iter_mut().zip(counts).filter(|(_, count)| *count > 0)
            {
                let sample_size = Some((IDLE_SAMPLE * count).div_ceil(all));
                let mut keys =
                    coverage.scan(client, Scan { sample_size, ..coverage.query(true) })?;
                measure(&mut keys, sample_size, MOST_IDLE_PAGES, |info| totals.idle.add(&info))?;
                totals.hits_added += keys.end();
            }
        }

        let (client, pattern) = (&mut databases[0], coverage.patterns.glob());
        let population =
            (!is_whole).then(|| count_keys(client, &pattern, &coverage.filters)).transpose()?;
        let mut origin = Origin::of(client)?;
        origin.software = origin.software.or(sized_for.filter(|_| client.target().is_file()));
        let surroundings = Surroundings::of(context.backend, origin.used_memory, coverage)?;
        let growth =
            baseline.map(|baseline| baseline.compare(&mut totals, &origin, client, self.depth));
        let selection = coverage.words(&client.target().prefix);
        let analysis = Analysis { totals, origin, selection, surroundings, growth, population };
        analysis.print(self.depth, context.out).map(|()| exit)
    }
}

impl Analyze {
    /// If not, and the scan does not tell them anyway, a second scan takes a sample.
    fn asks_all_idle_times(&self, databases: &mut [Client]) -> bool {
        let is_few = |keys: Option<u64>| keys.is_some_and(|keys| keys <= IDLE_SAMPLE);
        databases[0].target().reads_dumps()
            || is_few(self.sample.map(u64::from))
            || is_few(databases.iter_mut().map(Client::count_items).sum())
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

//! `analyze`: what fills a cache, from one pass over its keys.

mod report;
mod totals;

use std::ffi::OsString;
use std::num::NonZeroU64;

use crate::backend::{Client, Details};
use crate::model::{Exit, Result};
use crate::syntax::Glob;
use crate::tools::listing::filters::{Filters, glob};
use crate::tools::listing::key_scan::{KeyScan, known_count};
use crate::tools::prefixes::tree::DEEPEST;
use crate::tools::snapshot::Snapshot;
use crate::tools::{Context, Job};
use report::Report;
use totals::Totals;

/// Report what fills the cache: types, prefixes, the biggest keys, sizes and expiries
///
/// It reads no values, and no key's idle time changes.
#[derive(clap::Args)]
pub struct Analyze {
    /// Only the keys that match this glob [default: *]
    pattern: Option<OsString>,
    /// How many of the biggest keys to show, and how many prefixes on each level
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    top: u32,
    /// How many levels of prefixes to show
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..=DEEPEST.into()))]
    depth: u8,
    /// Measure only this many keys, and estimate the totals from them
    #[arg(long, value_name = "N", conflicts_with = "snapshot")]
    sample: Option<NonZeroU64>,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    snapshot: Snapshot,
}

impl Job for Analyze {
    fn run(mut self, context: &mut Context) -> Result<Exit> {
        let pattern = glob(self.pattern.take());
        let mut totals = Totals::new(self.top as usize);
        let mut client = self.snapshot.client(context.backend)?;
        totals.estimates_sizes = client.estimates_sizes();
        let is_whole = self.measure(&mut client, &pattern, &mut totals)?;
        let population = (!is_whole).then(|| self.population(&mut client, &pattern)).transpose()?;
        Report::new(totals, population, self.depth).print(context.out)?;
        Ok(Exit::Done)
    }
}

impl Analyze {
    /// Whether it measured every key, which a sample may not.
    fn measure(&self, client: &mut Client, pattern: &Glob, totals: &mut Totals) -> Result<bool> {
        let details = Details { key_type: true, ttl: true, bytes: true, idle: false };
        let mut scan =
            KeyScan::start(client, "Analyzing", pattern, &self.filters, details)?.with_copies();
        let mut left = self.sample.map_or(u64::MAX, u64::from);
        if self.sample.is_some() {
            scan.progress.expect(left);
        }
        while let Some(batch) = scan.next_batch().map_err(|error| scan.stopped(error))? {
            for info in batch {
                if left == 0 {
                    totals.hits_added = scan.hits();
                    return Ok(false);
                }
                left -= 1;
                totals.add(info);
            }
        }
        totals.hits_added = scan.hits();
        Ok(true)
    }

    /// How many keys the sample stands for.
    fn population(&self, client: &mut Client, pattern: &Glob) -> Result<u64> {
        match known_count(client, pattern, &self.filters) {
            Some(all) => Ok(all),
            None => KeyScan::counting(client, pattern, &self.filters)?.with_copies().count(None),
        }
    }
}

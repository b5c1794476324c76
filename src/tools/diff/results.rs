//! Prints what `diff` has found: a row for each difference, or their counts for each prefix.

use std::cmp::Reverse;

use crate::model::{Bytes, Reply, Result, Unit};
use crate::render::{Listing, Printer};
use crate::tools::prefixes::tree::{Prefixes, Tally};
use crate::tools::records::compare::{Difference, Finding, KeyId, Verdict};

const KEY_COLUMNS: [&str; 5] = ["database", "key", "difference", "here", "there"];
const PREFIX_COLUMNS: [&str; 5] = ["prefix", "keys", "different", "only_here", "only_there"];

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Grouping {
    Prefix,
}

#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub equal: u64,
    pub different: u64,
    /// The keys that are only here, and only there.
    pub only: [u64; 2],
    /// The keys that changed on both sides each time that they were read.
    pub changing: u64,
}

pub struct Results<'a> {
    listing: Listing<'a>,
    /// Under `--by prefix`. A tally's `weight` counts the keys only here, and `marked` those only there.
    prefixes: Option<Prefixes>,
    pub totals: Totals,
}

impl<'a> Results<'a> {
    pub fn new(out: &'a mut Printer, grouping: Option<Grouping>, shows_database: bool) -> Self {
        let columns = match grouping {
            Some(Grouping::Prefix) => &PREFIX_COLUMNS[..],
            None => &KEY_COLUMNS[usize::from(!shows_database)..],
        };
        let prefixes = grouping.map(|_| Prefixes::default());
        Self { listing: Listing::new(out, columns), prefixes, totals: Totals::default() }
    }

    pub fn add(&mut self, Finding { key, versions, verdict }: Finding) -> Result<()> {
        let differences = match verdict {
            Verdict::Different(differences) => differences,
            other => {
                self.totals.equal += u64::from(matches!(other, Verdict::Equal));
                return Ok(());
            }
        };
        let [only_there, only_here] = versions.map(|version| u64::from(version.is_none()));
        self.totals.only[0] += only_here;
        self.totals.only[1] += only_there;
        self.totals.different += 1 - only_here - only_there;
        match &mut self.prefixes {
            Some(prefixes) => {
                prefixes.add(&key.name, Tally { keys: 1, weight: only_here, marked: only_there });
                Ok(())
            }
            None => differences.into_iter().try_for_each(|one| self.list(&key, one)),
        }
    }

    fn list(&mut self, key: &KeyId, (name, [here, there]): Difference) -> Result<()> {
        let database = Reply::Int(key.database.unwrap_or(0).into());
        let mut row = [database, Reply::text(key.name.clone()), Reply::text(name), here, there];
        self.listing.push(&mut row[usize::from(key.database.is_none())..])
    }

    pub fn finish(mut self) -> Result<()> {
        let mut rows = self.prefixes.map(top_level).unwrap_or_default().into_iter();
        let listed = rows.try_for_each(|(pattern, Tally { keys, weight, marked })| {
            let [keys, different, here, there] = [keys, keys - weight - marked, weight, marked]
                .map(|count| Reply::quantity(count, Unit::Count));
            self.listing.push(&mut [Reply::text(pattern), keys, different, here, there])
        });
        listed.and(self.listing.finish_before_summary())
    }
}

/// The prefixes with the most keys first, and then `*` for the keys that have none of them.
fn top_level(mut prefixes: Prefixes) -> Vec<(Bytes, Tally)> {
    let lines = prefixes.heaviest(usize::MAX, 1).into_iter();
    let mut rows: Vec<_> = lines.map(|line| (line.pattern, line.tally)).collect();
    rows.sort_by_cached_key(|(pattern, tally)| (Reverse(tally.keys), pattern.clone()));
    let mut rest = prefixes.total();
    rows.iter().for_each(|(_, tally)| rest -= *tally);
    rows.extend((rest.keys > 0).then(|| (b"*".to_vec(), rest)));
    rows
}

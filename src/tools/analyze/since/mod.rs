//! `analyze --since`: the earlier state, and what has changed since.

mod both_sides;
mod changes;
mod patterns;
mod saved;

use std::path::Path;

pub use changes::Growth;

use super::coverage::Coverage;
use super::origin::Origin;
use super::totals::Totals;
use crate::backend::{Client, FileFormat, Scan};
use crate::model::{Error, KeyInfo, Result};
use crate::rdb::Software;
use crate::syntax::{Glob, quote_if_needed};
use crate::target::file_named_by;
use crate::tools::Context;

use crate::tools::prefixes::tree::DEEPEST;
use both_sides::{BothSides, Side};
use changes::{Change, Earlier};
use saved::Saved;

pub enum Baseline {
    File {
        earlier: Earlier,
        prefixes: Box<BothSides>,
    },
    /// `unmatched` has the rows whose pattern no key has matched so far.
    Report {
        saved: Saved,
        unmatched: Vec<(usize, Glob)>,
    },
}

impl Baseline {
    pub fn read(context: &Context, path: &Path, coverage: &Coverage) -> Result<Self> {
        let named = file_named_by(path.as_os_str().as_encoded_bytes());
        if named.is_none()
            && let Some(saved) = Saved::read(path, context.stdin)?
        {
            saved.check_selection(&coverage.words(&context.backend.target().prefix))?;
            let unmatched =
                saved.rows.iter().map(|row| patterns::glob(&row.pattern)).enumerate().collect();
            return Ok(Self::Report { saved, unmatched });
        }
        let mut file = open_file(context, named.as_deref().unwrap_or(path), coverage)?;
        let mut prefixes = BothSides::default();
        let (mut origin, current) =
            (Origin::of(&mut file)?, Origin::of(&mut context.backend.reopen())?);
        origin.software = origin.software.or(current.software);
        // The same records take very different amounts of memory on different servers.
        let has_sizes = origin.software.is_some() || context.backend.target().is_file();
        for mut file in coverage.databases(file)? {
            let query = Scan { sized_for: origin.software, ..coverage.query(false) };
            coverage.scan(&mut file, query)?.unpaced().each_batch(None, |batch, _| {
                batch.iter().for_each(|info| prefixes.add(info, Side::Earlier));
                Ok(())
            })?;
        }
        let (origin, total) = (Some(origin), prefixes.keys.total());
        let earlier = Earlier { origin, total, has_sizes, estimates_sizes: true, is_sample: false };
        Ok(Self::File { earlier, prefixes: prefixes.into() })
    }

    pub fn software(&self) -> Option<Software> {
        let (Self::File { earlier, .. } | Self::Report { saved: Saved { earlier, .. }, .. }) = self;
        earlier.origin.as_ref()?.software
    }

    /// Takes a key that exists now.
    pub fn add(&mut self, info: &KeyInfo) {
        match self {
            Self::File { prefixes, .. } => prefixes.add(info, Side::Now),
            Self::Report { unmatched, .. } => {
                unmatched.retain(|(_, glob)| !glob.matches(&info.key))
            }
        }
    }

    pub fn compare(self, totals: &mut Totals, now: &Origin, client: &Client, depth: u8) -> Growth {
        let is_exact = now.software == self.software()
            && now.software.is_some_and(Software::has_exact_estimates);
        let (earlier, mut changes, is_pruned) = match self {
            Self::File { earlier, mut prefixes } => {
                (earlier, prefixes.changes(), prefixes.keys.were_pruned)
            }
            Self::Report { saved, unmatched } => {
                let gone: Vec<_> = unmatched.into_iter().map(|(row, _)| row).collect();
                let changes = saved.changes(&totals.prefixes.heaviest(usize::MAX, DEEPEST), &gone);
                (saved.earlier, changes, saved.is_pruned)
            }
        };
        changes.retain(|change| change.depth <= depth);
        totals.prefixes.were_pruned |= is_pruned;
        // The sizes of a file are worked out for Redis, so they say nothing of another server.
        let are_comparable = match (earlier.estimates_sizes, totals.estimates_sizes) {
            (true, false) => client.capabilities().snapshots,
            (false, true) => now.software.is_some(),
            _ => true,
        };
        let is_rough = earlier.estimates_sizes != totals.estimates_sizes && !is_exact;
        let has_sizes = earlier.has_sizes && totals.has_sizes() && are_comparable;
        let doubtful =
            if has_sizes && is_rough { Change::take_estimation_errors(&mut changes) } else { 0 };
        Growth::new(earlier, totals, changes, has_sizes, doubtful)
    }
}

/// A client for the same database and prefix of a dump or an archive.
fn open_file(context: &Context, path: &Path, coverage: &Coverage) -> Result<Client> {
    let mut file = (context.open)(&format!("file:{}", path.display()))?;
    let target = context.backend.target();
    let hint = "--since takes an RDB file, an archive, or the output of `analyze --json`";
    let info = file.file_info().map_err(|error| error.try_this(hint))?;
    let info = info.ok_or_else(|| Error::usage(hint))?;
    if let FileFormat::Archive { prefix, other_databases } = &info.format {
        if !patterns::is_within(&coverage.patterns.glob().behind(&target.prefix), prefix) {
            let prefix = quote_if_needed(prefix);
            let why = format!("the archive has only the keys that start with `{prefix}`");
            return Err(Error::usage(why).try_this("give the same --prefix"));
        }
        if coverage.all_databases && !other_databases.is_empty() {
            return Err(Error::usage("the archive was made without --all-databases"));
        }
    }
    let database = if info.databases.is_some() { target.database } else { 0 };
    Ok(file.in_database(database).with_prefix(&target.prefix))
}

//! `rename` for many keys, with `--match` or `--keys-from`.

mod names;
mod plan;

use std::collections::HashSet;
use std::ffi::OsString;

use names::NewNames;
use plan::{NameChange, Plan};

use super::bulk::check_writable;
use super::listing::filters::Filters;
use super::listing::key_scan::{KeyScan, so_far};
use super::records::summary::Tracker;
use super::selection::KeyOptions;
use super::{Context, Job, Pace, cells, confirm};
use crate::backend::{self, Renamed, Renamer};
use crate::model::record::LeftOut;
use crate::model::{Bytes, Error, Exit, Reply, Result};
use crate::net::interrupt;
use crate::render::{Listing, Printer, message};
use crate::syntax::{format_keys, quote_if_needed};
use crate::target::Target;

/// Also the most keys that `kill -9` can leave under both names.
const MOST_KEYS: usize = 500;

/// Rename every key that matches or is listed, and count them
///
/// Keys keep their TTLs and flags. It asks first on a terminal, and needs --yes elsewhere. The exit
/// code is 1 if none matched, and 4 if some keep their names, as when the new ones are taken.
#[derive(clap::Args)]
#[command(mut_arg("patterns", |arg| arg.help("The keys to rename, as a glob such as 'sess:*'")))]
pub struct Rename {
    #[command(flatten)]
    keys: KeyOptions,
    /// The new name, in which each * stands for what the pattern's * matched
    new_name: OsString,
    #[command(flatten)]
    filters: Filters,
    /// Overwrite keys that have the new names
    #[arg(long)]
    replace: bool,
    /// List the keys with their new names, and change nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Default)]
struct Tally {
    renamed: u64,
    existing: u64,
    left_out: u64,
    unknown_idle: u64,
}

impl Job for Rename {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let keys = self.keys.open(context.stdin)?;
        if !keys.pattern.is_exact() {
            return Err(Error::usage(
                "`rename` takes one --match, whose wildcards the new name uses",
            ));
        }
        let names = NewNames::new(keys.pattern.as_bytes(), self.new_name.as_encoded_bytes())?;
        let client = &mut *context.backend;
        let open = || {
            check_writable(client.target())
                .and_then(|()| client.renamer(self.filters.filter.clone()))
        };
        let renamer = (!self.dry_run).then(open).transpose()?;
        let scan = KeyScan::selected(client, "Listing", &keys, &self.filters)?;
        let mut scan = scan.unpaced().with_copies();
        let mut plan = Plan::new(&mut scan, &names)?;
        let Some(mut renamer) = renamer else {
            let printed = list(plan, context.out);
            return keys.report_missing()?.max(scan.unknown_idle.exit()).after(printed);
        };
        let mut tally = Tally::default();
        if plan.count > 0 {
            confirm(context.yes, context.stdin, || self.confirm_text(plan.count, client.target()))?;
            let ended =
                interrupt::with_cleanup(|| self.rename_all(&mut plan, &mut renamer, &mut tally));
            scan.unknown_idle.add(tally.unknown_idle, None);
            ended.and_then(|()| renamer.confirm()).map_err(|error| {
                let hint =
                    "some new names match the pattern, so a second run would rename them again";
                so_far(error, &format!("renaming {}", format_keys(tally.renamed)))
                    .with_hint((plan.overlaps && tally.renamed > 0).then(|| hint.into()))
            })?;
        }
        let printed =
            context.out.print(cells::count(tally.renamed)).and_then(|()| context.out.flush());
        if tally.existing > 0 && !self.replace {
            message::note("keys that have the new names are left alone; --replace overwrites them");
        }
        let exit = match tally {
            Tally { left_out: 1.., .. } => Exit::Incomplete,
            Tally { renamed: 0, .. } => Exit::No,
            _ => Exit::Done,
        };
        exit.max(scan.unknown_idle.exit()).max(keys.report_missing()?).after(printed)
    }
}

impl Rename {
    fn rename_all(&self, plan: &mut Plan, renamer: &mut Renamer, tally: &mut Tally) -> Result<()> {
        let mut pace = Pace::new(self.filters.rate);
        let mut tracker = Tracker::new("Renaming", Some(plan.count));
        // Keys that could not be renamed. Another key must not overwrite one to take its name.
        let mut failed = HashSet::<Bytes>::new();
        let tracks_failed = self.replace && plan.overlaps;
        loop {
            let steps = plan.next_batch(pace.batch(MOST_KEYS))?;
            if steps.is_empty() {
                tracker.close("the rename", Vec::new());
                return Ok(());
            }
            pace.admit(steps.len())?;
            let rename = |NameChange { from, to, .. }| backend::Rename {
                replace: self.replace && !failed.contains(&to),
                from,
                to,
            };
            let renames: Vec<_> = steps.into_iter().map(rename).collect();
            tracker.progress.advance(renames.len() as u64);
            // Ctrl-C takes effect between batches, so that no key is left under both names.
            interrupt::shielded(|| {
                renamer.apply(renames, |from, to, outcome| {
                    if let Some(reason) = tally.add(to, outcome) {
                        failed.extend(tracks_failed.then(|| from.into()));
                        tracker.list(&[LeftOut { key: from.into(), reason }]);
                    }
                })
            })?;
        }
    }

    fn confirm_text(&self, count: u64, target: &Target) -> String {
        let filters = if self.filters.filter.takes_all() { "" } else { " and the filters" };
        let prefix = target.under_prefix();
        let replace = if self.replace { ", overwriting keys that have the new names" } else { "" };
        let (count, keys) = (format_keys(count), self.keys.describe());
        let name = quote_if_needed(self.new_name.as_encoded_bytes());
        format!("rename {count} {keys}{filters} to `{name}`{prefix} on {target}{replace}")
    }
}

impl Tally {
    /// Returns why the key keeps its name, unless that is as it should be.
    fn add(&mut self, to: &[u8], outcome: Renamed) -> Option<String> {
        self.renamed += u64::from(outcome == Renamed::Done);
        self.existing += u64::from(outcome == Renamed::Existing);
        self.unknown_idle += u64::from(outcome == Renamed::UnknownIdle);
        let reason = match outcome {
            Renamed::Done | Renamed::Skipped | Renamed::UnknownIdle => return None,
            Renamed::Existing => format!("`{}` exists", quote_if_needed(to)),
            Renamed::Changed => "other clients kept writing to it".into(),
            Renamed::Overwrote => format!(
                "it could not be moved after its copy had overwritten `{}`, which is now gone",
                quote_if_needed(to)
            ),
            Renamed::Conflict => format!(
                "other clients changed both it and its copy `{}`, which is kept",
                quote_if_needed(to)
            ),
            Renamed::Refused(reason) => reason,
        };
        self.left_out += 1;
        Some(reason)
    }
}

fn list(mut plan: Plan, out: &mut Printer) -> Result<()> {
    let mut listing = Listing::new(out, &["key", "new_name"]);
    while let steps = plan.next_batch(MOST_KEYS)?
        && !steps.is_empty()
    {
        interrupt::check()?;
        for NameChange { from, to, .. } in steps {
            listing.push(&mut [Reply::Text(from), Reply::Text(to)])?;
        }
    }
    listing.finish()?;
    out.flush()?;
    message::note(&format!("A dry run: this would rename {}.", format_keys(plan.count)));
    Ok(())
}

//! `delete` and `expire` for many keys, with `--match` or `--keys-from`.

use std::io::{self, IsTerminal};
use std::time::Duration;

use crate::backend::{Change, Client, Tally, guard};
use crate::model::{Exit, Result};
use crate::render::{Printer, message};
use crate::syntax::{format_duration, format_keys, parse_duration};
use crate::target::Target;

use crate::tools::listing::filters::Filters;
use crate::tools::listing::key_scan::{KeyScan, so_far};
use crate::tools::listing::rows::{Columns, Rows};
use crate::tools::records::summary::LeftOutList;
use crate::tools::selection::{KeyOptions, KeySelection};
use crate::tools::{Context, Job, cells, confirm};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("selection").args(["patterns", "keys_from"]).required(true).multiple(true))]
struct Options {
    #[command(flatten)]
    keys: KeyOptions,
    #[command(flatten)]
    filters: Filters,
    /// List the keys, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// Delete every key that matches or is listed, and count them
///
/// It asks first on a terminal, and needs --yes elsewhere. The exit code is 1 if none matched, or
/// if a listed key was not found.
#[derive(clap::Args)]
pub struct Delete {
    #[command(flatten)]
    options: Options,
}

/// Set the TTL of every key that matches or is listed, and count them
///
/// It asks first on a terminal, and needs --yes elsewhere. The exit code is 1 if none matched, or
/// if a listed key was not found.
#[derive(clap::Args)]
pub struct Expire {
    #[command(flatten)]
    options: Options,
    /// How long they have left, such as 90s, 15m or 45d; 0 deletes them
    #[arg(value_parser = parse_duration)]
    duration: Duration,
}

impl Job for Delete {
    fn run(self, context: &mut Context) -> Result<Exit> {
        self.options.apply(Change::Delete, context)
    }
}

impl Job for Expire {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let change =
            if self.duration.is_zero() { Change::Delete } else { Change::Expire(self.duration) };
        self.options.apply(change, context)
    }
}

impl Options {
    fn apply(self, change: Change, context: &mut Context) -> Result<Exit> {
        let keys = self.keys.open(context.stdin)?;
        let mut everywhere = context.backend.on_every_node();
        let client = everywhere.as_mut().unwrap_or(context.backend);
        if self.dry_run {
            return self.list(change, &keys, client, context.out);
        }
        let target = client.target().clone();
        check_writable(&target)?;
        let will_ask = !context.yes && io::stdin().is_terminal() && io::stderr().is_terminal();
        let counted = will_ask.then(|| self.count(client, &keys)).transpose()?;
        let (expected, mut exit) =
            counted.map_or((None, Exit::Done), |(keys, exit)| (Some(keys), exit));
        let mut tally = Tally::default();
        if expected != Some(0) {
            confirm(context.yes, context.stdin, || self.confirm_text(change, expected, &target))?;
            let (label, doing) = labels(change);
            let mut scan = KeyScan::selected(client, label, &keys, &self.filters)?;
            expected.into_iter().for_each(|total| scan.progress.expect(total));
            let mut left_out = LeftOutList::default();
            let changed = self.change_all(change, &mut scan, client, &mut tally, &mut left_out);
            scan.progress.hide();
            scan.unknown_idle.add(tally.unknown_idle, None);
            exit = if left_out.finish() > 0 { Exit::Incomplete } else { scan.unknown_idle.exit() };
            changed.map_err(|error| {
                so_far(error, &format!("{doing} {}", format_keys(tally.changed)))
            })?;
        }
        let printed =
            context.out.print(cells::count(tally.changed)).and_then(|()| context.out.flush());
        let answer = if tally.changed == 0 { Exit::No } else { Exit::Done };
        keys.report_missing()?.max(exit).max(answer).after(printed)
    }

    fn count(&self, client: &mut Client, keys: &KeySelection) -> Result<(u64, Exit)> {
        let mut scan = KeyScan::selected(client, "Counting", keys, &self.filters)?.unpaced();
        let count = scan.count(None)?;
        if count > 0 {
            scan.unknown_idle.forget();
        }
        Ok((count, scan.unknown_idle.exit()))
    }

    fn change_all(
        &self,
        change: Change,
        scan: &mut KeyScan,
        client: &mut Client,
        tally: &mut Tally,
        left_out: &mut LeftOutList,
    ) -> Result<()> {
        let mut bulk = client.bulk(self.filters.filter.clone(), change)?;
        while let Some(batch) = scan.next_batch()? {
            let applied = bulk.apply(batch.into_iter().map(|info| info.key).collect(), tally);
            left_out.add(&std::mem::take(&mut tally.left_out), None, &scan.progress);
            applied?;
        }
        Ok(())
    }

    fn confirm_text(&self, change: Change, expected: Option<u64>, target: &Target) -> String {
        let keys = self.keys.describe();
        let filters = if self.filters.filter.takes_all() { "" } else { " and the filters" };

        let action = action(change, &expected.map_or("every key".into(), format_keys));
        format!("{action} {keys}{filters}{} on {target}", target.under_prefix())
    }

    fn list(
        &self,
        change: Change,
        keys: &KeySelection,
        client: &mut Client,
        out: &mut Printer,
    ) -> Result<Exit> {
        let scan = KeyScan::selected(client, "Listing", keys, &self.filters)?;
        let (found, exit) = Rows::new(out, Columns::Name).stream(scan, None)?;
        let printed = out.flush();
        message::note(&format!("A dry run: this would {}.", action(change, &format_keys(found))));
        keys.report_missing()?.max(exit).after(printed)
    }
}

/// For a bulk change that is not a dry run.
pub fn check_writable(target: &Target) -> Result<()> {
    guard::check_writable(target)
        .map_err(|error| error.try_this("--dry-run lists the keys that this would change"))
}

/// Completes "This will".
fn action(change: Change, keys: &str) -> String {
    match change {
        Change::Delete => format!("delete {keys}"),
        Change::Expire(ttl) => format!("set a TTL of {} on {keys}", format_duration(ttl)),
    }
}

/// For the progress bar, and for the message after a failure.
fn labels(change: Change) -> (&'static str, &'static str) {
    match change {
        Change::Delete => ("Deleting", "deleting"),
        Change::Expire(_) => ("Expiring", "setting the TTL of"),
    }
}

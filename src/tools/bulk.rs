//! `delete` and `expire` for many keys, with `--match` or `--keys-from`.

use std::io::{self, IsTerminal};
use std::time::Duration;

use crate::backend::{Change, Client, Details, Tally};
use crate::model::{Error, Exit, Result};
use crate::net::interrupt;
use crate::render::{Printer, message};
use crate::syntax::{format_duration, format_keys, parse_duration, quote_if_needed};
use crate::target::Target;
use crate::tools::cells;
use crate::tools::listing::filters::Filters;
use crate::tools::listing::key_scan::{KeyScan, so_far};
use crate::tools::listing::rows::{Columns, Rows};
use crate::tools::selection::{KeyOptions, KeySelection};
use crate::tools::{Context, Job, confirm};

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
        if target.read_only || target.is_file() {
            return Err(Error::refused(format!("{target} is read-only here"))
                .try_this("--dry-run lists the keys that this would change"));
        }
        let will_ask = !context.yes && io::stdin().is_terminal() && io::stderr().is_terminal();
        let counted = will_ask.then(|| self.count(client, &keys)).transpose()?;
        let (expected, mut exit) =
            counted.map_or((None, Exit::Done), |(keys, exit)| (Some(keys), exit));
        let mut tally = Tally::default();
        if expected != Some(0) {
            confirm(context.yes, context.stdin, || self.confirm_text(change, expected, &target))?;
            let (label, doing) = labels(change);
            let mut scan = self.scan(client, label, &keys)?;
            expected.into_iter().for_each(|total| scan.progress.expect(total));
            let changed = self.change_all(change, &mut scan, client, &mut tally);
            scan.unknown_idle.add(tally.unknown_idle, None);
            exit = scan.unknown_idle.exit();
            changed.map_err(|error| {
                so_far(error, &format!("{doing} {}", format_keys(tally.changed)))
            })?;
        }
        context.out.print(cells::count(tally.changed))?;
        context.out.flush()?;
        Ok(keys.report_missing()?.max(exit).max(if tally.changed == 0 {
            Exit::No
        } else {
            Exit::Done
        }))
    }

    fn scan(
        &self,
        client: &mut Client,
        label: &'static str,
        keys: &KeySelection,
    ) -> Result<KeyScan> {
        KeyScan::selected(client, label, keys, &self.filters, Details::default())
    }

    fn count(&self, client: &mut Client, keys: &KeySelection) -> Result<(u64, Exit)> {
        let mut scan = self.scan(client, "Counting", keys)?.unpaced();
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
    ) -> Result<()> {
        // A key's name cannot change, so only a filter needs checking again.
        let filter = Some(self.filters.filter()).filter(|filter| !filter.takes_all());
        let mut filtered = filter.map(|filter| client.bulk(filter, change)).transpose()?;
        while let Some(batch) = scan.next_batch()? {
            let keys = batch.into_iter().map(|info| info.key).collect();
            let requests = match (&mut filtered, change) {
                (Some(bulk), _) => {
                    bulk.apply(keys, tally)?;
                    continue;
                }
                (None, Change::Delete) => client.unlink_requests(keys),
                (None, Change::Expire(_)) => {
                    keys.into_iter().map(|key| change.request(key)).collect()
                }
            };
            // The replies are awaited even after Ctrl-C, so that the count is true.
            tally.add_results(interrupt::shielded(|| client.call_all(requests)))?;
        }
        match tally.kept_changing {
            0 => Ok(()),
            keys => Err(Error::incomplete(format!(
                "left {} unchanged that other clients kept writing to",
                format_keys(keys)
            ))
            .try_this("run it again")),
        }
    }

    fn confirm_text(&self, change: Change, expected: Option<u64>, target: &Target) -> String {
        let keys = self.keys.describe();
        let filters = if self.filters.filter().takes_all() { "" } else { " and the filters" };
        let prefix = match &target.prefix[..] {
            [] => String::new(),
            prefix => format!(" under the prefix `{}`", quote_if_needed(prefix)),
        };
        let action = action(change, &expected.map_or("every key".into(), format_keys));
        format!("{action} {keys}{filters}{prefix} on {target}")
    }

    fn list(
        &self,
        change: Change,
        keys: &KeySelection,
        client: &mut Client,
        out: &mut Printer,
    ) -> Result<Exit> {
        let scan = self.scan(client, "Listing", keys)?;
        let (found, exit) = Rows::new(out, Columns::Name).stream(scan, None)?;
        out.flush()?;
        message::note(&format!("A dry run: this would {}.", action(change, &format_keys(found))));
        Ok(keys.report_missing()?.max(exit))
    }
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

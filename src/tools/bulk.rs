//! `delete --match` and `expire --match`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::time::Duration;

use crate::backend::{Client, Details};
use crate::model::{Bytes, Error, Exit, Request, Result};
use crate::net::interrupt;
use crate::render::message;
use crate::syntax::{Glob, format_duration, format_keys, parse_duration, quote_if_needed};
use crate::target::Target;
use crate::tools::cells;
use crate::tools::listing::filters::{Filters, glob};
use crate::tools::listing::key_scan::{KeyScan, so_far};
use crate::tools::listing::rows::{Columns, Rows};
use crate::tools::{Context, Job, confirm};

#[derive(clap::Args)]
#[command(about = None, long_about = None)]
struct Selection {
    /// The keys to change, as a glob: *, ?, [a-z], [^a], and \ to escape
    #[arg(long = "match", value_name = "PATTERN")]
    pattern: OsString,
    #[command(flatten)]
    filters: Filters,
    /// List the keys, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// Delete every key that matches, and count them
///
/// It asks first on a terminal, and needs --yes elsewhere. The exit code is 1 if none matched.
#[derive(clap::Args)]
pub struct Delete {
    #[command(flatten)]
    selection: Selection,
}

/// Set the TTL of every key that matches, and count them
///
/// It asks first on a terminal, and needs --yes elsewhere. The exit code is 1 if none matched.
#[derive(clap::Args)]
pub struct Expire {
    #[command(flatten)]
    selection: Selection,
    /// How long they have left, such as 90s, 15m or 45d; 0 deletes them
    #[arg(value_parser = parse_duration)]
    duration: Duration,
}

impl Job for Delete {
    fn run(self, context: &mut Context) -> Result<Exit> {
        self.selection.apply(Change::Delete, context)
    }
}

impl Job for Expire {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let change =
            if self.duration.is_zero() { Change::Delete } else { Change::Expire(self.duration) };
        self.selection.apply(change, context)
    }
}

#[derive(Clone, Copy)]
enum Change {
    Delete,
    Expire(Duration),
}

impl Change {
    /// Completes "This will".
    fn action(self, keys: &str) -> String {
        match self {
            Self::Delete => format!("delete {keys}"),
            Self::Expire(ttl) => format!("set a TTL of {} on {keys}", format_duration(ttl)),
        }
    }

    fn labels(self) -> (&'static str, &'static str) {
        match self {
            Self::Delete => ("Deleting", "deleting"),
            Self::Expire(_) => ("Expiring", "setting the TTL of"),
        }
    }

    fn requests(self, keys: Vec<Bytes>, client: &Client) -> Vec<Request> {
        let expire = |key, ttl| Request::Expire { key, ttl, conditions: Vec::new() };
        match self {
            Self::Delete => client.unlink_requests(keys),
            Self::Expire(ttl) => keys.into_iter().map(|key| expire(key, ttl)).collect(),
        }
    }
}

impl Selection {
    fn apply(self, change: Change, context: &mut Context) -> Result<Exit> {
        let pattern = glob(Some(self.pattern.clone()));
        if self.dry_run {
            return self.rehearse(change, &pattern, context);
        }
        let target = context.backend.target().clone();
        if target.read_only {
            return Err(Error::refused(format!("{target} is read-only here"))
                .try_this("--dry-run lists the keys that this would change"));
        }
        let will_ask = !context.yes && io::stdin().is_terminal() && io::stderr().is_terminal();
        let count = || KeyScan::counting(context.backend, &pattern, &self.filters)?.count(None);
        let expected = will_ask.then(count).transpose()?;
        let mut changed = 0;
        if expected != Some(0) {
            confirm(context.yes, context.stdin, || self.confirm_text(change, expected, &target))?;
            let mut everywhere = context.backend.on_every_node();
            let backend = everywhere.as_mut().unwrap_or(context.backend);
            let (label, doing) = change.labels();
            let mut walk =
                KeyScan::start(backend, label, &pattern, &self.filters, Details::default())?;
            expected.into_iter().for_each(|total| walk.progress.expect(total));
            carry_out(change, walk, backend, &mut changed)
                .map_err(|error| so_far(error, &format!("{doing} {}", format_keys(changed))))?;
        }
        context.out.print(cells::count(changed))?;
        Ok(if changed == 0 { Exit::No } else { Exit::Done })
    }

    fn confirm_text(&self, change: Change, expected: Option<u64>, target: &Target) -> String {
        let pattern = quote_if_needed(self.pattern.as_encoded_bytes());
        let filters = if self.filters.narrow() { " and the filters" } else { "" };
        let prefix = match &target.prefix[..] {
            [] => String::new(),
            prefix => format!(" under the prefix `{}`", quote_if_needed(prefix)),
        };
        let action = change.action(&expected.map_or("every key".into(), format_keys));
        format!("{action} matching `{pattern}`{filters}{prefix} on {target}")
    }

    fn rehearse(&self, change: Change, pattern: &Glob, context: &mut Context) -> Result<Exit> {
        let walk =
            KeyScan::start(context.backend, "Listing", pattern, &self.filters, Details::default())?;
        let found = Rows::new(context.out, Columns::Name).stream(walk, None)?;
        context.out.flush()?;
        message::note(&format!("A dry run: this would {}.", change.action(&format_keys(found))));
        Ok(Exit::Done)
    }
}

fn carry_out(
    change: Change,
    mut walk: KeyScan,
    backend: &mut Client,
    changed: &mut u64,
) -> Result<()> {
    while let Some(batch) = walk.next_batch()? {
        let requests = change.requests(batch.into_iter().map(|info| info.key).collect(), backend);
        // What was sent is seen through, so that the count is true after Ctrl-C too.
        let results = interrupt::shielded(|| backend.call_all(requests));
        let counts = results.iter().flatten().filter_map(|count| count.as_int());
        *changed += counts.map(i64::unsigned_abs).sum::<u64>();
        results.into_iter().try_for_each(|result| result.map(drop))?;
    }
    Ok(())
}

//! `keys`: every matching key once.

use std::cmp::Ordering;

use crate::backend::{Details, Need, Scan};
use crate::model::{Exit, KeyInfo, Result, Ttl};
use crate::tools::cells;
use crate::tools::listing::filters::{Filters, Patterns};
use crate::tools::listing::key_scan::KeyScan;
use crate::tools::listing::rows::{Columns, Rows};
use crate::tools::snapshot::{Snapshot, note_estimated_sizes};
use crate::tools::{Context, Job};

/// List the keys that match, without blocking the server
///
/// A listing that could not be completed ends with exit code 4. No key's idle time changes.
#[derive(clap::Args)]
pub struct Keys {
    #[command(flatten)]
    patterns: Patterns,
    /// Add each key's type, TTL and size
    #[arg(short, long, conflicts_with = "count")]
    long: bool,
    #[command(flatten)]
    filters: Filters,
    /// Put the keys in order; the largest, the soonest to expire or the longest idle come first
    #[arg(long, value_name = "BY", ignore_case = true, conflicts_with = "count")]
    sort: Option<Order>,
    /// Sort in the opposite order
    #[arg(short, long, requires = "sort")]
    reverse: bool,
    /// Stop after this many keys
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print only how many there are
    #[arg(short, long)]
    count: bool,
    #[command(flatten)]
    snapshot: Snapshot,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Order {
    #[value(alias = "key")]
    Name,
    #[value(alias = "bytes")]
    Size,
    Ttl,
    Idle,
}

impl Order {
    fn need(self) -> Option<Need> {
        match self {
            Self::Name => None,
            Self::Size => Some(Need::Size),
            Self::Ttl => Some(Need::Ttl),
            Self::Idle => Some(Need::Idle),
        }
    }

    fn compare(self, one: &KeyInfo, other: &KeyInfo) -> Ordering {
        let ttl = |info: &KeyInfo| info.ttl.unwrap_or(Ttl::Persistent);
        let order = match self {
            Self::Name => Ordering::Equal,
            Self::Size => other.bytes.cmp(&one.bytes),
            Self::Ttl => ttl(one).cmp(&ttl(other)),
            Self::Idle => other.idle.cmp(&one.idle),
        };
        order.then_with(|| one.key.cmp(&other.key))
    }
}

impl Job for Keys {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let long = self.long;
        let mut details = Details { key_type: long, ttl: long, bytes: long, idle: false };
        if let Some(need) = self.sort.and_then(Order::need) {
            need.add_to(&mut details);
        }
        let query = Scan::of(&self.patterns.glob(), details);
        let mut client = self.snapshot.client(context.backend)?;
        let mut scan = KeyScan::new(&mut client, "Listing", query, None, &self.filters)?;
        let with_idle = self.filters.filter.min_idle.is_some() || self.sort == Some(Order::Idle);
        let columns = match long {
            false => Columns::Name,
            true if with_idle => Columns::LongWithIdle,
            true => Columns::Long,
        };
        let exit = if self.count {
            context.out.print(cells::count(scan.count(self.limit)?))?;
            scan.unknown_idle.exit()
        } else if let Some(order) = self.sort {
            let (sorted, exit) = self.sorted(scan, order)?;
            Rows::new(context.out, columns).print(sorted)?;
            exit
        } else {
            Rows::new(context.out, columns).stream(scan, self.limit)?.1
        };
        if long {
            context.out.flush()?;
            note_estimated_sizes(&client);
        }
        Ok(exit)
    }
}

impl Keys {
    fn sorted(&self, mut scan: KeyScan, order: Order) -> Result<(Vec<KeyInfo>, Exit)> {
        let limit = self.limit.unwrap_or(usize::MAX);
        let compare = |one: &KeyInfo, other: &KeyInfo| {
            let is_unknown = |info: &KeyInfo| order == Order::Idle && info.idle.is_none();
            let ordering =
                if self.reverse { order.compare(other, one) } else { order.compare(one, other) };
            is_unknown(one).cmp(&is_unknown(other)).then(ordering)
        };
        let mut kept = Vec::new();
        scan.each_batch(None, |batch, _| {
            if let Some(need) = order.need() {
                // The scan has removed each idle time that is in doubt. Those keys come last.
                let is_in_doubt =
                    |info: &&KeyInfo| order == Order::Idle && info.idle_doubt.is_some();
                let mut known = batch.iter().filter(|info| !is_in_doubt(info));
                known.try_for_each(|info| need.check(info, "--sort"))?;
            }
            kept.extend(batch);
            if kept.len() / 2 > limit {
                kept.select_nth_unstable_by(limit, compare);
                kept.truncate(limit);
            }
            Ok(())
        })?;
        kept.sort_unstable_by(compare);
        kept.truncate(limit);
        Ok((kept, scan.unknown_idle.exit()))
    }
}

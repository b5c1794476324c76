//! `keys`: every matching key once.

use std::cmp::Ordering;
use std::ffi::OsString;
use std::time::Duration;

use super::cells;
use super::selection::{Filters, Need, Walk, Withheld, glob};
use crate::backend::Details;
use crate::model::{Exit, Format, KeyInfo, Reply, Result};
use crate::render::{Listing, Printer};
use crate::tools::{Context, Job};

/// List the keys that match, without blocking the server
///
/// A listing that could not be completed ends with exit code 4. No key's idle time changes.
#[derive(clap::Args)]
pub struct Keys {
    /// Redis's glob: *, ?, [a-z], [^a], and \ to escape [default: *]
    pattern: Option<OsString>,
    /// Add each key's type, TTL and size
    #[arg(short, long, conflicts_with = "count")]
    long: bool,
    #[command(flatten)]
    filters: Filters,
    /// Put the keys in order; the largest, the soonest to expire or the longest idle come first
    #[arg(long, value_name = "BY", ignore_case = true, conflicts_with = "count")]
    sort: Option<Order>,
    /// Sort the other way round
    #[arg(short, long, requires = "sort")]
    reverse: bool,
    /// Stop after this many keys
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print only how many there are
    #[arg(short, long)]
    count: bool,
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
        let ttl = |info: &KeyInfo| info.ttl.flatten().unwrap_or(Duration::MAX);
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
    fn run(mut self, context: &mut Context) -> Result<Exit> {
        let long = self.long;
        let mut details = Details { key_type: long, ttl: long, bytes: long, idle: false };
        if let Some(need) = self.sort.and_then(Order::need) {
            need.add_to(&mut details);
        }
        let pattern = glob(self.pattern.take());
        let mut walk = Walk::start(context.backend, "Listing", &pattern, &self.filters, details)?;
        if self.count {
            let mut count = 0;
            walk.each_batch(self.limit, |batch, _| {
                count += batch.len() as u64;
                Ok(())
            })?;
            drop(walk);
            return context.out.print(cells::count(count)).map(|()| Exit::Done);
        }
        let with_idle = self.filters.idle.is_some() || self.sort == Some(Order::Idle);
        let Some(order) = self.sort else {
            let mut rows = Rows::new(context.out, long, with_idle);
            let listed = walk.each_batch(self.limit, |batch, walk| rows.push_beside(batch, walk));
            drop(walk);
            return rows.finish_after(listed);
        };
        let sorted = self.sorted(walk, order)?;
        let mut rows = Rows::new(context.out, long, with_idle);
        let listed = rows.push(sorted);
        rows.finish_after(listed)
    }
}

impl Keys {
    fn sorted(&self, mut walk: Walk, order: Order) -> Result<Vec<KeyInfo>> {
        let limit = self.limit.unwrap_or(usize::MAX);
        let compare = |one: &KeyInfo, other: &KeyInfo| {
            if self.reverse { order.compare(other, one) } else { order.compare(one, other) }
        };
        let mut kept = Vec::new();
        while let Some(batch) = walk.next_batch().map_err(|error| walk.stopped(error))? {
            if let Some(need) = order.need() {
                batch.iter().try_for_each(|info| need.check(info, "--sort"))?;
            }
            kept.extend(batch);
            if kept.len() / 2 > limit {
                kept.select_nth_unstable_by(limit, compare);
                kept.truncate(limit);
            }
        }
        kept.sort_unstable_by(compare);
        kept.truncate(limit);
        Ok(kept)
    }
}

/// Keys on their way to stdout.
pub struct Rows<'a> {
    listing: Listing<'a>,
    /// How many of the columns are shown.
    width: usize,
    format: Format,
    /// Rows appear at once on the terminal that may also show a progress bar.
    is_live: bool,
    is_empty: bool,
    withheld: Withheld,
}

impl<'a> Rows<'a> {
    pub fn new(out: &'a mut Printer, long: bool, with_idle: bool) -> Self {
        let width = if long { 4 + usize::from(with_idle) } else { 1 };
        Self {
            width,
            format: out.format(),
            is_live: out.is_terminal() && out.format() != Format::Table,
            is_empty: true,
            withheld: Withheld::default(),
            listing: Listing::new(out, &["key", "type", "ttl", "bytes", "idle"][..width]),
        }
    }

    fn push(&mut self, batch: Vec<KeyInfo>) -> Result<()> {
        self.is_empty &= batch.is_empty();
        for info in batch {
            if self.width == 1 {
                self.listing.push(&mut [Reply::Text(info.key)])?;
                continue;
            }
            self.withheld.notice(&info);
            let mut row = [
                Reply::Text(info.key),
                cells::key_type(info.key_type.as_ref()),
                cells::ttl(info.ttl, self.format),
                info.bytes.map_or(Reply::Nil, cells::size),
                info.idle.map_or(Reply::Nil, cells::seconds),
            ];
            self.listing.push(&mut row[..self.width])?;
        }
        self.listing.flush()
    }

    /// Keys that scroll by are progress enough, and a bar would garble them.
    pub fn push_beside(&mut self, batch: Vec<KeyInfo>, walk: &mut Walk) -> Result<()> {
        if self.is_live && !batch.is_empty() {
            walk.progress.hide();
        }
        self.push(batch)
    }

    /// The rows are ended after a failure too, so that JSON stays valid.
    pub fn finish_after(self, listed: Result<()>) -> Result<Exit> {
        if listed.is_err() && self.is_empty {
            return listed.map(|()| Exit::Done);
        }
        let finished = self.listing.finish();
        self.withheld.warn();
        listed.and(finished).map(|()| Exit::Done)
    }
}

//! What grew and shrank, as a part of the report.

use std::cmp::{Ordering, Reverse};
use std::collections::HashMap;

use crate::model::{Bytes, Column, Layout, Priority, Reply, Unit};
use crate::render::friendly;
use crate::render::report::{Report, Section};
use crate::tools::analyze::origin::Origin;
use crate::tools::analyze::totals::Totals;
use crate::tools::cells::size;
use crate::tools::prefixes::tree::Tally;

const NESTED: &[Layout] = &[Layout::Page, Layout::Document];
/// How far the estimate for a prefix can be from what the server measures.
const ESTIMATION_ERROR: f64 = 0.1;

/// What is known of the earlier state as a whole.
pub struct Earlier {
    pub origin: Option<Origin>,
    pub total: Tally,
    pub has_sizes: bool,
    pub estimates_sizes: bool,
    pub is_sample: bool,
}

pub struct Change {
    pattern: Bytes,
    pub depth: u8,
    now: Option<Tally>,
    /// Unless `is_known`, the least that it can be.
    difference: Difference,
    is_known: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Difference {
    bytes: i64,
    keys: i64,
}

impl Difference {
    fn between(earlier: Tally, now: Tally) -> Self {
        let minus =
            |now: u64, earlier: u64| now.checked_signed_diff(earlier).unwrap_or(i64::MIN + 1);
        Self { bytes: minus(now.weight, earlier.weight), keys: minus(now.keys, earlier.keys) }
    }
}

impl Change {
    pub fn between(pattern: Bytes, depth: u8, earlier: Tally, now: Tally) -> Self {
        let difference = Difference::between(earlier, now);
        Self { pattern, depth, now: Some(now), difference, is_known: true }
    }

    /// `most` is the most that the prefix can have had.
    pub fn unknown(pattern: Bytes, depth: u8, now: Option<Tally>, most: Tally) -> Self {
        let Difference { bytes, keys } = Difference::between(most, now.unwrap_or_default());
        let difference = Difference { bytes: bytes.max(0), keys: keys.max(0) };
        Self { pattern, depth, now, difference, is_known: false }
    }

    /// Drops the prefixes with as many keys as before whose bytes differ by no more than an
    /// estimate can, and returns the bytes that they add to the total.
    pub fn take_estimation_errors(changes: &mut Vec<Self>) -> i64 {
        let errors = changes.extract_if(.., |Self { now, difference, is_known, .. }| {
            let most = now.unwrap_or_default().weight as f64 * ESTIMATION_ERROR;
            *is_known && difference.keys == 0 && difference.bytes.abs() as f64 <= most
        });
        errors.filter(|change| change.depth == 1).map(|change| change.difference.bytes).sum()
    }

    /// Whether it grew or shrank, or `Equal` if that is unknown. `None` if there is nothing to say
    /// about it. Rows of one kind compete for the top places.
    fn kind(&self) -> Option<Ordering> {
        let kind = self.difference.cmp(&Difference::default());
        (kind.is_ne() || !self.is_known && self.depth == 1).then_some(kind)
    }
}

pub struct Growth {
    earlier: Earlier,
    total: Difference,
    changes: Vec<Change>,
    has_sizes: bool,
    is_estimate: bool,
    /// What `total` leaves out, as it may be only the error of an estimate.
    doubtful_bytes: i64,
}

impl Growth {
    /// Keeps on each level the prefixes that grew most, and those that shrank most.
    pub fn new(
        earlier: Earlier,
        totals: &Totals,
        mut changes: Vec<Change>,
        has_sizes: bool,
        doubtful_bytes: i64,
    ) -> Self {
        if !has_sizes {
            changes.iter_mut().for_each(|change| change.difference.bytes = 0);
        }
        changes.sort_by_cached_key(|Change { difference, now, pattern, .. }| {
            let size = (difference.bytes.abs(), difference.keys.abs(), now.map(|now| now.weight));
            (Reverse(size), pattern.clone())
        });
        let mut counts = HashMap::<_, usize>::new();
        changes.retain(|change| {
            change.kind().is_some_and(|kind| {
                let count = counts.entry((change.depth, kind)).or_default();
                *count += 1;
                *count <= totals.top
            })
        });
        changes.sort_by_key(|change| (Reverse(change.difference), change.depth));
        let mut total = Difference::between(earlier.total, totals.prefixes.total());
        total.bytes = total.bytes.saturating_sub(doubtful_bytes);
        let is_estimate =
            earlier.is_sample || has_sizes && (earlier.estimates_sizes || totals.estimates_sizes);
        Self { earlier, total, changes, has_sizes, is_estimate, doubtful_bytes }
    }

    pub fn add_to(&self, report: Report) -> Report {
        let origin = self.earlier.origin.as_ref();
        let [keys, bytes] = self.cells(self.total);
        let name = origin.map_or("the saved report".into(), Origin::to_string);
        let mut text = format!("Since {name}: {} keys", signed(&keys));
        let doubtful = Reply::Quantity(self.doubtful_bytes, Unit::Bytes);
        if self.has_sizes {
            text += &format!(", {}", signed(&bytes));
        }
        text += if self.is_estimate { " (an estimate)" } else { "" };
        let since = Reply::record([
            ("source", origin.map_or(Reply::Nil, |origin| Reply::text(&*origin.source))),
            ("time", origin.map_or(Reply::Nil, Origin::time)),
            ("keys", keys.clone()),
            ("bytes", bytes.clone()),
            ("estimate", Reply::Bool(self.is_estimate)),
            ("bytes_within_error", doubtful.clone()),
        ]);
        let has_unknown = self.changes.iter().any(|change| !change.is_known);
        let at_least = if has_unknown { NESTED } else { &[Layout::Document] };
        let now = Column::new("bytes_now").titled("memory now");
        let columns = [
            Column::new("prefix"),
            Column::new("keys").only_in(Layout::DATA),
            Column::new("bytes").only_in(Layout::DATA),
            Column::new("keys").only_in(&[Layout::Page]),
            Column::new("memory").with_priority(Priority::High).only_in(&[Layout::Page]),
            Column::new("bytes_at_least").titled("at least").only_in(at_least),
            now.with_priority(Priority::Low).only_in(NESTED),
            Column::new("depth").only_in(&[Layout::Document]),
        ];
        let rows = self.changes.iter().map(|change| self.row(change));
        let mut report = report
            .headline(text)
            .figures([("since", since)])
            .only_in(&[Layout::Document])
            .section(Section::new("since", &columns[..3], [[Reply::text("total"), keys, bytes]]))
            .only_in(&[Layout::Flat])
            .section(Section::new("changes", &columns, rows).each_called("change"));
        if has_unknown {
            report = report.note("(nil) is unknown: a saved report has only its largest prefixes.");
        }
        if self.doubtful_bytes != 0 {
            report = report.note(format!(
                "This leaves out {} in prefixes with as many keys as before, which is within the 10% that an estimate can be off.",
                signed(&doubtful)
            ));
        }
        report
    }

    fn cells(&self, Difference { keys, bytes }: Difference) -> [Reply; 2] {
        let bytes = if self.has_sizes { Reply::Quantity(bytes, Unit::Bytes) } else { Reply::Nil };
        [Reply::Quantity(keys, Unit::Count), bytes]
    }

    fn row(&self, change: &Change) -> [Reply; 8] {
        let (keys, bytes, at_least) = match self.cells(change.difference) {
            [keys, bytes] if change.is_known => (keys, bytes.clone(), bytes),
            [_, bytes] if change.difference.bytes > 0 => (Reply::Nil, Reply::Nil, bytes),
            _ => Default::default(),
        };
        let now = change.now.filter(|_| self.has_sizes).map_or(Reply::Nil, |now| size(now.weight));
        let [signed_keys, signed_bytes] = [&keys, &bytes].map(|amount| match amount {
            Reply::Nil => Reply::Nil,
            amount => Reply::text(signed(amount)),
        });
        let (name, depth) = (Reply::text(&*change.pattern), Reply::Int(change.depth.into()));
        [name, keys, bytes, signed_keys, signed_bytes, at_least, now, depth]
    }
}

fn signed(amount: &Reply) -> String {
    format!("{}{}", if amount.as_int() >= Some(0) { "+" } else { "" }, friendly(amount))
}

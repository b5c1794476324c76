//! The report of `analyze`.

use std::cmp::Reverse;

use super::idle::{self, IdleTimes};
use super::origin::Origin;
use super::prefix_rows::{for_comparison, without_repeats};
use super::since::Growth;
use super::surroundings::Surroundings;
use super::totals::{Big, EXPIRIES, SIZES, Totals};
use crate::model::{Column, Layout, Reply, Result};
use crate::render::report::{self, Section, Shape};
use crate::render::{Printer, friendly, message};
use crate::syntax::{format_count, format_keys};
use crate::tools::cells::{self, count, share, size};
use crate::tools::prefixes::tree::{DEEPEST, Prefix, Tally};

/// What a report says besides the totals of its keys.
pub struct Setting {
    pub origin: Origin,
    /// The pattern, filters and prefix.
    pub selection: String,
    pub is_whole_database: bool,
    pub surroundings: Surroundings,
    pub growth: Option<Growth>,
}

pub struct Report {
    totals: Totals,
    idle: IdleTimes,
    setting: Setting,
    prefixes: Vec<Prefix>,
    /// What a later `--since` compares with, and whether that is every prefix.
    prefix_totals: (Vec<Prefix>, bool),
    biggest: Vec<Big>,
    /// All that match, measured or not.
    keys: u64,
    is_sample: bool,
}

/// A tally as it is shown: scaled up from the sample, and without what the server denied.
struct Cells {
    keys: Reply,
    bytes: Reply,
    share: Reply,
    no_ttl: Reply,
}

impl Cells {
    fn row(self, name: Reply) -> [Reply; 5] {
        [name, self.keys, self.bytes, self.share, self.no_ttl]
    }
}

impl Report {
    /// `population` is the number of keys that the totals are a sample of, if it is one.
    pub fn new(
        mut totals: Totals,
        idle: IdleTimes,
        setting: Setting,
        population: Option<u64>,
        depth: u8,
    ) -> Self {
        let mut prefixes = without_repeats(&totals.prefixes.heaviest(totals.top, DEEPEST));
        prefixes.retain(|prefix| prefix.depth <= depth);
        Self {
            keys: population.unwrap_or(0).max(totals.prefixes.total().keys),
            is_sample: population.is_some(),
            prefixes,
            prefix_totals: for_comparison(&mut totals.prefixes, totals.top),
            biggest: totals.take_biggest(),
            totals,
            idle,
            setting,
        }
    }

    pub fn print(&self, out: &mut Printer) -> Result<()> {
        out.report(self.build())?;
        self.totals.denied.warn();
        if self.totals.hits_added > 0 {
            let hits = format_count(self.totals.hits_added);
            message::note(&format!("This scan added about {hits} to the server's keyspace_hits."));
        }
        if self.totals.prefixes.were_pruned {
            message::note(
                "There were too many prefixes to keep them all, so rare ones may be counted too low.",
            );
        }
        Ok(())
    }

    fn total(&self) -> Tally {
        self.totals.prefixes.total()
    }

    fn figures(&self, tally: Tally) -> Cells {
        self.scaled(tally, self.total())
    }

    /// `total` is what was measured.
    fn scaled(&self, tally: Tally, total: Tally) -> Cells {
        let scaled = |amount: u64| match total.keys != self.keys {
            true => (amount as f64 * self.keys as f64 / total.keys as f64).round() as u64,
            false => amount,
        };
        let (has_sizes, has_ttls) = (self.totals.has_sizes(), self.totals.has_ttls());
        Cells {
            keys: count(scaled(tally.keys)),
            bytes: if has_sizes { size(scaled(tally.weight)) } else { Reply::Nil },
            share: if has_sizes {
                share(tally.weight, total.weight)
            } else {
                share(tally.keys, total.keys)
            },
            no_ttl: if has_ttls { count(scaled(tally.marked)) } else { Reply::Nil },
        }
    }

    fn types(&self) -> Vec<(Reply, Tally)> {
        let types = self.totals.types.iter();
        let mut types: Vec<_> =
            types.map(|(name, tally)| (Reply::text(name.name()), *tally)).collect();
        types.sort_by_key(|(_, tally)| Reverse((tally.weight, tally.keys)));
        types
    }

    fn build(&self) -> report::Report {
        let Setting { origin, selection, is_whole_database, surroundings, growth } = &self.setting;
        let total = self.figures(self.total());
        let all_keys = total.bytes.as_int().filter(|_| *is_whole_database).map(i64::unsigned_abs);
        let is_estimate = self.is_sample || self.totals.estimates_sizes;
        let kind = Reply::text(if is_estimate { "estimate" } else { "exact" });
        let types = self.types().into_iter().map(|(name, tally)| self.figures(tally).row(name));
        let mut report = report::Report::default()
            .headline(self.headline())
            .note(origin.to_string())
            .figures([
                ("source", Reply::text(&*origin.source)),
                ("time", origin.time()),
                ("selection", Reply::text(&**selection)),
                ("keys", total.keys),
                ("bytes", total.bytes),
                ("no_ttl", total.no_ttl),
                ("estimate", Reply::Bool(is_estimate)),
                ("measured", count(self.total().keys)),
                ("hits_added", count(self.totals.hits_added)),
            ])
            .only_in(Layout::DATA)
            .section(Section::new(
                "total",
                &columns("total"),
                [self.figures(self.total()).row(kind)],
            ))
            .only_in(&[Layout::Flat]);
        if let Some(growth) = growth {
            report = growth.add_to(report);
        }
        report = report
            .section(
                Section::new("types", &columns("type"), types).each_called("type").titled("Types"),
            )
            .section(self.prefixes())
            .figures([("prefixes_pruned", Reply::Bool(self.totals.prefixes.were_pruned))])
            .only_in(Layout::DATA)
            .section(self.biggest())
            .only_in(&[Layout::Page, Layout::Document])
            .section(
                self.histogram("sizes", "size", &SIZES, &self.totals.sizes, self.total())
                    .each_called("size")
                    .titled("Sizes"),
            )
            .section(
                self.histogram(
                    "expiries",
                    "expires in",
                    &EXPIRIES,
                    &self.totals.expiries,
                    self.total(),
                )
                .each_called("expiry")
                .titled("Expiry"),
            )
            .section(self.idle_times())
            .figures([("idle_measured", count(self.idle.total.keys))])
            .only_in(Layout::DATA)
            .section(self.biggest_as_tallies())
            .only_in(&[Layout::Flat]);
        report = surroundings
            .add_to(report, all_keys)
            .section(self.prefix_totals())
            .only_in(&[Layout::Document])
            .figures([("prefix_totals_complete", Reply::Bool(self.prefix_totals.1))])
            .only_in(&[Layout::Document]);
        report.caveat = is_estimate.then(|| self.headline());
        report
    }

    fn prefixes(&self) -> Section {
        let mut rest = self.total();
        for Prefix { tally, .. } in self.prefixes.iter().filter(|prefix| prefix.depth == 1) {
            rest.keys -= tally.keys;
            rest.weight = rest.weight.saturating_sub(tally.weight);
            rest.marked -= tally.marked;
        }
        let rest = (rest.keys > 0).then(|| self.figures(rest).row(Reply::text("(other)")).into());
        let rows = self.prefixes.iter().map(|prefix| {
            let cells = self.figures(prefix.tally).row(Reply::text(&*prefix.pattern));
            cells.into_iter().chain([Reply::Int(prefix.depth.into())])
        });
        let columns =
            [&columns("prefix")[..], &[Column::new("depth").only_in(&[Layout::Document])]].concat();
        Section::new("prefixes", &columns, rows)
            .each_called("prefix")
            .titled("Prefixes")
            .shaped(Shape::Tree { rest })
    }

    fn prefix_totals(&self) -> Section {
        let rows = self.prefix_totals.0.iter().map(|Prefix { pattern, depth, tally }| {
            let Cells { keys, bytes, .. } = self.figures(*tally);
            [Reply::text(&**pattern), keys, bytes, Reply::Int((*depth).into())]
        });
        Section::new("prefix_totals", &["prefix", "keys", "bytes", "depth"], rows)
    }

    fn biggest(&self) -> Section {
        let rows = self.biggest.iter().map(|big| {
            let key_type = cells::key_type(big.key_type.as_ref());
            [Reply::text(&*big.key.0), key_type, size(big.bytes), cells::ttl(big.ttl)]
        });
        let columns =
            ["key".into(), "type".into(), Column::new("bytes").titled("memory"), "ttl".into()];
        let title = if self.is_sample { "Biggest keys of the sample" } else { "Biggest keys" };
        Section::new("biggest", &columns, rows).titled(title)
    }

    /// With the columns of the other sections, so that all share one table.
    fn biggest_as_tallies(&self) -> Section {
        let rows = self.biggest.iter().map(|big| {
            let no_ttl = big.ttl.map_or(Reply::Nil, |ttl| count(ttl.left().is_none().into()));
            [Reply::text(&*big.key.0), count(1), size(big.bytes), Reply::Nil, no_ttl]
        });
        Section::new("biggest", &columns("key"), rows)
    }

    /// It has no rows if no idle time is known.
    fn idle_times(&self) -> Section {
        let tallies = if self.idle.has_any() { &self.idle.ranges[..] } else { &[] };
        let is_sample = self.idle.total.keys != self.keys;
        self.histogram("idle", "idle for", &idle::RANGES, tallies, self.idle.total)
            .titled(if is_sample { "Idle times, estimated from a sample" } else { "Idle times" })
    }

    fn histogram(
        &self,
        name: &'static str,
        range_title: &'static str,
        ranges: &[(&str, u64)],
        tallies: &[Tally],
        total: Tally,
    ) -> Section {
        let rows = ranges
            .iter()
            .zip(tallies)
            .map(|((range, _), tally)| self.scaled(*tally, total).row(Reply::text(*range)));
        let [range, keys, bytes, share, no_ttl] = columns("range");
        let columns = [
            range.titled(range_title),
            keys,
            bytes,
            share.only_in(Layout::DATA),
            no_ttl.only_in(Layout::DATA),
        ];
        Section::new(name, &columns, rows).shaped(Shape::Histogram("keys"))
    }

    fn headline(&self) -> String {
        let total = self.figures(self.total());
        let clause = |figure: &Reply, lead: &str, tail: &str| match figure {
            Reply::Nil => String::new(),
            figure => format!("{lead}{}{tail}", friendly(figure)),
        };
        let sum = format_keys(self.keys)
            + &clause(&total.bytes, " in ", "")
            + &clause(&total.no_ttl, ", ", " with no expiry");
        match self.is_sample {
            true => format!(
                "An estimate from a sample of {}: about {sum}",
                format_count(self.total().keys)
            ),
            false if self.totals.estimates_sizes => format!("{sum}; sizes are estimates"),
            false => sum,
        }
    }
}

fn columns(first: &'static str) -> [Column; 5] {
    [
        first.into(),
        "keys".into(),
        Column::new("bytes").titled("memory"),
        "share".into(),
        Column::new("no_ttl").titled("no ttl"),
    ]
}

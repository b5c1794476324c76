//! The report of `analyze`.

use std::cmp::Reverse;

use super::origin::Origin;
use super::prefix_rows::{for_comparison, without_repeats};
use super::since::Growth;
use super::surroundings::Surroundings;
use super::totals::{Big, EXPIRIES, IDLE_TIMES, IdleTimes, SIZES, Totals};
use crate::model::{Column, Layout, Reply, Result};
use crate::render::report::{Report, Section, Shape};
use crate::render::{Printer, friendly, message};
use crate::syntax::{format_count, format_keys};
use crate::tools::cells::{self, count, share, size};
use crate::tools::prefixes::tree::{DEEPEST, Prefix, Tally};

const PRUNED: &str =
    "There were too many prefixes to keep them all, so rare ones may be counted too low.";

pub struct Analysis {
    pub totals: Totals,
    pub origin: Origin,
    /// The arguments that chose the keys.
    pub selection: String,
    pub surroundings: Surroundings,
    pub growth: Option<Growth>,
    /// The number of keys that the totals are a sample of, if they are one.
    pub population: Option<u64>,
}

impl Analysis {
    pub fn print(mut self, depth: u8, out: &mut Printer) -> Result<()> {
        out.report(self.report(depth))?;
        self.totals.denied.warn();
        if self.totals.hits_added > 0 {
            let hits = format_count(self.totals.hits_added);
            message::note(&format!("This scan added about {hits} to the server's keyspace_hits."));
        }
        if self.totals.prefixes.were_pruned {
            message::note(PRUNED);
        }
        Ok(())
    }

    fn measured(&self) -> Tally {
        self.totals.prefixes.total()
    }

    /// All that match, measured or not.
    fn keys(&self) -> u64 {
        self.measured().keys.max(self.population.unwrap_or(0))
    }

    fn row(&self, name: &[u8], tally: Tally) -> [Reply; 5] {
        self.scaled_row(name, tally, self.measured())
    }

    /// A part of what was `measured`, scaled up to all keys, and without what the server denied.
    fn scaled_row(&self, name: &[u8], tally: Tally, measured: Tally) -> [Reply; 5] {
        let scaled = |amount: u64| match measured.keys != self.keys() {
            true => (amount as f64 * self.keys() as f64 / measured.keys as f64).round() as u64,
            false => amount,
        };
        let (bytes, share) = match self.totals.has_sizes() {
            true => (size(scaled(tally.weight)), share(tally.weight, measured.weight)),
            false => (Reply::Nil, share(tally.keys, measured.keys)),
        };
        let no_ttl = if self.totals.has_ttls() { count(scaled(tally.marked)) } else { Reply::Nil };
        [Reply::text(name), count(scaled(tally.keys)), bytes, share, no_ttl]
    }

    fn report(&mut self, depth: u8) -> Report {
        let mut shown = without_repeats(&self.totals.prefixes.heaviest(self.totals.top, DEEPEST));
        shown.retain(|prefix| prefix.depth <= depth);
        let (carried, carries_all) = for_comparison(&mut self.totals.prefixes, self.totals.top);
        let biggest = self.totals.take_biggest();

        let Self { totals, origin, selection, surroundings, growth, population } = &*self;
        let is_estimate = population.is_some() || totals.estimates_sizes;
        let total = self.row(if is_estimate { b"estimate" } else { b"exact" }, self.measured());
        let [_, keys, bytes, _, no_ttl] = total.clone();
        let headline = self.headline(&bytes, &no_ttl);
        let takes_all = matches!(&**selection, "*" | "* --all-databases");
        let whole_database = bytes.as_int().filter(|_| takes_all).map(i64::unsigned_abs);
        let mut report = Report::default()
            .headline(&*headline)
            .note(origin.to_string())
            .figures([
                ("source", Reply::text(&*origin.source)),
                ("time", origin.time()),
                ("selection", Reply::text(&**selection)),
                ("keys", keys),
                ("bytes", bytes),
                ("no_ttl", no_ttl),
                ("estimate", Reply::Bool(is_estimate)),
                ("measured", count(self.measured().keys)),
                ("hits_added", count(totals.hits_added)),
            ])
            .only_in(Layout::DATA)
            .section(Section::new("total", &columns("total"), [total]))
            .only_in(&[Layout::Flat]);
        report.caveat = is_estimate.then_some(headline);
        if let Some(growth) = growth {
            report =
                surroundings.left_out().into_iter().fold(growth.add_to(report), Report::headline);
        }
        let all = self.measured();
        let sizes = self.histogram(["sizes", "size"], &SIZES, &totals.sizes, all);
        let expiries = self.histogram(["expiries", "expires in"], &EXPIRIES, &totals.expiries, all);
        report = report
            .section(self.types())
            .section(self.prefixes(&shown))
            .figures([("prefixes_pruned", Reply::Bool(totals.prefixes.were_pruned))])
            .only_in(Layout::DATA)
            .section(self.biggest(&biggest))
            .only_in(&[Layout::Page, Layout::Document])
            .section(sizes.each_called("size").titled("Sizes"))
            .section(expiries.each_called("expiry").titled("Expiry"))
            .section(self.idle_times(&totals.idle))
            .figures([("idle_measured", count(totals.idle.total.keys))])
            .only_in(Layout::DATA)
            .section(biggest_as_tallies(&biggest))
            .only_in(&[Layout::Flat]);
        let server = ("server", cells::text(origin.software));
        surroundings
            .add_to(report, whole_database)
            .section(self.prefix_totals(&carried))
            .only_in(&[Layout::Document])
            .figures([("prefix_totals_complete", Reply::Bool(carries_all)), server])
            .only_in(&[Layout::Document])
    }

    fn types(&self) -> Section {
        let mut types: Vec<_> = self.totals.types.iter().collect();
        types.sort_by_key(|(_, tally)| Reverse((tally.weight, tally.keys)));
        let rows = types.into_iter().map(|(name, tally)| self.row(name.name().as_bytes(), *tally));
        Section::new("types", &columns("type"), rows).each_called("type").titled("Types")
    }

    fn prefixes(&self, prefixes: &[Prefix]) -> Section {
        let mut rest = self.measured();
        prefixes.iter().filter(|prefix| prefix.depth == 1).for_each(|prefix| rest -= prefix.tally);
        let rest = (rest.keys > 0).then(|| self.row(b"(other)", rest).into());
        let rows = prefixes.iter().map(|Prefix { pattern, depth, tally }| {
            self.row(pattern, *tally).into_iter().chain([Reply::Int((*depth).into())])
        });
        let depth = [Column::new("depth").only_in(&[Layout::Document])];
        let section = Section::new("prefixes", &[&columns("prefix")[..], &depth].concat(), rows);
        section.each_called("prefix").titled("Prefixes").shaped(Shape::Tree { rest })
    }

    /// What a later `--since` compares with.
    fn prefix_totals(&self, prefixes: &[Prefix]) -> Section {
        let rows = prefixes.iter().map(|Prefix { pattern, depth, tally }| {
            let [name, keys, bytes, ..] = self.row(pattern, *tally);
            [name, keys, bytes, Reply::Int((*depth).into())]
        });
        Section::new("prefix_totals", &["prefix", "keys", "bytes", "depth"], rows)
    }

    fn biggest(&self, biggest: &[Big]) -> Section {
        let rows = biggest.iter().map(|big| {
            let key_type = cells::key_type(big.key_type.as_ref());
            let cells = [Reply::text(&*big.key.0), key_type, size(big.bytes), cells::ttl(big.ttl)];
            cells.into_iter().chain(big.database.map(|number| Reply::Int(number.into())))
        });
        let mut columns =
            vec!["key".into(), "type".into(), Column::new("bytes").titled("memory"), "ttl".into()];
        columns.extend(biggest.first().and_then(|big| big.database).map(|_| "database".into()));
        let title = self.population.map_or("Biggest keys", |_| "Biggest keys of the sample");
        Section::new("biggest", &columns, rows).titled(title)
    }

    /// It has no rows if no idle time is known.
    fn idle_times(&self, idle: &IdleTimes) -> Section {
        let tallies = if idle.has_any() { &idle.ranges[..] } else { &[] };
        let is_sample = idle.total.keys != self.keys();
        self.histogram(["idle", "idle for"], &IDLE_TIMES, tallies, idle.total)
            .titled(if is_sample { "Idle times, estimated from a sample" } else { "Idle times" })
    }

    fn histogram(
        &self,
        [name, range_title]: [&'static str; 2],
        ranges: &[(&str, u64)],
        tallies: &[Tally],
        measured: Tally,
    ) -> Section {
        let rows = ranges.iter().zip(tallies);
        let rows =
            rows.map(|((range, _), tally)| self.scaled_row(range.as_bytes(), *tally, measured));
        let [range, keys, bytes, share, no_ttl] = columns("range");
        let [share, no_ttl] = [share, no_ttl].map(|column| column.only_in(Layout::DATA));
        let columns = [range.titled(range_title), keys, bytes, share, no_ttl];
        Section::new(name, &columns, rows).shaped(Shape::Histogram("keys"))
    }

    fn headline(&self, bytes: &Reply, no_ttl: &Reply) -> String {
        let clause = |figure: &Reply, lead: &str, tail: &str| match figure {
            Reply::Nil => String::new(),
            figure => format!("{lead}{}{tail}", friendly(figure)),
        };
        let sum = format_keys(self.keys())
            + &clause(bytes, " in ", "")
            + &clause(no_ttl, ", ", " with no expiry");
        let measured = format_count(self.measured().keys);
        match self.population {
            Some(_) => format!("An estimate from a sample of {measured}: about {sum}"),
            None if self.totals.estimates_sizes => format!("{sum}; sizes are estimates"),
            None => sum,
        }
    }
}

/// With the columns of the other sections, so that all share one table.
fn biggest_as_tallies(biggest: &[Big]) -> Section {
    let rows = biggest.iter().map(|big| {
        let no_ttl = big.ttl.map_or(Reply::Nil, |ttl| count(ttl.left().is_none().into()));
        [Reply::text(&*big.key.0), count(1), size(big.bytes), Reply::Nil, no_ttl]
    });
    Section::new("biggest", &columns("key"), rows)
}

fn columns(first: &'static str) -> [Column; 5] {
    let (bytes, no_ttl) = (Column::new("bytes").titled("memory"), Column::new("no_ttl"));
    [first.into(), "keys".into(), bytes, "share".into(), no_ttl.titled("no ttl")]
}

//! What `analyze` has found, in each format.

use std::cmp::Reverse;

use colored::Colorize;

use super::totals::{Big, EXPIRIES, SIZES, Totals};
use crate::model::{Format, Reply, Result};
use crate::render::{Printer, bar, friendly, message};
use crate::syntax::{format_count, format_keys};
use crate::tools::cells::{self, count, share, size};
use crate::tools::drawing::{indented, print_section, wrapped};
use crate::tools::prefixes::tree::{Prefix, Tally};

pub struct Report {
    totals: Totals,
    prefixes: Vec<Prefix>,
    biggest: Vec<Big>,
    /// All that match, measured or not.
    keys: u64,
    is_estimate: bool,
    format: Format,
}

/// A tally as it is shown: scaled up from the sample, and without what the server denied.
struct Figures {
    keys: Reply,
    bytes: Reply,
    share: Reply,
    no_ttl: Reply,
}

impl Figures {
    fn behind(self, name: Reply) -> [Reply; 5] {
        [name, self.keys, self.bytes, self.share, self.no_ttl]
    }
}

impl Report {
    /// `population` is the number of keys that the census is a sample of, if it is one.
    pub fn new(mut totals: Totals, population: Option<u64>, depth: u8, format: Format) -> Self {
        Self {
            keys: population.unwrap_or(0).max(totals.prefixes.total().keys),
            is_estimate: population.is_some(),
            prefixes: totals.prefixes.heaviest(totals.top, depth),
            biggest: totals.take_biggest(),
            format,
            totals,
        }
    }

    pub fn print(&self, out: &mut Printer) -> Result<()> {
        match self.format {
            Format::Table => self.draw(out)?,
            Format::Json => out.print(self.document())?,
            Format::Plain | Format::Csv => out.print(self.flat())?,
        }
        out.flush()?;
        self.add_caveats();
        Ok(())
    }

    fn total(&self) -> Tally {
        self.totals.prefixes.total()
    }

    fn figures(&self, tally: Tally) -> Figures {
        let total = self.total();
        let scaled = |amount: u64| match self.is_estimate {
            true => (amount as f64 * self.keys as f64 / total.keys as f64).round() as u64,
            false => amount,
        };
        let is_known =
            |ranges: &[Tally]| total.keys == 0 || ranges.iter().any(|range| range.keys > 0);
        let (has_sizes, has_ttls) = (is_known(&self.totals.sizes), is_known(&self.totals.expiries));
        Figures {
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

    fn histograms(&self) -> [Vec<(Reply, Tally)>; 2] {
        [(&SIZES[..], &self.totals.sizes[..]), (&EXPIRIES, &self.totals.expiries)].map(
            |(ranges, tallies)| {
                ranges
                    .iter()
                    .zip(tallies)
                    .map(|((name, _), tally)| (Reply::text(*name), *tally))
                    .collect()
            },
        )
    }

    fn rows(&self, columns: [&'static str; 5], tallies: Vec<(Reply, Tally)>) -> Reply {
        let rows = tallies.into_iter().flat_map(|(name, tally)| self.figures(tally).behind(name));
        Reply::rows(&columns, rows.collect())
    }

    fn biggest(&self, size_title: &'static str) -> Reply {
        let rows = self.biggest.iter().flat_map(|big| {
            let key_type = cells::key_type(big.key_type.as_ref());
            [Reply::text(&*big.key.0), key_type, size(big.bytes), cells::ttl(big.ttl, self.format)]
        });
        Reply::rows(&["key", "type", size_title, "ttl"], rows.collect())
    }

    fn document(&self) -> Reply {
        let (total, [sizes, expiries]) = (self.figures(self.total()), self.histograms());
        let columns = |name| [name, "keys", "bytes", "share", "no_ttl"];
        let prefixes = self.prefixes.iter().flat_map(|prefix| {
            let cells = self.figures(prefix.tally).behind(Reply::text(&*prefix.pattern));
            cells.into_iter().chain([Reply::Int(prefix.depth.into())])
        });
        Reply::record([
            ("keys", total.keys),
            ("bytes", total.bytes),
            ("no_ttl", total.no_ttl),
            ("estimate", Reply::Bool(self.is_estimate)),
            ("measured", count(self.total().keys)),
            ("types", self.rows(columns("type"), self.types())),
            (
                "prefixes",
                Reply::rows(&[&columns("prefix")[..], &["depth"]].concat(), prefixes.collect()),
            ),
            ("prefixes_pruned", Reply::Bool(self.totals.prefixes.were_pruned)),
            ("biggest", self.biggest("bytes")),
            ("sizes", self.rows(columns("range"), sizes)),
            ("expiries", self.rows(columns("range"), expiries)),
        ])
    }

    /// One table, whose first column says which part of the report a row is from.
    fn flat(&self) -> Reply {
        let [sizes, expiries] = self.histograms();
        let total =
            (Reply::text(if self.is_estimate { "estimate" } else { "exact" }), self.total());
        let prefixes =
            self.prefixes.iter().map(|prefix| (Reply::text(&*prefix.pattern), prefix.tally));
        let sections = [
            ("total", vec![total]),
            ("type", self.types()),
            ("prefix", prefixes.collect()),
            ("size", sizes),
            ("expiry", expiries),
        ];
        let tallies = sections.into_iter().flat_map(|(section, rows)| {
            rows.into_iter().map(move |(name, tally)| (section, self.figures(tally).behind(name)))
        });
        let biggest = self.biggest.iter().map(|big| {
            let no_ttl = big.ttl.map_or(Reply::Nil, |ttl| count(ttl.left().is_none().into()));
            ("biggest", [Reply::text(&*big.key.0), count(1), size(big.bytes), Reply::Nil, no_ttl])
        });
        let rows = tallies
            .chain(biggest)
            .flat_map(|(section, cells)| [Reply::text(section)].into_iter().chain(cells));
        Reply::rows(&["section", "name", "keys", "bytes", "share", "no_ttl"], rows.collect())
    }

    fn draw(&self, out: &mut Printer) -> Result<()> {
        out.print_text(&format!("{}\n", wrapped(&self.headline(), out.width(), "").bold()))?;
        if self.keys == 0 {
            return Ok(());
        }
        let columns = |name| [name, "keys", "memory", "share", "no ttl"];
        print_section(out, "Types", self.rows(columns("type"), self.types()))?;
        print_section(out, "Prefixes", self.rows(columns("prefix"), self.tree()))?;
        let [sizes, expiries] = self.histograms();
        let bar_width = usize::from(out.width().unwrap_or(80)).saturating_sub(46).clamp(4, 40);
        if !self.biggest.is_empty() {
            let title =
                if self.is_estimate { "Biggest keys of the sample" } else { "Biggest keys" };
            print_section(out, title, self.biggest("memory"))?;
            print_section(out, "Sizes", self.bars("size", sizes, bar_width))?;
        }
        print_section(out, "Expiry", self.bars("expires in", expiries, bar_width))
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
        match self.is_estimate {
            true => format!(
                "An estimate from a sample of {}: about {sum}",
                format_count(self.total().keys)
            ),
            false => sum,
        }
    }

    /// The prefixes, and what they leave of the total.
    fn tree(&self) -> Vec<(Reply, Tally)> {
        let mut rest = self.total();
        for Prefix { tally, .. } in self.prefixes.iter().filter(|prefix| prefix.depth == 1) {
            rest.keys -= tally.keys;
            rest.weight = rest.weight.saturating_sub(tally.weight);
            rest.marked -= tally.marked;
        }
        let lines = self.prefixes.iter().map(|prefix| (indented(prefix), prefix.tally));
        lines.chain((rest.keys > 0).then(|| (Reply::text("(other)"), rest))).collect()
    }

    fn bars(&self, title: &'static str, ranges: Vec<(Reply, Tally)>, width: usize) -> Reply {
        let fullest = ranges.iter().map(|(_, tally)| tally.keys).max().unwrap_or(0);
        let rows =
            ranges.into_iter().filter(|(_, tally)| tally.keys > 0).flat_map(|(name, tally)| {
                let Figures { keys, bytes, .. } = self.figures(tally);
                [name, keys, bytes, Reply::text(bar(tally.keys as f64, fullest as f64, width))]
            });
        Reply::rows(&[title, "keys", "memory", "by keys"], rows.collect())
    }

    fn add_caveats(&self) {
        self.totals.denied.warn();
        if self.is_estimate && self.format != Format::Table {
            message::note(&self.headline());
        }
        if self.totals.prefixes.were_pruned {
            message::note(
                "There were too many prefixes to keep them all, so rare ones may be counted too low.",
            );
        }
    }
}

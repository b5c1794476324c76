//! The table of figures for people, with a column for each operation or each cache.

use std::time::Duration;

use super::chart;
use super::report::latencies;
use super::tally::{Run, Tally};
use crate::model::{Reply, Table};
use crate::render::friendly;
use crate::syntax::format_count;

pub struct Column<'a> {
    pub title: &'static str,
    pub run: &'a Run,
    pub tally: Tally,
}

/// The figures run down the page, so that it fits a narrow terminal.
pub fn table(columns: &[Column], two_level: bool, compares: bool) -> Reply {
    let titles = columns.iter().map(|column| column.title.into());
    let mut table =
        Table { columns: ["figure".into()].into_iter().chain(titles).collect(), cells: Vec::new() };
    table.columns.extend(compares.then(|| "ratio".into()));
    let figures: Vec<_> = columns.iter().map(|column| figures(column, two_level)).collect();
    for (row, (name, first)) in figures[0].iter().enumerate() {
        table.cells.push(Reply::text(*name));
        table.cells.extend(figures.iter().map(|column| Reply::Number(column[row].1.text())));
        if compares {
            let ratio = figures[1][row]
                .1
                .amount()
                .zip(first.amount())
                .map(|(second, first)| second / first);
            table
                .cells
                .push(Reply::Number(ratio.map_or("-".into(), |ratio| format!("{ratio:.2}×"))));
        }
    }
    Reply::Rows(Box::new(table))
}

enum Figure {
    Count(u64),
    Rate(f64),
    Time(Option<Duration>),
    Share(Option<f64>),
}

impl Figure {
    fn text(&self) -> String {
        match *self {
            Self::Count(count) => format_count(count),
            Self::Rate(rate) => chart::per_second(rate),
            Self::Time(time) => chart::latency(time),
            Self::Share(share) => share.map_or("-".into(), |share| friendly(&Reply::Ratio(share))),
        }
    }

    /// The number, for those figures that are worth dividing.
    fn amount(&self) -> Option<f64> {
        let amount = match *self {
            Self::Rate(rate) => rate,
            Self::Time(time) => time?.as_secs_f64(),
            Self::Count(_) | Self::Share(_) => return None,
        };
        (amount > 0.0).then_some(amount)
    }
}

fn figures(Column { run, tally, .. }: &Column, two_level: bool) -> Vec<(&'static str, Figure)> {
    let mut figures = vec![
        ("samples", Figure::Count(tally.samples())),
        ("throughput", Figure::Rate(run.rate_of(tally))),
    ];
    let spoken = |name| if name == "p50" { "median" } else { name };
    figures.extend(latencies(tally).map(|(name, time)| (spoken(name), Figure::Time(time))));
    figures.push(("errors", Figure::Count(tally.errors)));
    figures.push(("hit ratio", Figure::Share(tally.hit_ratio())));
    figures.extend(two_level.then(|| ("near hits", Figure::Share(tally.near_hit_ratio()))));
    figures
}

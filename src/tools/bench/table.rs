//! The table of figures for people, with a column for each operation or each cache.

use super::chart;
use super::figures::latencies;
use super::results::{Run, Samples};
use crate::model::{Reply, Unit};
use crate::render::Section;
use crate::tools::cells::count;

pub struct Column<'a> {
    pub title: &'static str,
    pub run: &'a Run,
    pub samples: Samples,
}

/// One row for each figure, so that it fits a narrow terminal.
pub fn table(columns: &[Column], two_level: bool) -> Section {
    Section::new("figures", &titles(columns), rows(columns, two_level))
}

/// Two caches, and the ratio of the second to the first.
pub fn comparison(columns: &[Column; 2], two_level: bool) -> Section {
    let amount = |cell: &Reply| match *cell {
        Reply::Rate(rate) if rate > 0.0 => Some(rate),
        Reply::Quantity(nanos @ 1.., Unit::Nanos) => Some(nanos as f64),
        _ => None,
    };
    let rows = rows(columns, two_level).into_iter().map(|row| {
        let ratio = amount(&row[2]).zip(amount(&row[1]));
        let ratio = ratio.map_or("-".into(), |(second, first)| format!("{:.2}×", second / first));
        row.into_iter().chain([Reply::Number(ratio)])
    });
    Section::new("comparison", &[titles(columns), vec!["ratio"]].concat(), rows)
}

fn titles(columns: &[Column]) -> Vec<&'static str> {
    ["figure"].into_iter().chain(columns.iter().map(|column| column.title)).collect()
}

fn rows(columns: &[Column], two_level: bool) -> Vec<Vec<Reply>> {
    let figures: Vec<_> = columns.iter().map(|column| figures(column, two_level)).collect();
    let row = |(index, (name, _)): (usize, &(&str, Reply))| {
        let cells = figures.iter().map(|column| match &column[index].1 {
            Reply::Nil => Reply::Number("-".into()),
            cell => cell.clone(),
        });
        [Reply::text(*name)].into_iter().chain(cells).collect()
    };
    figures[0].iter().enumerate().map(row).collect()
}

fn figures(Column { run, samples, .. }: &Column, two_level: bool) -> Vec<(&'static str, Reply)> {
    let mut figures = vec![
        ("samples", count(samples.samples())),
        ("throughput", Reply::Rate(run.rate_of(samples))),
    ];
    let share = |share: Option<f64>| share.map_or(Reply::Nil, Reply::Ratio);
    let label = |name| if name == "p50" { "median" } else { name };
    figures.extend(latencies(samples).map(|(name, time)| (label(name), chart::latency(time))));
    figures.push(("errors", count(samples.errors)));
    figures.push(("hit ratio", share(samples.hit_ratio())));
    figures.extend(two_level.then(|| ("near hits", share(samples.near_hit_ratio()))));
    figures
}

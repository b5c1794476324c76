//! The report of a load test for people.

use std::ops::RangeInclusive;
use std::time::Duration;

use colored::Colorize;

use super::chart;
use super::load::Load;
use super::report::{latencies, operations};
use super::tally::{Run, Tally};
use super::trial::{Role, Trial, clients_in_words};
use crate::model::{Reply, Result, Table};
use crate::render::{Printer, friendly};
use crate::syntax::{format_count, format_duration, format_size, printable};

/// Bars longer than this say no more.
const WIDEST: usize = 100;

struct Column<'a> {
    title: String,
    run: &'a Run,
    tally: Tally,
}

pub fn show(trials: &[Trial], load: &Load, ramp: bool, out: &mut Printer) -> Result<()> {
    let width = out.width().map_or(80, usize::from).min(WIDEST);
    out.print_text(&wrapped(&describe(load), width).dimmed().to_string())?;
    for trial in trials {
        let run = trial.main_run();
        let name =
            if trials.len() > 1 { format!("{}: ", title(trial, trials)) } else { String::new() };
        out.print_text(&format!(
            "\n{}\n",
            printable(format!("{name}{}", trial.cache).as_bytes()).bold()
        ))?;
        if ramp {
            out.print_text(&format!(
                "{}{}\n",
                chart::ramp(trial, width),
                wrapped(&verdict(trial), width)
            ))?;
        }
        out.print_text(&format!(
            "{} for {}\n",
            clients_in_words(run.clients),
            format_duration(run.elapsed)
        ))?;
        let columns = operations(run).into_iter().map(|(title, tally)| Column {
            title: title.into(),
            run,
            tally,
        });
        out.print(table(&columns.collect::<Vec<_>>(), trial.role == Role::TwoLevel, false))?;
        out.print_text(&chart::histogram(&run.total(), width))?;
    }
    if let [_, second] = trials {
        let columns = trials.iter().map(|trial| {
            let run = trial.main_run();
            Column { title: title(trial, trials).into(), run, tally: run.total() }
        });
        out.print_text(&format!("\n{}\n", "Side by side".bold()))?;
        out.print(table(&columns.collect::<Vec<_>>(), second.role == Role::TwoLevel, true))?;
    }
    Ok(())
}

fn title(trial: &Trial, trials: &[Trial]) -> &'static str {
    match trial.role {
        Role::Target if trials.iter().any(|other| other.role == Role::TwoLevel) => "far alone",
        Role::Target => "target",
        Role::Against => "against",
        Role::TwoLevel => "two levels",
    }
}

fn describe(load: &Load) -> Vec<String> {
    let mix = match (load.ratio.reads, load.ratio.writes) {
        (_, 0) => "reads only".into(),
        (0, _) => "writes only".into(),
        (reads, writes) => format!("{reads}:{writes} reads to writes"),
    };
    let parts = [
        Some(mix),
        Some(format!("{} keys", format_count(load.keys))),
        Some(load.zipf.as_ref().map_or("uniform".into(), |zipf| format!("Zipf {}", zipf.skew))),
        Some(format!("values of {}", span(&load.value_size, format_size))),
        Some(format!("pipeline {}", load.pipeline)),
        load.think.as_ref().map(|think| format!("think {}", span(think, format_duration))),
        load.rate.map(|rate| format!("{}/s offered", format_count(rate.into()))),
    ];
    parts.into_iter().flatten().collect()
}

fn span<T: Copy + PartialEq>(range: &RangeInclusive<T>, format: fn(T) -> String) -> String {
    match (*range.start(), *range.end()) {
        (low, high) if low == high => format(low),
        (low, high) => format!("{} to {}", format(low), format(high)),
    }
}

fn verdict(trial: &Trial) -> Vec<String> {
    let clients = clients_in_words(trial.main_run().clients);
    match trial.knee() {
        Some(_) => vec![
            format!("The knee is at {clients}"),
            "past which throughput gains under 10%.".into(),
        ],
        None => {
            vec![format!("No knee up to {clients}"), "where throughput was still rising.".into()]
        }
    }
}

/// The phrases with commas between them, on as many lines as they need.
fn wrapped(phrases: &[String], width: usize) -> String {
    let mut lines: Vec<String> = Vec::new();
    for phrase in phrases {
        match lines.last_mut() {
            Some(line) if line.len() + phrase.len() + 3 <= width => *line += &format!(", {phrase}"),
            _ => lines.push(phrase.clone()),
        }
    }
    lines.join(",\n") + "\n"
}

/// The figures run down the page, so that it fits a narrow terminal.
fn table(columns: &[Column], two_level: bool, compares: bool) -> Reply {
    let titles = columns.iter().map(|column| column.title.clone().into());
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

//! The report of a load test for people.

use std::ops::RangeInclusive;

use colored::Colorize;

use super::chart;
use super::load::Load;
use super::report::operations;
use super::table::{Column, table};
use super::trial::{Role, Trial, clients_in_words};
use crate::model::Result;
use crate::render::Printer;
use crate::syntax::{escape_controls, format_count, format_duration, format_size};

/// Bars longer than this say no more.
const WIDEST: usize = 100;

pub fn show(trials: &[Trial], load: &Load, out: &mut Printer) -> Result<()> {
    let width = out.width().map_or(80, usize::from).min(WIDEST);
    out.print_text(&format!("{}\n", textwrap::fill(&describe(load), width).dimmed()))?;
    for trial in trials {
        let run = trial.main_run();
        let name =
            if trials.len() > 1 { format!("{}: ", title(trial, trials)) } else { String::new() };
        out.print_text(&format!(
            "\n{}\n",
            escape_controls(format!("{name}{}", trial.cache).as_bytes()).bold()
        ))?;
        if load.ramp {
            out.print_text(&format!(
                "{}{}\n\n",
                chart::ramp(trial, width),
                textwrap::fill(&verdict(trial), width)
            ))?;
        }
        out.print_text(&format!(
            "{} for {}\n",
            clients_in_words(run.clients),
            format_duration(run.elapsed)
        ))?;
        let columns =
            operations(run).into_iter().map(|(title, tally)| Column { title, run, tally });
        out.print(table(&columns.collect::<Vec<_>>(), trial.role == Role::TwoLevel, false))?;
        out.print_text(&chart::histogram(&run.total(), width))?;
    }
    if let [_, second] = trials {
        let columns = trials.iter().map(|trial| {
            let run = trial.main_run();
            Column { title: title(trial, trials), run, tally: run.total() }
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

fn describe(load: &Load) -> String {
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
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn span<T: Copy + PartialEq>(range: &RangeInclusive<T>, format: fn(T) -> String) -> String {
    match (*range.start(), *range.end()) {
        (low, high) if low == high => format(low),
        (low, high) => format!("{} to {}", format(low), format(high)),
    }
}

fn verdict(trial: &Trial) -> String {
    let clients = clients_in_words(trial.main_run().clients);
    match trial.knee() {
        Some(_) => format!("The knee is at {clients}, past which throughput gains under 10%."),
        None => format!("No knee up to {clients}, where throughput was still rising."),
    }
}

//! The report of a load test for people.

use std::ops::RangeInclusive;

use super::chart;
use super::figures::operations;
use super::load::Load;
use super::table::{Column, comparison, table};
use super::trial::{Role, Trial, clients_in_words};
use crate::model::Layout;
use crate::render::Report;
use crate::syntax::{format_count, format_duration, format_size};

const PAGE: &[Layout] = &[Layout::Page];

pub fn report(trials: &[Trial], load: &Load) -> Report {
    let mut report = Report::default().note(describe(load));
    for trial in trials {
        let run = trial.main_run();
        let name =
            if trials.len() > 1 { format!("{}: ", title(trial, trials)) } else { String::new() };
        report = report.headline(name + &trial.cache);
        if load.ramp {
            report = report.section(chart::ramp(trial)).only_in(PAGE).text(verdict(trial));
        }
        let columns =
            operations(run).into_iter().map(|(title, tally)| Column { title, run, tally });
        report = report
            .text(format!("{} for {}", clients_in_words(run.clients), format_duration(run.elapsed)))
            .section(table(&columns.collect::<Vec<_>>(), trial.role == Role::TwoLevel))
            .only_in(PAGE)
            .section(chart::histogram(&run.total()))
            .only_in(PAGE);
    }
    let [first, second] = trials else { return report };
    let columns = [first, second].map(|trial| {
        let run = trial.main_run();
        Column { title: title(trial, trials), run, tally: run.total() }
    });
    report
        .section(comparison(&columns, second.role == Role::TwoLevel).titled("Side by side"))
        .only_in(PAGE)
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

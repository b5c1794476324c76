//! The report of a load test for people.

use std::ops::RangeInclusive;

use super::chart;
use super::figures::operations;
use super::load::Load;
use super::measurement::{Measurement, Role, clients_in_words};
use super::table::{Column, comparison, table};
use crate::model::Layout;
use crate::render::Report;
use crate::syntax::{format_count, format_duration, format_size};

const PAGE: &[Layout] = &[Layout::Page];

pub fn report(measurements: &[Measurement], load: &Load) -> Report {
    let mut report = Report::default().note(describe(load));
    for measurement in measurements {
        let run = measurement.main_run();
        report = report.headline(match measurements {
            [_] => measurement.cache.clone(),
            _ => format!("{}: {}", title(measurement, measurements), measurement.cache),
        });
        if load.ramp {
            let chart = chart::ramp(measurement);
            report = report.section(chart).only_in(PAGE).text(describe_knee(measurement));
        }
        let columns =
            operations(run).into_iter().map(|(title, samples)| Column { title, run, samples });
        report = report
            .text(format!("{} for {}", clients_in_words(run.clients), format_duration(run.elapsed)))
            .section(table(&columns.collect::<Vec<_>>(), measurement.role == Role::TwoLevel))
            .only_in(PAGE)
            .section(chart::histogram(&run.total()))
            .only_in(PAGE);
    }
    let [first, second] = measurements else { return report };
    let columns = [first, second].map(|measurement| {
        let run = measurement.main_run();
        Column { title: title(measurement, measurements), run, samples: run.total() }
    });
    let both = comparison(&columns, second.role == Role::TwoLevel);
    report.section(both.titled("Side by side")).only_in(PAGE)
}

fn title(measurement: &Measurement, measurements: &[Measurement]) -> &'static str {
    let has_near = measurements.iter().any(|other| other.role == Role::TwoLevel);
    match measurement.role {
        Role::Target if has_near => "far alone",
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

fn describe_knee(measurement: &Measurement) -> String {
    let clients = clients_in_words(measurement.main_run().clients);
    match measurement.knee() {
        Some(_) => format!("The knee is at {clients}, past which throughput gains under 10%."),
        None => format!("No knee up to {clients}, where throughput was still rising."),
    }
}

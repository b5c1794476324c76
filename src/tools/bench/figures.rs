//! The figures of a load test, for programs.

use std::time::Duration;

use super::load::Load;
use super::measurement::{Measurement, Role};
use super::results::{Run, Samples};
use crate::model::{Column, Layout, Reply, Table};
use crate::render::report::{Figures, Report, leaves};

pub fn add(mut report: Report, measurements: &[Measurement], load: &Load) -> Report {
    let mut fields = Vec::new();
    for measurement in measurements {
        let own = measurement_fields(measurement, load);
        match measurement.role {
            Role::Target => fields.extend(own),
            Role::Against => fields.push(("against", Reply::record(own))),
            Role::TwoLevel => fields.push(("near", Reply::record(own))),
        }
    }
    report.spreadsheet = Some(rows(measurements));
    report.figures(fields).only_in(Layout::DATA)
}

/// Each operation that the run had, and their total.
pub fn operations(run: &Run) -> Vec<(&'static str, Samples)> {
    let mut parts = vec![("read", run.reads.clone()), ("write", run.writes.clone())];
    parts.retain(|(_, samples)| samples.requests() > 0);
    parts.into_iter().chain([("total", run.total())]).collect()
}

pub fn latencies(samples: &Samples) -> [(&'static str, Option<Duration>); 7] {
    [
        ("mean", samples.mean()),
        ("p50", samples.quantile(0.5)),
        ("p90", samples.quantile(0.9)),
        ("p95", samples.quantile(0.95)),
        ("p99", samples.quantile(0.99)),
        ("p99.9", samples.quantile(0.999)),
        ("max", samples.quantile(1.0)),
    ]
}

fn measurement_fields(measurement: &Measurement, load: &Load) -> Figures {
    let mut fields = vec![
        ("target", Reply::text(measurement.cache.as_str())),
        ("keys", Reply::unsigned(load.keys)),
        ("pipeline", Reply::Int(load.pipeline.into())),
    ];
    fields.extend(run_fields(measurement.main_run(), measurement.role));
    if load.ramp {
        let steps =
            measurement.runs.iter().map(|run| Reply::record(run_fields(run, measurement.role)));
        let knee = measurement.knee().map_or(Reply::Nil, |run| Reply::Int(run.clients.into()));
        fields.extend([("knee", knee), ("ramp", Reply::List(steps.collect()))]);
    }
    fields
}

fn run_fields(run: &Run, role: Role) -> Figures {
    let two_level = role == Role::TwoLevel;
    let mut fields = vec![
        ("clients", Reply::Int(run.clients.into())),
        ("seconds", rounded(Some(run.elapsed.as_secs_f64()))),
        ("unsent", Reply::unsigned(run.unsent)),
    ];
    fields.extend(figures(run, &run.total(), two_level));
    let parts = [("read", &run.reads), ("write", &run.writes)];
    let parts =
        parts.map(|(name, samples)| (name, Reply::record(figures(run, samples, two_level))));
    fields.push(("operations", Reply::record(parts)));
    fields
}

fn figures(run: &Run, samples: &Samples, two_level: bool) -> Figures {
    let millis = |time: Option<Duration>| rounded(time.map(|time| time.as_secs_f64() * 1000.0));
    let mut fields = vec![
        ("requests", Reply::unsigned(samples.requests())),
        ("samples", Reply::unsigned(samples.samples())),
        ("errors", Reply::unsigned(samples.errors)),
        ("throughput", rounded(Some(run.rate_of(samples)))),
        ("latency_ms", Reply::record(latencies(samples).map(|(name, time)| (name, millis(time))))),
        ("hit_ratio", rounded(samples.hit_ratio())),
    ];
    fields.extend(two_level.then(|| ("near_hit_ratio", rounded(samples.near_hit_ratio()))));
    fields
}

/// A row for each operation of each run.
fn rows(measurements: &[Measurement]) -> Reply {
    let two_level = measurements.iter().any(|measurement| measurement.role == Role::TwoLevel);
    let mut table = Table { columns: Vec::new(), cells: Vec::new() };
    for measurement in measurements {
        for run in &measurement.runs {
            for (operation, samples) in operations(run) {
                let labels = [
                    ("target", Reply::text(measurement.cache.as_str())),
                    ("clients", Reply::Int(run.clients.into())),
                    ("operation", Reply::text(operation)),
                ];
                let fields = labels.into_iter().chain(figures(run, &samples, two_level));
                let row: Vec<_> = fields.flat_map(|(name, value)| leaves(name, &value)).collect();
                table.columns = row.iter().map(|(name, _)| Column::new(name.clone())).collect();
                table.cells.extend(row.into_iter().map(|(_, cell)| cell));
            }
        }
    }
    Reply::Rows(Box::new(table))
}

fn rounded(number: Option<f64>) -> Reply {
    number.map_or(Reply::Nil, |number| Reply::Float((number * 10_000.0).round() / 10_000.0))
}

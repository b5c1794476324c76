//! The figures of a load test, for programs.

use std::time::Duration;

use super::load::Load;
use super::tally::{Run, Tally};
use super::trial::{Role, Trial};
use crate::model::{Column, Layout, Reply, Table};
use crate::render::report::{Figures, Report, leaves};

pub fn add(mut report: Report, trials: &[Trial], load: &Load) -> Report {
    let mut fields = Vec::new();
    for trial in trials {
        let own = trial_fields(trial, load);
        match trial.role {
            Role::Target => fields.extend(own),
            Role::Against => fields.push(("against", Reply::record(own))),
            Role::TwoLevel => fields.push(("near", Reply::record(own))),
        }
    }
    report.spreadsheet = Some(rows(trials));
    report.figures(fields).only_in(Layout::DATA)
}

/// Each operation that the run had, and their total.
pub fn operations(run: &Run) -> Vec<(&'static str, Tally)> {
    let parts = [("read", &run.reads), ("write", &run.writes)].into_iter();
    let parts =
        parts.filter(|(_, tally)| tally.requests() > 0).map(|(name, tally)| (name, tally.clone()));
    parts.chain([("total", run.total())]).collect()
}

pub fn latencies(tally: &Tally) -> [(&'static str, Option<Duration>); 7] {
    [
        ("mean", tally.mean()),
        ("p50", tally.quantile(0.5)),
        ("p90", tally.quantile(0.9)),
        ("p95", tally.quantile(0.95)),
        ("p99", tally.quantile(0.99)),
        ("p99.9", tally.quantile(0.999)),
        ("max", tally.quantile(1.0)),
    ]
}

fn trial_fields(trial: &Trial, load: &Load) -> Figures {
    let mut fields = vec![
        ("target", Reply::text(trial.cache.as_str())),
        ("keys", Reply::unsigned(load.keys)),
        ("pipeline", Reply::Int(load.pipeline.into())),
    ];
    fields.extend(run_fields(trial.main_run(), trial.role));
    if load.ramp {
        let steps = trial.runs.iter().map(|run| Reply::record(run_fields(run, trial.role)));
        fields
            .push(("knee", trial.knee().map_or(Reply::Nil, |run| Reply::Int(run.clients.into()))));
        fields.push(("ramp", Reply::List(steps.collect())));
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
    let parts = parts.map(|(name, tally)| (name, Reply::record(figures(run, tally, two_level))));
    fields.push(("operations", Reply::record(parts)));
    fields
}

fn figures(run: &Run, tally: &Tally, two_level: bool) -> Figures {
    let millis = |time: Option<Duration>| rounded(time.map(|time| time.as_secs_f64() * 1000.0));
    let mut fields = vec![
        ("requests", Reply::unsigned(tally.requests())),
        ("samples", Reply::unsigned(tally.samples())),
        ("errors", Reply::unsigned(tally.errors)),
        ("throughput", rounded(Some(run.rate_of(tally)))),
        ("latency_ms", Reply::record(latencies(tally).map(|(name, time)| (name, millis(time))))),
        ("hit_ratio", rounded(tally.hit_ratio())),
    ];
    fields.extend(two_level.then(|| ("near_hit_ratio", rounded(tally.near_hit_ratio()))));
    fields
}

/// A row for each operation of each run.
fn rows(trials: &[Trial]) -> Reply {
    let two_level = trials.iter().any(|trial| trial.role == Role::TwoLevel);
    let mut table = Table { columns: Vec::new(), cells: Vec::new() };
    for trial in trials {
        for run in &trial.runs {
            for (operation, tally) in operations(run) {
                let labels = [
                    ("target", Reply::text(trial.cache.as_str())),
                    ("clients", Reply::Int(run.clients.into())),
                    ("operation", Reply::text(operation)),
                ];
                let fields = labels.into_iter().chain(figures(run, &tally, two_level));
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

//! What the tools here tell the user: progress, the keys that were left out, and the summary.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::databases;
use crate::backend::records::Batch;
use crate::model::record::LeftOut;
use crate::model::{Exit, Layout, Reply, Result, Unit};
use crate::render::{self, Printer, message};
use crate::syntax::{format_keys, quote_if_needed};
use crate::tools::Progress;
use crate::tools::selection::KeyWarnings;

/// Shows a job's progress, and lists the keys that it leaves out.
pub struct Tracker {
    pub progress: Progress,
    /// Of the latest batch, under `--all-databases`.
    pub database: Option<u32>,
    left_out: LeftOutList,
    passed_over: BTreeSet<String>,
}

impl Tracker {
    pub fn new(label: &'static str, expected: Option<u64>) -> Self {
        Self {
            progress: Progress::new(label, expected),
            database: None,
            left_out: LeftOutList::default(),
            passed_over: BTreeSet::new(),
        }
    }

    pub fn count(&mut self, batch: &Batch) {
        self.database = batch.database;
        let keys = batch.records.iter().filter(|record| record.completes_key()).count();
        self.progress.advance(keys as u64);
        self.list(&batch.left_out);
        self.passed_over.extend(batch.passed_over.iter().cloned());
    }

    pub fn list(&mut self, keys: &[LeftOut]) {
        self.left_out.add(keys, self.database, &self.progress);
    }

    /// Removes the progress bar. `scope` is what the other databases were left out of.
    pub fn close(self, scope: &'static str, other_databases: Vec<u32>) -> Summary {
        drop(self.progress);
        let (left_out, passed_over) = (self.left_out.finish(), self.passed_over);
        Summary { left_out, scope, other_databases, passed_over }
    }
}

/// Warns of each key that a job leaves out.
#[derive(Default)]
pub struct LeftOutList(KeyWarnings);

impl LeftOutList {
    pub fn add(&mut self, keys: &[LeftOut], database: Option<u32>, progress: &Progress) {
        for LeftOut { key, reason } in keys.iter().filter(|_| self.0.shows_next()) {
            let place = database.map(|number| format!(" in database {number}")).unwrap_or_default();
            let line = format!("left out {}{place}: {reason}", quote_if_needed(key));
            progress.suspend(|| message::warning(&line));
        }
    }

    /// Returns their number.
    pub fn finish(self) -> u64 {
        self.0.finish("left out")
    }
}

#[derive(Default)]
pub struct Summary {
    pub left_out: u64,
    scope: &'static str,
    other_databases: Vec<u32>,
    passed_over: BTreeSet<String>,
}

impl Summary {
    /// Prints it as the command's result.
    pub fn print(self, out: &mut Printer, counts: &[(&'static str, u64)]) -> Result<Exit> {
        let counts = counts.iter().copied().chain([("left_out", self.left_out)]);
        let fields: Vec<_> =
            counts.map(|(name, count)| (name, Reply::quantity(count, Unit::Count))).collect();

        let numbers = self.other_databases.iter().map(|number| Reply::Int((*number).into()));
        let others = ("other_databases", Reply::List(numbers.collect()));
        let extras = self.passed_over.iter().map(|what| Reply::text(what.as_str()));
        let extras =
            (!self.passed_over.is_empty()).then(|| ("not_copied", Reply::List(extras.collect())));
        let report = render::Report::default().figures(fields);
        let report = report.figures([others].into_iter().chain(extras));
        let printed = out.report(report.only_in(&[Layout::Document]));
        self.conclude().after(printed)
    }

    /// Prints it on stderr, for a command whose result is something else.
    pub fn note(self, mut text: String) -> Exit {
        if self.left_out > 0 {
            let _ = write!(text, "; {} left out", format_keys(self.left_out));
        }
        message::note(&text);
        self.conclude()
    }

    /// Says what was not covered, and gives the exit code.
    pub fn conclude(self) -> Exit {
        if !self.other_databases.is_empty() {
            let (others, scope) = (databases::name(&self.other_databases), self.scope);
            message::note(&format!("{scope} does not cover the keys in {others}"));
        }
        for what in &self.passed_over {
            message::warning(&format!("{} does not cover {what}", self.scope));
        }
        if self.left_out > 0 { Exit::Incomplete } else { Exit::Done }
    }
}

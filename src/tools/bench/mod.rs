//! `bench`: how much load a cache takes, and its latency at that load.

mod chart;
mod client;
mod dataset;
mod event_loop;
mod figures;
mod load;
mod measurement;
mod meter;
mod options;
mod page;
mod results;
mod schedule;
mod table;
mod zipf;

use load::Load;
use measurement::{Measurement, Role};
pub use options::Bench;
use results::Run;

use crate::model::{Error, Exit, Result};
use crate::net::interrupt;
use crate::render::message;
use crate::syntax::format_count;
use crate::target::Target;
use crate::tools::near_cache::levels::{Level, Levels, Near};
use crate::tools::{Context, Job};

impl Job for Bench {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let load = Load::new(&self)?;
        let mut caches = self.caches(context)?;
        for backend in caches.iter_mut().flat_map(|(_, levels)| levels.each()) {
            if let target @ Target { read_only: true, .. } = backend.target() {
                let why = format!("{target} is read-only here, and `bench` stores keys");
                return Err(Error::refused(why));
            }
        }
        for (_, levels) in &mut caches {
            // With two levels only the near one needs checking: the far one is the target.
            dataset::check_capacity(levels.at(Level::Near), &load, context.yes, context.stdin)?;
        }
        interrupt::with_cleanup(|| {
            let mut measurements = Vec::new();
            let measured = caches.iter_mut().try_for_each(|(role, levels)| {
                measurements.push(store_and_measure(*role, levels, &load)?);
                interrupt::check()
            });
            // What was measured before an error or a signal is still worth having.
            if !measurements.is_empty() {
                let page = page::report(&measurements, &load);
                context.out.report(figures::add(page, &measurements, &load))?;
            }
            let exit = measurements.iter().map(report_errors).max().unwrap_or(Exit::Done);
            measured.map(|()| exit)
        })
    }
}

impl Bench {
    /// The caches to measure, in turn.
    fn caches(&self, context: &Context) -> Result<Vec<(Role, Levels)>> {
        let levels = |far, near| Levels { far, near, margin: None };
        let mut caches = vec![(Role::Target, levels(context.backend.reopen(), None))];
        if let Some(name) = &self.against {
            caches.push((Role::Against, levels((context.open)(name)?, None)));
        }
        if let Some(name) = &self.near {
            let near = Near::open(context, name, self.near_ttl)?;
            caches.push((Role::TwoLevel, levels(context.backend.reopen(), Some(near))));
        }
        Ok(caches)
    }
}

/// Stores the keys, measures, and removes the keys whatever happened.
fn store_and_measure(role: Role, levels: &mut Levels, load: &Load) -> Result<Measurement> {
    let mut reached = 0;
    let measurement = dataset::store(&mut levels.far, load, &mut reached).and_then(|()| {
        reached = load.keys;
        Measurement::measure(role, levels, load)
    });
    dataset::remove(&mut levels.far, load, reached, |index| load.key(index));
    if let Some(Near { backend, keys, .. }) = &mut levels.near {
        dataset::remove(backend, load, reached, |index| keys.of(&load.key(index)));
    }
    measurement
}

/// Says what went wrong in a measurement, and gives the exit code for that.
fn report_errors(measurement: &Measurement) -> Exit {
    let Measurement { cache, runs, .. } = measurement;
    let unsent: u64 = runs.iter().map(|run| run.unsent).sum();
    if unsent > 0 {
        message::warning(&format!(
            "{cache} fell behind --rate, and {} requests were never sent; lower it, or add --clients",
            format_count(unsent)
        ));
    }
    let Some(error) = runs.iter().filter_map(|run| run.error.clone()).max_by_key(Error::exit)
    else {
        return Exit::Done;
    };
    let failed = format_count(runs.iter().map(Run::errors).sum());
    let ending = if runs.iter().any(|run| run.gave_up) { ", and the run ended early" } else { "" };
    let error = error.reworded(|why| format!("{failed} requests failed{ending}: {why}"));
    message::error(&error, None);
    error.exit().max(Exit::Failed)
}

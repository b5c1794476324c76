//! `bench`: how much load a cache takes, and how it feels at that load.

mod chart;
mod client;
mod dataset;
mod driver;
mod figures;
mod load;
mod meter;
mod options;
mod page;
mod schedule;

mod table;
mod tally;
mod trial;
mod zipf;

use load::Load;
pub use options::Bench;
use trial::{Role, Trial};

use crate::model::{Error, Exit, Result};
use crate::net::interrupt;
use crate::render::{Printer, message};
use crate::syntax::format_count;
use crate::tools::near_cache::levels::{Level, Levels, Near};
use crate::tools::{Context, Job};

impl Job for Bench {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let load = Load::new(&self)?;
        let mut subjects = self.subjects(context)?;
        for backend in subjects.iter_mut().flat_map(|(_, levels)| levels.each()) {
            if backend.target().read_only {
                let target = backend.target();
                return Err(Error::refused(format!(
                    "{target} is read-only here, and `bench` stores keys"
                )));
            }
        }
        for (_, levels) in &mut subjects {
            // A far cache with a near one before it is the target, which has had its turn.
            dataset::check_room(levels.at(Level::Near), &load, context.yes, context.stdin)?;
        }
        interrupt::with_cleanup(|| {
            let mut trials = Vec::new();
            let measured = subjects.iter_mut().try_for_each(|(role, levels)| {
                trials.push(try_out(*role, levels, &load)?);
                interrupt::check()
            });
            // What was measured before an error or a signal is still worth having.
            print_report(&trials, &load, context.out)?;
            let exit = trials.iter().map(judge).max().unwrap_or(Exit::Done);
            measured.map(|()| exit)
        })
    }
}

impl Bench {
    /// The caches to measure, in turn.
    fn subjects(&self, context: &Context) -> Result<Vec<(Role, Levels)>> {
        let levels = |far, near| Levels { far, near, margin: None };
        let mut subjects = vec![(Role::Target, levels(context.backend.reopen(), None))];
        if let Some(name) = &self.against {
            subjects.push((Role::Against, levels((context.open)(name)?, None)));
        }
        if let Some(name) = &self.near {
            let near = Near::open(context, name, self.near_ttl)?;
            subjects.push((Role::TwoLevel, levels(context.backend.reopen(), Some(near))));
        }
        Ok(subjects)
    }
}

fn print_report(trials: &[Trial], load: &Load, out: &mut Printer) -> Result<()> {
    if trials.is_empty() {
        return Ok(());
    }
    out.report(figures::add(page::report(trials, load), trials, load))
}

/// Stores the keys, measures, and removes the keys whatever happened.
fn try_out(role: Role, levels: &mut Levels, load: &Load) -> Result<Trial> {
    let mut reached = 0;
    let trial = dataset::store(&mut levels.far, load, &mut reached).and_then(|()| {
        reached = load.keys;
        Trial::measure(role, levels, load)
    });
    levels.each().for_each(|backend| dataset::remove(backend, load, reached));
    trial
}

/// Says what went wrong in a trial, and gives the exit code for that.
fn judge(trial: &Trial) -> Exit {
    let Trial { cache, runs, .. } = trial;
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
    let failed = format_count(runs.iter().map(|run| run.reads.errors + run.writes.errors).sum());
    let ending = if runs.iter().any(|run| run.gave_up) { ", and the run ended early" } else { "" };
    let error = error.reworded(|why| format!("{failed} requests failed{ending}: {why}"));
    message::error(&error, None);
    error.exit().max(Exit::Failed)
}

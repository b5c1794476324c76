//! `every`: repeats a command at an interval.

use std::time::Instant;

use super::changes::Changes;
use super::plan::{Every, PlanStep};
use super::runner::Runner;
use super::settings::Source;
use crate::model::{Effect, Error, ErrorKind, Exit, Result};
use crate::net::interrupt;
use crate::render::{Style, message};

pub fn run(runner: Runner, every: &Every) -> Result<Exit> {
    runner.remote.state.transaction.exclude("`every`")?;
    let runner = Runner { source: Source { one_line: true, ..runner.source }, ..runner };
    let Some(options) = &every.changes else { return repeat(runner, every, None) };
    runner.settings.set_style(runner.out, Some(options), runner.source);
    // The runs have applied `--decode` or `--hex` already.
    runner.out.set_style(Style { view: None, ..runner.out.style() });
    let (changes, mut printer) = Changes::new(runner.out)?;
    repeat(Runner { out: &mut printer, ..runner }, every, Some(changes))
}

fn repeat(mut runner: Runner, every: &Every, mut changes: Option<Changes>) -> Result<Exit> {
    let Every { interval, plan, .. } = every;
    let (mut worst, mut due, mut last_error) = (Exit::Done, Instant::now(), None);
    for run in 1..=plan.times.unwrap_or(u64::MAX) {
        interrupt::sleep(due.saturating_duration_since(Instant::now()))?;
        due = Instant::now() + *interval;
        let result = match &plan.step {
            PlanStep::Call(call)
                if matches!(call.request.effect(), Effect::Read | Effect::Write) =>
            {
                runner.call(call)
            }
            PlanStep::Tool { tool, matches, options } => runner.tool(tool, matches, options),
            _ => Err(Error::usage("`every` repeats a command that reads or writes, or a tool")),
        };
        let shown = runner.out.flush().and_then(|()| match &mut changes {
            Some(changes) if result.is_ok() => changes.show(),
            Some(changes) => changes.discard(),
            None => Ok(()),
        });
        shown.map_err(|error| plan.cut_short(run, error))?;
        let before = std::mem::replace(&mut last_error, result.as_ref().err().cloned());
        worst = worst.max(match result {
            Ok(exit) => exit,
            // It is often used to watch a failing server, so it goes on.
            Err(error) if error.kind() == ErrorKind::Server || error.exit() == Exit::Incomplete => {
                let error = runner.remote.recover(error);
                if changes.is_none() || before != last_error {
                    message::error(&error, runner.source.line);
                }
                error.exit()
            }
            Err(error) => return Err(plan.cut_short(run, error)),
        });
    }
    Ok(worst)
}

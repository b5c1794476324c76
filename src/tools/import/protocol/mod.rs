//! Runs a file of commands in Redis's wire protocol, as `redis-cli --pipe` does, but only once all
//! of it has passed the guards.

mod check;
mod reader;
mod send;

use check::check;
use send::Sender;

use super::input::Input;
use crate::backend::records::Policy;
use crate::model::{Error, Exit, Reply, Result, Unit};
use crate::render::{Report, message};
use crate::syntax::format_count;
use crate::target::Target;
use crate::tools::records::copy::note_side_effects;
use crate::tools::records::source::Scope;
use crate::tools::{Context, Pace, confirm};

pub fn run(input: Input, policy: Policy, scope: &Scope, context: &mut Context) -> Result<Exit> {
    let (name, target) = (input.name.clone(), context.backend.target().clone());
    if !context.backend.capabilities().native_commands {
        return Err(Error::usage(format!("{name} has Redis commands, which {target} cannot run"))
            .try_this("import it into Redis, and `transfer` the keys from there"));
    }
    if !scope.keys.takes_all() {
        return Err(Error::usage(format!("{name} has commands, so its keys cannot be selected"))
            .try_this("import it into a spare database, and `transfer` the keys from there"));
    }
    let mut watch = context.backend.writer(policy)?;
    let file = input.into_rereadable()?;
    let writable = Target { read_only: false, ..target.clone() };
    let checked = file.scanner().and_then(|scanner| check(scanner, &writable, scope.all_databases));
    let checked =
        checked.map_err(|error| error.reworded(|why| format!("{why}; no command was sent")))?;
    let harms = checked.destroys.iter().map(|(what, line)| format!("{what} (line {line})"));
    let harm = harms.reduce(|all, next| format!("{all} and {next}"));
    let harm = harm.map(|harm| format!("run {name} on {target}, and so {harm}"));

    if policy.dry_run {
        report(context, checked.commands, 0)?;
        harm.into_iter().for_each(|harm| message::warning(&format!("this would {harm}")));
        note_side_effects(policy, watch.evicted());
        return Ok(Exit::Done);
    }
    harm.map_or(Ok(()), |harm| confirm(context.yes, context.stdin, || harm))?;
    let mut sender = Sender::new(file.scanner()?, context.backend.reopen(), checked.commands);
    sender.send_all(Pace::new(scope.rate), &mut watch).map_err(|error| {
        let (done, all) = (format_count(sender.succeeded), format_count(checked.commands));
        error.reworded(|why| format!("{why}; {done} of {all} commands are known to have run"))
    })?;
    let printed = report(context, sender.succeeded, sender.failed);
    note_side_effects(policy, watch.evicted());
    let exit = if sender.failed == 0 { Exit::Done } else { Exit::Failed };
    exit.after(printed)
}

fn report(context: &mut Context, succeeded: u64, failed: u64) -> Result<()> {
    let counts = [("succeeded", succeeded), ("failed", failed)];
    let figures = counts.map(|(name, count)| (name, Reply::quantity(count, Unit::Count)));
    context.out.report(Report::default().figures(figures))
}

//! Runs a script with its commands pipelined, and the same output as if they went one by one.

mod progress;
mod window;

use std::num::NonZeroUsize;
use std::path::Path;
use std::time::{Duration, Instant};

use progress::{Progress, Stop};
use window::{Break, Window};

use super::directives;
use super::lines::{Lines, Next};
use crate::commands::Directive;
use crate::engine::{Flow, Plan, Session, Source, Status};
use crate::model::{Error, ErrorKind, Exit, Result};
use crate::net::interrupt;
use crate::render::{Printer, message};
use crate::syntax::split;
use crate::tools::Stdin;

const DEFAULT_WINDOW: usize = 1024;
/// How long the rest of a script is searched for writes once its output is closed. It may be endless.
const LOOK_AHEAD: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub stop_on_error: bool,
    pub window: Option<NonZeroUsize>,
}

/// Runs the file, or stdin for `-`. Errors of single lines are reported here.
pub fn run(session: &mut Session, path: &Path, settings: Settings) -> Result<Exit> {
    let stdin = session.source().stdin;
    let lines = Lines::new(stdin.open(path)?);
    let stdin = if path == Path::new("-") { Stdin::HoldsCommands } else { stdin };
    let source = Source { stdin, one_line: true, line: None };
    let progress = Progress::new(settings.stop_on_error);
    let mut script = Script { session, lines, source, settings, progress };
    let result = match script.run() {
        Ok(()) | Err(Stop::Reported) => Ok(script.progress.worst),
        Err(Stop::Failed(error)) if error.kind() == ErrorKind::ClosedPipe => {
            script.after_closed_pipe()
        }
        Err(Stop::Failed(error)) if !script.progress.has_started() => Err(error),
        Err(Stop::Failed(error)) => {
            let error = script.session.recover(error);
            script.session.disconnect();
            Err(script.progress.account_for(error))
        }
    };
    match session.out.flush() {
        Err(error) if error.kind() != ErrorKind::ClosedPipe => result.and(Err(error)),
        _ => result,
    }
}

struct Script<'a> {
    session: &'a mut Session,
    lines: Lines,
    source: Source,
    settings: Settings,
    progress: Progress,
}

impl Script<'_> {
    fn run(&mut self) -> Result<(), Stop> {
        loop {
            // A trace is easier to follow with each reply under its request.
            let size = match self.settings.stop_on_error || self.session.target().trace {
                true => 1,
                false => self.settings.window.map_or(DEFAULT_WINDOW, NonZeroUsize::get),
            };
            let window = Window::new(self.session.batch(self.source), size, &mut self.progress);
            match window.run(&mut self.lines)? {
                Break::Paused => {}
                Break::Alone { number, plan, is_vital }
                    if self.run_alone(number, &plan, is_vital)? => {}
                Break::Alone { .. } | Break::End => break,
            }
        }
        if self.session.status() == Status::InTransaction {
            let error = Error::usage(
                "the script ends inside a transaction, so its queued commands did not run",
            );
            message::error(&error.try_this("end it with `exec`"), None);
            self.progress.worst = self.progress.worst.max(Exit::Usage);
        }
        Ok(())
    }

    /// Runs a line that cannot be pipelined, and says whether to read on.
    fn run_alone(&mut self, number: u64, plan: &Plan, is_vital: bool) -> Result<bool, Stop> {
        for left in (0..plan.times.unwrap_or(1)).rev() {
            interrupt::check()?;
            self.session.out.flush()?;
            self.progress.has_unsent_write = left > 0 && plan.step.may_write();
            let source = Source { line: Some(number), ..self.source };
            let result = match self.session.perform(&plan.step, source) {
                Ok(Flow::Front(Directive::Exit, _)) => return Ok(false),
                Ok(Flow::Front(directive, words)) => {
                    directives::run(&mut self.session.out, directive, &words)
                }
                Ok(Flow::Done(exit)) => Ok(exit),
                Err(error) => Err(error),
            };
            self.progress.conclude(&mut self.session.out, number, result, is_vital)?;
        }
        Ok(true)
    }

    /// Nobody reads the replies any more. That is only an error if writes are left undone.
    fn after_closed_pipe(&mut self) -> Result<Exit> {
        self.session.out = Printer::nowhere()?;
        if self.progress.has_unsent_write
            || self.session.status() == Status::InTransaction
            || self.rest_may_write()?
        {
            return Err(Error::incomplete(format!(
                "the output was closed, so the writes after line {} were not sent",
                self.progress.answered
            )));
        }
        Ok(self.progress.worst)
    }

    fn rest_may_write(&mut self) -> Result<bool> {
        let (start, batch) = (Instant::now(), self.session.batch(self.source));
        let may_write = |line: &[u8]| {
            split(line).and_then(|words| batch.plan(words)).is_ok_and(|plan| plan.step.may_write())
        };
        loop {
            match self.lines.next(Some(LOOK_AHEAD))? {
                Next::End => return Ok(false),
                Next::Line(_, line) if may_write(line) => return Ok(true),
                Next::Line(..) if start.elapsed() < LOOK_AHEAD => {}
                Next::Line(..) | Next::Paused => return Ok(self.progress.has_written),
            }
        }
    }
}

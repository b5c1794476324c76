//! Runs a script with many commands in flight, and the same output as if they went one by one.

use std::collections::VecDeque;
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::{Duration, Instant};

use super::lines::{Lines, Next};
use super::{is_vital, run_directive};
use crate::commands::Directive;
use crate::engine::{Flow, Plan, Session, Status, Step, Ticket};
use crate::model::{Effect, Error, ErrorKind, Exit, Result};
use crate::net::interrupt;
use crate::render::{Printer, message};
use crate::syntax::split;
use crate::tools::Stdin;

const WIDEST_WINDOW: usize = 1024;
/// The window opens from here as replies turn out small.
const FIRST_WINDOW: usize = 16;
/// The most that requests in flight, or the replies that the server holds for them, should take.
const BYTES_IN_FLIGHT: usize = 8 << 20;
/// How long a script that nobody reads any more is searched for writes. It may have no end.
const LOOK_AHEAD: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
pub struct Settings {
    pub stop_on_error: bool,
    pub window: Option<NonZeroUsize>,
}

/// Runs the file, or stdin for `-`. Errors of single lines are reported here.
pub fn run(session: &mut Session, path: &Path, settings: Settings) -> Result<Exit> {
    let mut lines = Lines::new(session.stdin.open(path)?);
    let before = (session.stdin, session.one_line);
    session.one_line = true;
    if path == Path::new("-") {
        session.stdin = Stdin::HoldsCommands;
    }
    let widest = if settings.stop_on_error {
        1
    } else {
        settings.window.map_or(WIDEST_WINDOW, NonZeroUsize::get)
    };
    let mut script = Script {
        session,
        stop_on_error: settings.stop_on_error,
        in_flight: VecDeque::new(),
        bytes_in_flight: 0,
        window: FIRST_WINDOW.min(widest),
        widest,
        answered: 0,
        has_written: false,
        write_is_unsent: false,
        worst: Exit::Done,
    };
    let result = match script.read(&mut lines) {
        Ok(()) | Err(Stop::Reported) => Ok(script.worst),
        Err(Stop::Failed(error)) if error.kind() == ErrorKind::ClosedPipe => {
            script.abandon(&mut lines)
        }
        Err(Stop::Failed(error)) if script.answered == 0 && script.in_flight.is_empty() => {
            Err(error)
        }
        Err(Stop::Failed(error)) => Err(script.account_for(error)),
    };
    (session.stdin, session.one_line, session.line) = (before.0, before.1, None);
    let flushed = session
        .out
        .flush()
        .or_else(|error| if error.kind() == ErrorKind::ClosedPipe { Ok(()) } else { Err(error) });
    result.and_then(|exit| flushed.map(|()| exit))
}

struct Script<'a> {
    session: &'a mut Session,
    stop_on_error: bool,
    /// Line numbers with their tickets, or with the error that is to be shown in their turn.
    in_flight: VecDeque<(u64, Result<Ticket>)>,
    bytes_in_flight: usize,
    window: usize,
    widest: usize,
    /// The last line whose outcome is known.
    answered: u64,
    has_written: bool,
    /// The current line is a write that has yet to be sent, or sent again.
    write_is_unsent: bool,
    worst: Exit,
}

/// Why a script ends early.
enum Stop {
    /// At a line whose error has been shown, with nothing left in flight.
    Reported,
    /// For a cause beyond one line, with commands possibly in flight.
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Script<'_> {
    fn read(&mut self, lines: &mut Lines) -> Result<(), Stop> {
        let mut timeout = Some(Duration::ZERO);
        loop {
            let next = lines.next(timeout.replace(Duration::ZERO));
            if next.is_err() && !interrupt::requested() {
                self.answer_until(0)?;
            }
            match next? {
                Next::Line(number, line) if self.take(number, line)? => {}
                Next::Line(..) | Next::End => break,
                Next::Paused => {
                    self.answer_until(0)?;
                    self.session.out.flush()?;
                    timeout = None;
                }
            }
        }
        self.answer_until(0)?;
        if self.session.status() == Status::InTransaction {
            message::error(
                &Error::usage(
                    "the script ends inside a transaction, so its queued commands did not run",
                )
                .try_this("end it with `exec`"),
                None,
            );
            self.worst = self.worst.max(Exit::Usage);
        }
        Ok(())
    }

    /// Deals with one line, and says whether to read on.
    fn take(&mut self, number: u64, line: &[u8]) -> Result<bool, Stop> {
        let Plan { times, step } = match split(line)
            .and_then(|words| (!words.is_empty()).then(|| self.session.plan(words)).transpose())
        {
            Ok(Some(plan)) => plan,
            Ok(None) => return Ok(true),
            Err(error) => {
                let error = self.session.refuse(error);
                self.answer_until(0)?;
                self.session.use_style(None);
                return self.conclude(number, Err(error), is_vital(line)).map(|()| true);
            }
        };
        for left in (0..times.unwrap_or(1)).rev() {
            interrupt::check()?;
            let is_unsent_after = left > 0 && step.may_write();
            if let Some(call) = self.session.can_pipeline(&step) {
                let sent = self.session.send(call);
                self.write_is_unsent = is_unsent_after;
                self.queue(number, sent)?;
                continue;
            }
            self.write_is_unsent = step.may_write();
            self.answer_until(0)?;
            self.session.out.flush()?;
            self.write_is_unsent = is_unsent_after;
            self.session.line = Some(number);
            let result = match self.session.perform(&step) {
                Ok(Flow::Front(Directive::Exit, _)) => return Ok(false),
                Ok(Flow::Front(directive, words)) => run_directive(self.session, directive, &words),
                Ok(Flow::Done(exit)) => Ok(exit),
                Err(error) => Err(error),
            };
            // An `exec` only waits its turn when the transaction changes the session.
            let is_vital = is_vital(line)
                || matches!(&step, Step::Call(call) if call.request.effect() == Effect::Transaction);
            self.conclude(number, result, is_vital)?;
        }
        Ok(true)
    }

    fn queue(&mut self, number: u64, sent: Result<Ticket>) -> Result<(), Stop> {
        let ends_here = sent
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::Refused || error.is_connection());
        if let Ok(ticket) = &sent {
            self.bytes_in_flight += ticket.request().weight();
            self.has_written |= ticket.request().effect() == Effect::Write;
        }
        self.in_flight.push_back((number, sent));
        // A trace is easier to follow with each reply under its request.
        if ends_here || self.session.target().trace {
            self.answer_until(0)
        } else if self.in_flight.len() >= self.window || self.bytes_in_flight > BYTES_IN_FLIGHT {
            // Half stay in flight, so the server has work while these replies are printed.
            self.answer_until(self.in_flight.len() / 2)?;
            Ok(self.session.out.flush()?)
        } else {
            Ok(())
        }
    }

    fn answer_until(&mut self, left: usize) -> Result<(), Stop> {
        self.session.dispatch();
        let (count, mut bytes) = (self.in_flight.len().saturating_sub(left), 0);
        while self.in_flight.len() > left
            && let Some((number, sent)) = self.in_flight.pop_front()
        {
            self.session.line = Some(number);
            self.bytes_in_flight -= sent.as_ref().map_or(0, |ticket| ticket.request().weight());
            let finished = sent
                .inspect_err(|_| self.session.use_style(None))
                .and_then(|ticket| self.session.finish(ticket));
            bytes += finished.as_ref().map_or(0, |(_, weight)| *weight);
            self.conclude(number, finished.map(|(exit, _)| exit), false)?;
        }
        if let Some(fitting) = (BYTES_IN_FLIGHT * count).checked_div(bytes) {
            self.window = fitting.min(self.window * 4).clamp(1, self.widest);
        }
        Ok(())
    }

    /// Shows a line's error, and decides whether the script goes on.
    fn conclude(&mut self, number: u64, result: Result<Exit>, is_vital: bool) -> Result<(), Stop> {
        let error = match result {
            Ok(Exit::Interrupted) => return Err(Error::interrupted().into()),
            Ok(exit) => return self.record(number, exit, is_vital),
            Err(error) if error.kind() == ErrorKind::ClosedPipe => {
                self.answered = number;
                return Err(error.into());
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => {
                self.in_flight.push_front((number, Err(error.clone())));
                return Err(error.into());
            }
            Err(error) => error,
        };
        let printed =
            self.session.out.print_failure(&error).and_then(|()| self.session.out.flush());
        message::error(&error, Some(number));
        if error.is_connection() {
            let kind = error.kind();
            self.in_flight.push_front((number, Err(error)));
            return Err(Error::new(kind, "the script stopped").into());
        }
        self.record(number, error.exit(), is_vital || error.kind() == ErrorKind::Refused)?;
        Ok(printed?)
    }

    fn record(&mut self, number: u64, exit: Exit, is_vital: bool) -> Result<(), Stop> {
        self.answered = number;
        if exit < Exit::Usage {
            return Ok(());
        }
        self.worst = self.worst.max(exit);
        if is_vital || self.stop_on_error {
            message::note(&format!(
                "The script stopped at line {number}; nothing after it was sent."
            ));
            return Err(Stop::Reported);
        }
        Ok(())
    }

    /// Says how far the script got.
    fn account_for(&mut self, error: Error) -> Error {
        let was_sent = |sent: &Result<Ticket>| {
            !sent.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unreachable)
        };
        let mut unknown =
            self.in_flight.iter().filter(|(_, sent)| was_sent(sent)).map(|(number, _)| *number);
        let unknown = unknown.next().map(|first| (first, unknown.next_back().unwrap_or(first)));
        let span = |first, last| {
            if first == last {
                format!("line {first} is")
            } else {
                format!("lines {first}-{last} are")
            }
        };
        let confirmed =
            if self.answered == 0 { "no line is".into() } else { span(1, self.answered) };
        let unknown = unknown
            .map(|(first, last)| format!("{} unconfirmed and may have run, ", span(first, last)));
        let error = self.session.recover(error);
        self.session.disconnect();
        error.reworded(|why| {
            format!(
                "{why}: {confirmed} confirmed, {}and the rest were not sent",
                unknown.unwrap_or_default()
            )
        })
    }

    /// Nobody reads the replies any more. That is only an error if writes are left undone.
    fn abandon(&mut self, lines: &mut Lines) -> Result<Exit> {
        self.session.out = Printer::nowhere()?;
        if let Err(Stop::Failed(error)) = self.answer_until(0) {
            return Err(self.account_for(error));
        }
        let start = Instant::now();
        let writes_are_left = self.write_is_unsent
            || self.session.status() == Status::InTransaction
            || loop {
                match lines.next(Some(LOOK_AHEAD))? {
                    Next::End => break false,
                    Next::Line(_, line)
                        if split(line)
                            .and_then(|words| self.session.plan(words))
                            .is_ok_and(|plan| plan.step.may_write()) =>
                    {
                        break true;
                    }
                    Next::Line(..) if start.elapsed() < LOOK_AHEAD => {}
                    Next::Line(..) | Next::Paused => break self.has_written,
                }
            };
        match writes_are_left {
            true => Err(Error::incomplete(format!(
                "the output was closed, so the writes after line {} were not sent",
                self.answered
            ))),
            false => Ok(self.worst),
        }
    }
}

//! Carries out the commands that steer the session.

use std::time::Instant;

use super::session::{LinkState, other_target};
use super::{Flow, Session, Step};
use crate::backend::Client;
use crate::commands::Directive;
use crate::model::{Effect, Error, ErrorKind, Exit, Format, Reply, Request, Result};
use crate::net::interrupt;
use crate::render::message;
use crate::syntax::{Word, parse_duration};
use crate::target::{Origin, Target};

impl Session {
    pub(super) fn run_directive(&mut self, directive: Directive, words: &[Word]) -> Result<Flow> {
        let argument = || match words {
            [] => Ok(None),
            [word] => Ok(Some(String::from_utf8_lossy(&word.bytes))),
            _ => Err(Error::usage("this command takes at most one argument")),
        };
        match directive {
            Directive::Every => return self.every(words),
            Directive::Help => self.help(
                &words
                    .iter()
                    .map(|word| String::from_utf8_lossy(&word.bytes))
                    .collect::<Vec<_>>()
                    .join(" "),
            )?,
            Directive::Connect => {
                self.outside_transaction("`connect`")?;
                let name = argument().map_err(|error| {
                    error.try_this("write the server as one URL, such as redis://host:6379")
                })?;
                let other = name.map(|name| other_target(&name, &self.flags, &[&self.defaults]));
                let current = self.target().clone();
                self.switch_to(
                    other.transpose()?.map_or(current.clone(), |other| succeeding(current, other)),
                )?;
            }
            Directive::Close => {
                self.outside_transaction("`close`")?;
                self.disconnect();
                self.link = LinkState::Closed;
            }
            Directive::Format => match argument()? {
                Some(name) => self.defaults.format = Some(Format::named(name.as_bytes())?),
                None => self.out.print(Reply::text(self.out.format().name()))?,
            },
            Directive::Timing => {
                self.timing = switch("Timing", self.timing, argument()?.as_deref())?
            }
            Directive::Trace if self.transaction.is_under_way() => {
                return Err(self.refuse(Error::usage(
                    "`trace` opens a new connection, so it must come before `watch` and `multi`",
                )));
            }
            Directive::Trace => {
                self.defaults.trace =
                    switch("Tracing", self.defaults.trace, argument()?.as_deref())?;
                self.backend =
                    Client::open(Target { trace: self.defaults.trace, ..self.target().clone() });
                self.disconnect();
            }
            Directive::Run => {
                self.outside_transaction("`run`")?;
                argument()?;
                return Ok(front(directive, words));
            }
            _ => return Ok(front(directive, words)),
        }
        Ok(Flow::Done(Exit::Done))
    }

    /// Connects now, so that a prompt can say from the start whether the server is there.
    pub fn check_connection(&mut self) -> Result<()> {
        reach(&mut self.backend).map_err(|error| self.recover(error))
    }

    /// The old connection is given up even if the new server is down: the next command is meant
    /// for the new one.
    fn switch_to(&mut self, target: Target) -> Result<()> {
        (self.backend, self.link) = (Client::open(target), LinkState::Usable);
        self.disconnect();
        reach(&mut self.backend)
    }

    fn every(&mut self, words: &[Word]) -> Result<Flow> {
        self.outside_transaction("`every`")?;
        let misused = || Error::usage("`every` repeats a command that reads or writes, or a tool");
        let (interval, command) = words.split_first().ok_or_else(misused)?;
        let interval = parse_duration(&String::from_utf8_lossy(&interval.bytes))?;
        let plan = self.plan(command.to_vec())?;
        match &plan.step {
            Step::Call(call) if matches!(call.request.effect(), Effect::Read | Effect::Write) => {}
            Step::Tool { .. } => {}
            _ => return Err(misused()),
        }
        self.in_lines(|session| {
            let (mut worst, mut due) = (Exit::Done, Instant::now());
            for run in 1..=plan.times.unwrap_or(u64::MAX) {
                interrupt::sleep(due.saturating_duration_since(Instant::now()))?;
                due = Instant::now() + interval;
                let result = session.perform(&plan.step);
                session.out.flush().map_err(|error| plan.cut_short(run, error))?;
                worst = worst.max(match result {
                    Ok(Flow::Done(exit)) => exit,
                    Ok(Flow::Front(..)) => return Err(misused()),
                    // Watching a server through its troubles is what this is for.
                    Err(error)
                        if error.kind() == ErrorKind::Server
                            || error.exit() == Exit::Incomplete =>
                    {
                        let error = session.recover(error);
                        message::error(&error, session.line);
                        error.exit()
                    }
                    Err(error) => return Err(plan.cut_short(run, error)),
                });
            }
            Ok(Flow::Done(worst))
        })
    }
}

/// A URL says nothing of guards, so the session's stay; on the same server its login does too.
/// A profile speaks for itself.
fn succeeding(current: Target, mut next: Target) -> Target {
    if next.origin == Origin::Given {
        (next.read_only, next.prefix) = (current.read_only, current.prefix);
        if next.servers == current.servers && next.login.password.is_none() {
            next.login = current.login;
        }
    }
    next
}

/// A user who is denied PING has still reached the server.
fn reach(backend: &mut Client) -> Result<()> {
    match backend.call(Request::Ping) {
        Err(error) if error.kind() != ErrorKind::Server => Err(error),
        _ => Ok(()),
    }
}

fn front(directive: Directive, words: &[Word]) -> Flow {
    Flow::Front(directive, words.iter().map(|word| word.bytes.clone()).collect())
}

/// The new state of a setting, which with no word is the opposite of the old.
fn switch(setting: &str, now: bool, word: Option<&str>) -> Result<bool> {
    match word.map(str::to_ascii_lowercase).as_deref() {
        Some("on") => Ok(true),
        Some("off") => Ok(false),
        Some(_) => Err(Error::usage("say `on` or `off`")),
        None => {
            message::note(&format!("{setting} is {}.", if now { "off" } else { "on" }));
            Ok(!now)
        }
    }
}

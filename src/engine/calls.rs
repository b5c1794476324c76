//! Sends one command. Its reply is taken separately, so that scripts can pipeline.

use std::path::Path;

use super::Session;
use super::plan::{Call, Step, changes_session};
use super::transaction::Awaited;
use crate::backend::guard;
use crate::model::{Effect, Error, Exit, Request, Result};
use crate::net::interrupt;
use crate::render::OutputFile;
use crate::syntax::{format_count, quote_if_needed};
use crate::tools::confirm;

/// A command that has been sent, to be handed to `finish` in its turn.
pub struct Ticket {
    pub(super) call: Call,
    pub(super) awaited: Awaited,
}

impl Ticket {
    pub fn request(&self) -> &Request {
        &self.call.request
    }
}

impl Session {
    /// Whether a script may send this step while others are in flight, and others behind it.
    pub fn can_pipeline<'a>(&self, step: &'a Step) -> Option<&'a Call> {
        let Step::Call(call) = step else { return None };
        let is_plain = match call.request.effect() {
            Effect::Read | Effect::Write if call.command.name.is_empty() => {
                !call.request.as_native().is_some_and(|native| changes_session(&native.words[0]))
            }
            Effect::Read | Effect::Write => {
                call.command.confirm_text.is_none() && !call.request.is_blocking()
            }
            Effect::Transaction => self.transaction.can_pipeline(call),
            Effect::Session | Effect::Feed => false,
        };
        (is_plain
            && call
                .options
                .as_ref()
                .is_none_or(|options| !options.change_connection() && options.out.is_none()))
        .then_some(call)
    }

    /// One command from start to end.
    pub(super) fn call(&mut self, call: &Call) -> Result<Exit> {
        let options = call.options.as_deref();
        if options.is_some_and(|options| options.change_connection())
            && matches!(call.request.effect(), Effect::Session | Effect::Transaction)
        {
            return Err(Error::usage(format!(
                "`{}` concerns the session's own connection, so it takes no connection options",
                call.command.name
            )));
        }
        if call.request.effect() == Effect::Feed {
            return self.follow_feed(call);
        }
        if let Some((path, options)) = options.and_then(|options| {
            Some((options.out.as_deref().filter(|path| *path != Path::new("-"))?, options))
        }) {
            if options.view.or(self.defaults.view).is_some() {
                return Err(Error::usage(
                    "--out saves the stored bytes, so it cannot go with --decode or --hex",
                )
                .try_this("redirect the output instead"));
            }
            return self.save(call, path, options.force);
        }
        self.ask_consent(call).map_err(|error| self.refuse(error))?;
        let ticket = self.send(call)?;
        self.finish(ticket).map(|(exit, _)| exit)
    }

    fn save(&mut self, call: &Call, path: &Path, replace: bool) -> Result<Exit> {
        self.outside_transaction("--out")?;
        interrupt::with_cleanup(|| {
            let file = OutputFile::create(path, replace)?;
            let ticket = self.send(call)?;
            match self.receive(&ticket)?.as_bytes() {
                Some(bytes) => file.save(bytes).map(|()| Exit::Done),
                None => Ok(Exit::No),
            }
        })
    }

    fn ask_consent(&mut self, call: &Call) -> Result<()> {
        let Some(confirm_text) = call.command.confirm_text else { return Ok(()) };
        let target = self.target().clone();
        guard::admit(&target, &call.request)?;
        if !target.prefix.is_empty() {
            self.outside_transaction("under a prefix, this")?;
        }
        confirm(
            self.defaults.yes || call.options.as_ref().is_some_and(|options| options.yes),
            self.stdin,
            || match &*call.request {
                Request::Flush { all_databases: true } => {
                    format!(
                        "{confirm_text} of every database on {} {}",
                        target.kind,
                        target.label()
                    )
                }
                Request::Flush { .. } if !target.prefix.is_empty() => {
                    format!(
                        "{confirm_text} that starts with `{}` on {target}",
                        quote_if_needed(&target.prefix)
                    )
                }
                Request::Flush { .. } if self.out.is_terminal() => {
                    let count = self
                        .reopen()
                        .count_items()
                        .map(|items| format!(" (about {})", format_count(items)));
                    format!("{confirm_text}{} on {target}", count.unwrap_or_default())
                }
                _ => format!("{confirm_text} on {target}"),
            },
        )
    }

    pub fn send(&mut self, call: &Call) -> Result<Ticket> {
        self.ensure_open()?;
        let sent = self.backend.send(self.transaction.request_for(call));
        sent.map_err(|error| self.refuse(self.explain_unsent(error, call)))?;
        Ok(Ticket { call: call.clone(), awaited: self.transaction.note_sent(call) })
    }

    /// Starts what has been sent on its way.
    pub fn dispatch(&mut self) {
        self.backend.flush();
    }

    /// Takes note of a line that was not sent, which dooms an open transaction.
    pub fn refuse(&mut self, error: Error) -> Error {
        self.transaction.doom();
        error
    }

    pub(super) fn outside_transaction(&mut self, what: &str) -> Result<()> {
        match self.transaction.is_open() {
            true => Err(self.refuse(Error::usage(format!(
                "{what} cannot be part of a transaction, so `exec` will discard this one"
            )))),
            false => Ok(()),
        }
    }
}

//! Sends one command and prints its reply, in two halves so that scripts can pipeline them.

use std::path::Path;

use super::plan::{Call, Step, changes_session};
use super::session::LinkState;
use super::{Session, guard};
use crate::backend;
use crate::model::{
    Effect, Error, ErrorKind, Exit, Format, KeysInReply, Reply, Request, Result, StoreMode,
};
use crate::net::interrupt;
use crate::render::{OutputFile, message};
use crate::syntax::{format_count, shown};
use crate::tools::confirm;
use crate::words;

/// The transaction as of the last command sent.
#[derive(Default)]
pub(super) struct Transaction {
    /// The commands since MULTI, whose replies come with EXEC.
    queued: Option<Vec<Call>>,
    /// One of its lines never reached the server, so the others must not run without it.
    is_doomed: bool,
    is_watching: bool,
    /// MULTI has worked on this connection, so a script need not wait to see that it does.
    is_allowed: bool,
}

impl Transaction {
    pub fn is_open(&self) -> bool {
        self.queued.is_some()
    }

    pub fn is_watching(&self) -> bool {
        self.is_watching
    }

    pub fn is_under_way(&self) -> bool {
        self.is_open() || self.is_watching
    }
}

/// A command that has been sent, to be handed to `finish` in its turn.
pub struct Ticket {
    call: Call,
    awaited: Awaited,
}

enum Awaited {
    Reply,
    /// `QUEUED`, with the real reply to come.
    Receipt,
    Results(Vec<Call>),
    /// The answer to the DISCARD that went in the place of EXEC.
    Discarded,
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
                call.command.stake.is_none() && !call.request.is_blocking()
            }
            Effect::Transaction if call.is("multi") => {
                self.transaction.is_allowed && !self.transaction.is_open()
            }
            Effect::Transaction => {
                !call.is("watch")
                    && self
                        .transaction
                        .queued
                        .iter()
                        .flatten()
                        .all(|queued| queued.request.effect() != Effect::Session)
            }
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
        let Some(stake) = call.command.stake else { return Ok(()) };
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
                    format!("{stake} of every database on {} {}", target.kind, target.label())
                }
                Request::Flush { .. } if !target.prefix.is_empty() => {
                    format!("{stake} that starts with `{}` on {target}", shown(&target.prefix))
                }
                Request::Flush { .. } if self.out.is_terminal() => {
                    let count = backend::count_items(&mut *self.reopen())
                        .map(|items| format!(" (about {})", format_count(items)));
                    format!("{stake}{} on {target}", count.unwrap_or_default())
                }
                _ => format!("{stake} on {target}"),
            },
        )
    }

    pub fn send(&mut self, call: &Call) -> Result<Ticket> {
        self.ensure_open()?;
        let controls = matches!(call.request.effect(), Effect::Transaction | Effect::Session);
        let is = |name| controls && call.is(name);
        let discards = is("exec") && self.transaction.is_doomed;
        let request = if discards {
            Request::native(Effect::Transaction, crate::model::Keys::None, words!["DISCARD"]).into()
        } else {
            call.request.clone()
        };
        self.backend
            .send(request)
            .map_err(|error| self.refuse(self.explain_unsent(error, call)))?;
        let transaction = &mut self.transaction;
        let awaited = match &mut transaction.queued {
            Some(queued) if is("exec") || is("discard") || is("reset") => {
                let queued = std::mem::take(queued);
                *transaction =
                    Transaction { is_allowed: transaction.is_allowed, ..Transaction::default() };
                if discards {
                    Awaited::Discarded
                } else if is("exec") {
                    Awaited::Results(queued)
                } else {
                    Awaited::Reply
                }
            }
            Some(queued) if !is("multi") && !is("watch") => {
                queued.push(call.clone());
                Awaited::Receipt
            }
            Some(_) => Awaited::Reply,
            None => {
                transaction.queued = is("multi").then(Vec::new);
                transaction.is_watching =
                    is("watch") || transaction.is_watching && !is("unwatch") && !is("reset");
                Awaited::Reply
            }
        };
        Ok(Ticket { call: call.clone(), awaited })
    }

    /// Starts what has been sent on its way.
    pub fn dispatch(&mut self) {
        self.backend.flush();
    }

    /// Prints the reply to the oldest ticket, and says how it ended and roughly how large it was.
    pub fn finish(&mut self, ticket: Ticket) -> Result<(Exit, usize)> {
        self.use_style(ticket.call.options.as_deref());
        let reply = self.receive(&ticket)?;
        let (Ticket { call, awaited }, weight) = (ticket, reply.weight());
        let mut exit = if call.command.answer.is_no(&reply) { Exit::No } else { Exit::Done };
        let reply = match (awaited, reply) {
            (Awaited::Receipt, receipt) => receipt,
            (Awaited::Discarded, _) => {
                return Err(Error::usage(
                    "the transaction was discarded, because one of its lines was refused",
                ));
            }
            (Awaited::Results(queued), Reply::List(results)) => {
                let results = self.shape_results(&queued, results);
                if results.iter().any(|result| matches!(result, Reply::Error(_))) {
                    exit = Exit::Failed;
                }
                Reply::List(results)
            }
            (_, reply) => self.shape(&call, reply),
        };
        self.out.print(reply)?;
        if exit == Exit::No
            && self.out.format() == Format::Table
            && self.line.is_none()
            && let Some(reason) = why_not(&call)
        {
            self.out.flush()?;
            message::note(reason);
        }
        Ok((exit, weight))
    }

    /// Waits for the reply to the oldest ticket without printing it.
    pub fn receive(&mut self, ticket: &Ticket) -> Result<Reply> {
        let result = self.backend.receive();
        if ticket.call.request.effect() == Effect::Transaction && ticket.call.is("multi") {
            match &result {
                Ok(_) => self.transaction.is_allowed = true,
                Err(error)
                    if error.kind() == ErrorKind::Server && !error.message().contains("nested") =>
                {
                    self.transaction.queued = None
                }
                Err(_) => {}
            }
        }
        if ticket.call.request.effect() == Effect::Session
            || matches!(ticket.awaited, Awaited::Results(_))
        {
            self.side = None;
        }
        if self.link == LinkState::Lost && !result.as_ref().is_err_and(Error::is_connection) {
            self.link = LinkState::Usable;
        }
        result.map_err(|error| self.explain(error, &ticket.call))
    }

    fn shape_results(&mut self, queued: &[Call], results: Vec<Reply>) -> Vec<Reply> {
        let shaped = queued.iter().zip(results).map(|(call, mut result)| match result {
            Reply::Error(error) => {
                let misplaced = call.request.effect() == Effect::Session;
                let error = self.explain(error, call).with_hint(misplaced.then(|| {
                    "Redis has run the transaction's other commands without this change".into()
                }));
                message::error(
                    &error.clone().reworded(|why| format!("in the transaction: {why}")),
                    self.line,
                );
                Reply::Error(error)
            }
            _ => {
                let place = call
                    .request
                    .as_native()
                    .map_or(KeysInReply::None, |native| native.traits.keys_in_reply);
                guard::strip_prefix(&mut result, place, &self.target().prefix);
                self.shape(call, result)
            }
        });
        shaped.collect()
    }

    fn shape(&mut self, call: &Call, reply: Reply) -> Reply {
        if call.is_raw {
            return reply;
        }
        match ((call.command.shape)(reply, &call.request), call.request.as_native()) {
            // A start from the end becomes a real index, where indexes are shown.
            (Reply::Slice(start @ ..0, items), Some(native))
                if self.out.format() == Format::Table =>
            {
                let length = self
                    .ask_aside(Request::read(words!["LLEN", native.words[1]]))
                    .and_then(|length| length.as_int());
                Reply::Slice(
                    length.map_or(start, |length| length.saturating_add(start).max(0)),
                    items,
                )
            }
            (shaped, _) => shaped,
        }
    }

    /// Asks on the second connection. The answer is an extra, so a failure is only `None`.
    pub(super) fn ask_aside(&mut self, request: Request) -> Option<Reply> {
        let backend = &self.backend;
        self.side.get_or_insert_with(|| backend.reopen()).call(request).ok()
    }

    /// Takes note of a line that was not sent, which dooms an open transaction.
    pub fn refuse(&mut self, error: Error) -> Error {
        self.transaction.is_doomed |= self.transaction.is_open();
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

/// What a bare `(nil)` would leave unsaid.
fn why_not(call: &Call) -> Option<&'static str> {
    match &*call.request {
        Request::Store(store) if store.mode == StoreMode::Add => {
            Some("Not stored: the key exists already.")
        }
        Request::Store(store) if matches!(store.mode, StoreMode::Swap(_)) => {
            Some("Not stored: the key has changed or gone since that token.")
        }
        Request::Store(store) if store.mode != StoreMode::Set => {
            Some("Not stored: there is no such key.")
        }
        Request::Delete(keys) if keys.iter().any(|key| key.contains(&b'*')) => {
            Some("That was taken as a key's name; `delete --match PATTERN` deletes by pattern.")
        }
        Request::Count(_) => Some("There is no such key; --initial N would create it."),
        _ => call.is("exec").then_some("Not run: a watched key has changed."),
    }
}

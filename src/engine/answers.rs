//! Receives a command's reply, gives it its shape and exit code, and prints it.

use super::plan::Call;
use super::session::LinkState;
use super::transaction::Awaited;
use super::{Session, Ticket};
use crate::backend::guard;
use crate::model::{Effect, Error, ErrorKind, Exit, Format, Reply, Request, Result, StoreMode};
use crate::render::{Style, message};
use crate::words;

impl Session {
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
        match self.print(&call, reply) {
            // The failure counts even if nobody reads on.
            Err(error) if error.kind() == ErrorKind::ClosedPipe && exit == Exit::Failed => {}
            printed => exit = exit.max(printed?),
        }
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

    /// What a write has taken out of the cache exists nowhere else, so it is printed even if it
    /// cannot be decoded.
    fn print(&mut self, call: &Call, reply: Reply) -> Result<Exit> {
        let style = self.out.style();
        let spare =
            (style.view.is_some() && call.request.effect() != Effect::Read).then(|| reply.clone());
        match (self.out.print(reply), spare) {
            (Err(error), Some(undecoded)) if error.kind() == ErrorKind::Local => {
                self.out.set_style(Style { view: None, ..style });
                self.out.print(undecoded)?;
                message::error(&error.try_this("it is printed undecoded"), self.line);
                Ok(Exit::Failed)
            }
            (printed, _) => printed.map(|()| Exit::Done),
        }
    }

    /// Waits for the reply to the oldest ticket without printing it.
    pub(super) fn receive(&mut self, ticket: &Ticket) -> Result<Reply> {
        let result = self.backend.receive();
        self.transaction.note_answered(&ticket.call, result.as_ref().err());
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
                guard::strip_prefix(
                    &mut result,
                    call.request.keys_in_reply(),
                    &self.target().prefix,
                );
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
            // A start from the end becomes a real index, where indexes are shown. In a script,
            // later lines may have changed the length already.
            (Reply::Slice(start @ ..0, items), Some(native))
                if self.out.format() == Format::Table && self.line.is_none() =>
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
        let answer = self.side.get_or_insert_with(|| backend.reopen()).call(request);
        self.side.take_if(|_| answer.as_ref().is_err_and(Error::is_connection));
        answer.ok()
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

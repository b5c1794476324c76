//! Sends calls, and prints their replies in the same order.

use itertools::Itertools;

use super::call::Call;
use super::explain;
use super::plan::Plan;
use super::remote::{Remote, RemoteState, Status};
use super::settings::{Settings, Source};
use super::transaction::{Expected, Transaction};
use crate::backend::{Client, Pipeline, ReplySizes, guard};
use crate::commands::{Options, queries};
use crate::model::{Effect, Error, ErrorKind, Exit, Reply, Request, Result, StoreMode};
use crate::render::{Printer, Style, message};
use crate::syntax::{Word, as_argument};

/// It borrows the session, which can therefore do nothing else while replies are due.
pub struct Batch<'a> {
    pub out: &'a mut Printer,
    pub source: Source,
    pub(super) settings: &'a Settings,
    pub(super) pipeline: Pipeline<'a>,
    state: &'a mut RemoteState,
    sizes: Option<Box<dyn ReplySizes>>,
}

/// A call that has been sent, to be handed to `finish` in its turn.
pub struct Ticket {
    call: Call,
    expected: Expected,
}

impl<'a> Batch<'a> {
    pub(super) fn new(
        Remote { client, state }: &'a mut Remote,
        out: &'a mut Printer,
        settings: &'a Settings,
        source: Source,
    ) -> Self {
        let sizes = client.reply_sizes();
        Self { out, source, settings, pipeline: Pipeline::new(client), state, sizes }
    }

    pub fn client(&self) -> &Client {
        &self.pipeline
    }

    pub fn transaction(&mut self) -> &mut Transaction {
        &mut self.state.transaction
    }

    pub fn plan(&self, words: Vec<Word>) -> Result<Plan> {
        self.settings.plan(words, self.client().target().kind, self.source.stdin)
    }

    pub fn set_style(&mut self, options: Option<&Options>) {
        self.settings.set_style(self.out, options, self.source);
    }

    /// The most bytes that the server will buffer for each reply; see `ReplySizes::bounds`.
    pub fn reply_bounds(
        &mut self,
        requests: &[&Request],
        writes_succeed: bool,
    ) -> Vec<Option<usize>> {
        let Some(sizes) = &mut self.sizes else { return vec![Some(0); requests.len()] };
        let mut ask = |questions| self.state.ask_all(&self.pipeline, questions);
        sizes.bounds(requests, writes_succeed, &mut ask)
    }

    pub fn send(&mut self, call: Call) -> Result<Ticket> {
        self.state.ensure_open()?;
        let transaction = &mut self.state.transaction;
        if let Err(error) = self.pipeline.send(transaction.request_for(&call)) {
            let error = explain::unsent(error, &call, self.pipeline.target().kind);
            return Err(transaction.refuse(error));
        }
        let expected = transaction.note_sent(&call, self.pipeline.transaction_phase());
        Ok(Ticket { call, expected })
    }

    /// Writes what has been sent without waiting.
    pub fn flush(&mut self) {
        self.pipeline.flush();
    }

    /// Prints the reply to the oldest ticket. Returns its exit code and roughly its size.
    pub fn finish(&mut self, ticket: Ticket) -> Result<(Exit, usize)> {
        self.set_style(ticket.call.options.as_deref());
        let reply = self.receive(&ticket)?;
        let (Ticket { call, expected }, weight) = (ticket, reply.weight());
        let mut exit = if call.command.answer.is_no(&reply) { Exit::No } else { Exit::Done };
        let reply = match (expected, reply) {
            (Expected::Queued, queued) => queued,
            (Expected::Discarded, _) => {
                return Err(Error::usage(
                    "the transaction was discarded, because one of its lines was refused",
                ));
            }
            (Expected::Results(queued), Reply::List(results)) => {
                let results = self.shape_results(&queued, results);
                if results.iter().any(|result| matches!(result, Reply::Error(_))) {
                    exit = Exit::Failed;
                }
                Reply::List(results)
            }
            (_, reply) => self.shape(&call, reply),
        };
        match self.print(&call, reply) {
            // A closed pipe must not hide the failure.
            Err(error) if error.kind() == ErrorKind::ClosedPipe && exit == Exit::Failed => {}
            printed => exit = exit.max(printed?),
        }
        if exit == Exit::No
            && self.is_read_by_a_person()
            && let Some(reason) = why_not(&call)
        {
            self.out.flush()?;
            message::note(reason);
        }
        Ok((exit, weight))
    }

    /// A value that a write has removed exists nowhere else, so it is printed even if it cannot be
    /// decoded.
    fn print(&mut self, call: &Call, reply: Reply) -> Result<Exit> {
        let style = self.out.style();
        let spare =
            (style.view.is_some() && call.request.effect() != Effect::Read).then(|| reply.clone());
        match (self.out.print(reply), spare) {
            (Err(error), Some(undecoded)) if error.kind() == ErrorKind::Local => {
                self.out.set_style(Style { view: None, ..style });
                self.out.print(undecoded)?;
                message::error(&error.try_this("it is printed undecoded"), self.source.line);
                Ok(Exit::Failed)
            }
            (printed, _) => printed.map(|()| Exit::Done),
        }
    }

    /// Waits for the reply to the oldest ticket without printing it.
    pub(super) fn receive(&mut self, ticket: &Ticket) -> Result<Reply> {
        let result = self.pipeline.receive();
        for push in self.pipeline.take_pushes() {
            // A failure shows again when the reply is printed.
            let _ = self.out.flush();
            message::note(&format!("push: {}", push_text(&push)));
        }
        let (state, phase) = (&mut *self.state, self.pipeline.transaction_phase());
        state.transaction.note_answered(&ticket.call, result.is_ok(), phase);
        let changes_session = |call: &Call| call.request.effect() == Effect::Session;
        if changes_session(&ticket.call)
            || matches!(&ticket.expected, Expected::Results(queued) if queued.iter().any(changes_session))
        {
            state.side = None;
        }
        if state.status == Status::Lost && !result.as_ref().is_err_and(Error::is_connection) {
            state.status = Status::Ready;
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
                let shown = error.clone().reworded(|why| format!("in the transaction: {why}"));
                message::error(&shown, self.source.line);
                Reply::Error(error)
            }
            _ => {
                let prefix = &self.client().target().prefix;
                guard::strip_prefix(&mut result, call.request.keys_in_reply(), prefix);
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
            (Reply::Slice(start @ ..0, items), Some(native)) if self.is_read_by_a_person() => {
                let length = self.ask(queries::list_length(&native.words[1])).ok();
                let from_start =
                    |length: Reply| Some(length.as_int()?.saturating_add(start).max(0));
                Reply::Slice(length.and_then(from_start).unwrap_or(start), items)
            }
            (shaped, _) => shaped,
        }
    }

    pub(super) fn explain(&mut self, error: Error, call: &Call) -> Error {
        explain::error_reply(error, call, self.client().target().kind, |request| {
            self.ask(request).ok()
        })
    }

    /// Whether each reply is read as it comes, which makes a remark or an extra round trip worth it.
    fn is_read_by_a_person(&self) -> bool {
        self.source.line.is_none() && self.out.is_for_people()
    }

    /// Asks on the side connection.
    pub(super) fn ask(&mut self, request: Request) -> Result<Reply> {
        self.state.ask_all(&self.pipeline, vec![request]).remove(0)
    }
}

fn push_text(push: &Reply) -> String {
    match (push.items(), push.as_bytes(), push.as_int()) {
        (Some(items), ..) => items.iter().map(push_text).join(" "),
        (_, Some(bytes), _) => as_argument(bytes).into(),
        (.., number) => number.map_or("(nil)".into(), |number| number.to_string()),
    }
}

/// Why the answer is no, where `(nil)` or 0 does not say.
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

//! A connection on which the requests of one query all see the same state of their key.

use std::time::Instant;

use redis::Cmd;

use super::replies::{Attempt, Failure, agree};
use crate::backend::redis::encode::encode;
use crate::backend::redis::{Server, resp};
use crate::model::{ErrorKind, Reply, Request, Result, ServerError};
use crate::target::{Servers, Target};
use crate::words;

/// A transaction of this many queries holds the server for well under a millisecond.
const QUERIES_PER_TRANSACTION: usize = 128;

const MULTI: &[u8] = b"*1\r\n$5\r\nMULTI\r\n";
const EXEC: &[u8] = b"*1\r\n$4\r\nEXEC\r\n";
const ASKING: &[u8] = b"*1\r\n$6\r\nASKING\r\n";

/// Requests about one key. Only the first may have a large reply.
pub struct Query {
    pub requests: Vec<Request>,
    /// It follows an ASK redirect.
    pub is_asking: bool,
}

/// How the requests of a query are kept from seeing different states, from cheapest to dearest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isolation {
    /// One MULTI holds the queries of many keys.
    SharedTransaction,
    /// For a cluster, and for a user whose denied keys would abort a shared transaction.
    TransactionPerKey,
    /// Without MULTI, the other requests are sent both before and after the first, in one write,
    /// and their replies must agree.
    Comparison,
}

pub struct Connection {
    server: Server,
    isolation: Isolation,
    allows_multi: bool,
    sent_at: Instant,
    command: Cmd,
}

impl Connection {
    pub fn new(target: &Target, isolation: Isolation) -> Self {
        let server = Server::new(target.without_touching());
        Self {
            server,
            isolation,
            allows_multi: false,
            sent_at: Instant::now(),
            command: Cmd::new(),
        }
    }

    /// Connects if need be. Nothing else here does, since a new connection would lose a WATCH.
    pub fn open(&mut self) -> Result<()> {
        if self.server.link.is_alive() {
            return Ok(());
        }
        let mut greeting = vec![words!["MULTI"], words!["EXEC"]];
        if matches!(self.server.link.target.servers, Servers::Node(_)) {
            // A cluster's replica redirects every read without it. Other servers refuse it.
            greeting.push(words!["READONLY"]);
        }
        let greeting: Vec<_> = greeting.into_iter().map(Request::query).collect();
        greeting.iter().try_for_each(|request| self.server.send(request))?;
        let mut accepted = Vec::new();
        for request in &greeting {
            match self.server.receive(request) {
                Err(error) if error.kind() != ErrorKind::Server => return Err(error),
                reply => accepted.push(reply.is_ok()),
            }
        }
        self.allows_multi = accepted[0] && accepted[1];
        if !self.allows_multi {
            self.isolation = Isolation::Comparison;
        }
        Ok(())
    }

    /// Whether EXEC can tell that a watched key has changed.
    pub fn allows_multi(&self) -> bool {
        self.allows_multi
    }

    /// Sends the queries without waiting. The next call must be `receive`, with the same queries.
    pub fn send(&mut self, queries: &[Query]) -> Result<()> {
        self.sent_at = Instant::now();
        let mut bytes = Vec::new();
        for (group, is_transaction) in groups(queries, self.isolation) {
            let mut replies = 0;
            let mut frame = |bytes: &mut Vec<u8>, command: &[u8]| {
                bytes.extend_from_slice(command);
                replies += 1;
            };
            bytes.clear();
            if is_transaction {
                if group[0].is_asking {
                    frame(&mut bytes, ASKING);
                }
                frame(&mut bytes, MULTI);
            }
            for query in group {
                let repeated = if is_transaction { &[] } else { &query.requests[1..] };
                for request in repeated.iter().chain(&query.requests) {
                    if query.is_asking && !is_transaction {
                        frame(&mut bytes, ASKING);
                    }
                    self.command.clear();
                    encode(request, &mut self.command)?;
                    self.command.write_packed_command(&mut bytes);
                    frame(&mut bytes, b"");
                }
            }
            if is_transaction {
                frame(&mut bytes, EXEC);
            }
            self.server.link.expecting(replies)?.send(|out| out.extend_from_slice(&bytes));
        }
        self.server.link.flush();
        Ok(())
    }

    /// For each query, a reply to each of its requests.
    pub fn receive(&mut self, queries: &[Query]) -> Result<Vec<Attempt<Vec<Reply>>>> {
        let mut answers = Vec::with_capacity(queries.len());
        for (group, is_transaction) in groups(queries, self.isolation) {
            if is_transaction {
                self.receive_transaction(group, &mut answers)?;
                continue;
            }
            for query in group {
                answers.push(self.receive_compared(query)?);
            }
        }
        Ok(answers)
    }

    fn receive_compared(&mut self, query: &Query) -> Result<Attempt<Vec<Reply>>> {
        let mut read = |count| -> Result<Vec<Reply>> {
            (0..count).map(|_| self.read_after_asking(query.is_asking)).collect()
        };
        let (before, replies) = (read(query.requests.len() - 1)?, read(query.requests.len())?);
        let elapsed = self.sent_at.elapsed();
        let is_unchanged =
            before.iter().zip(&replies[1..]).all(|(before, after)| agree(before, after, elapsed));
        Ok(without_errors(replies)
            .and_then(|replies| is_unchanged.then_some(replies).ok_or(Failure::Changed)))
    }

    fn receive_transaction(
        &mut self,
        group: &[Query],
        answers: &mut Vec<Attempt<Vec<Reply>>>,
    ) -> Result<()> {
        if let Reply::Error(_) = self.read_after_asking(group[0].is_asking)? {
            self.isolation = Isolation::Comparison;
        }
        let mut refusals = Vec::with_capacity(group.len());
        for query in group {
            let mut refusal = None;
            for _ in &query.requests {
                refusal = refusal.or(self.read()?.into_result().err());
            }
            refusals.push(refusal);
        }
        let error = match self.read()? {
            Reply::List(replies) => {
                let mut replies = replies.into_iter();
                let answer = |query: &Query| {
                    without_errors(replies.by_ref().take(query.requests.len()).collect())
                };
                answers.extend(group.iter().map(answer));
                return Ok(());
            }
            other => other.into_result().err(),
        };
        self.isolation = self.isolation.max(Isolation::TransactionPerKey);
        // An error of EXEC itself is known to be about a key only if there was no other key.
        let error = error.filter(|_| group.len() == 1);
        for refusal in refusals {
            answers.push(Err(match refusal.or_else(|| error.clone()) {
                // A full server queues nothing, but still answers reads.
                Some(error) if error.is(ServerError::OutOfMemory) => {
                    self.isolation = Isolation::Comparison;
                    Failure::Changed
                }
                Some(error) if !error.is(ServerError::CrossSlot) => error.into(),
                _ => Failure::Changed,
            }));
        }
        Ok(())
    }

    /// If ASKING is denied, the request after it is redirected again.
    fn read_after_asking(&mut self, is_asking: bool) -> Result<Reply> {
        if is_asking {
            self.read()?;
        }
        self.read()
    }

    fn read(&mut self) -> Result<Reply> {
        self.server.link.read(false, resp::read)
    }
}

/// The queries that are written together, and whether they form a transaction.
fn groups(queries: &[Query], isolation: Isolation) -> impl Iterator<Item = (&[Query], bool)> {
    let size = if isolation == Isolation::SharedTransaction { QUERIES_PER_TRANSACTION } else { 1 };
    queries.chunks(size).map(move |group| {
        let needs_isolation = group.iter().any(|query| query.requests.len() > 1);
        (group, needs_isolation && isolation != Isolation::Comparison)
    })
}

fn without_errors(replies: Vec<Reply>) -> Attempt<Vec<Reply>> {
    match replies.iter().find(|reply| matches!(reply, Reply::Error(_))) {
        Some(Reply::Error(error)) => Err(error.clone().into()),
        _ => Ok(replies),
    }
}

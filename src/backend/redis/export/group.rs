//! Queries that are sent together, each isolated from changes to its key, and their answers.

use std::time::Instant;

use redis::Cmd;

use super::replies::{Attempt, Failure, agree};
use crate::backend::redis::encode::encode;
use crate::backend::redis::node::parse_info;
use crate::backend::redis::{info, resp};
use crate::backend::transport::link::Link;
use crate::model::{Reply, Request, Result, ServerError};
use crate::words;

/// A transaction of this many queries holds the server for a few milliseconds at most.
const LARGEST_GROUP: usize = 128;

const MULTI: &[u8] = b"*1\r\n$5\r\nMULTI\r\n";
const EXEC: &[u8] = b"*1\r\n$4\r\nEXEC\r\n";
const ASKING: &[u8] = b"*1\r\n$6\r\nASKING\r\n";

/// Requests about one key. Only the first may have a large reply.
pub struct Query {
    pub requests: Vec<Request>,
    /// It follows an ASK redirect.
    pub is_asking: bool,
    /// A PTTL in second place need not be sent where no key has a TTL.
    pub may_skip_ttl: bool,
}

/// A reply to each request of a query.
pub type Answer = Attempt<Vec<Reply>>;

/// How the requests of a query are kept from seeing different states, from cheapest to dearest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Isolation {
    /// As `Shared`, with one INFO in the transaction to prove that no key has a TTL.
    SharedWithoutTtls,
    /// One MULTI holds the queries of many keys.
    Shared,
    /// For a cluster, and for a user whose denied keys would abort a shared transaction.
    TransactionPerKey,
    /// Without MULTI, the other requests are sent both before and after the first, and their
    /// replies must agree.
    Comparison,
}

pub struct Group {
    isolation: Isolation,
    is_transaction: bool,
    is_asking: bool,
    queries: Vec<SentQuery>,
    opened_at: Instant,
}

struct SentQuery {
    requests: usize,
    skips_ttl: bool,
}

impl Group {
    /// An empty group that takes the query.
    pub fn for_query(query: &Query, isolation: Isolation) -> Self {
        Self {
            isolation,
            is_transaction: needs_transaction(query, isolation),
            is_asking: query.is_asking,
            queries: Vec::new(),
            opened_at: Instant::now(),
        }
    }

    pub fn len(&self) -> usize {
        self.queries.len()
    }

    pub fn takes(&self, query: &Query) -> bool {
        let suits = match self.is_transaction {
            true => self.isolation <= Isolation::Shared,
            false => !needs_transaction(query, self.isolation),
        };
        suits && query.is_asking == self.is_asking && self.len() < LARGEST_GROUP
    }

    pub fn add(&mut self, mut query: Query, link: &mut Link, command: &mut Cmd) -> Result<()> {
        let skips_ttl = query.may_skip_ttl
            && self.isolation == Isolation::SharedWithoutTtls
            && matches!(query.requests.get(1), Some(Request::TtlMillis(_)));
        if skips_ttl {
            query.requests.remove(1);
        }
        if self.is_transaction && self.queries.is_empty() {
            self.send_asking(link)?;
            send_packed(link, MULTI)?;
        }
        let repeated = if self.is_transaction { &[] } else { &query.requests[1..] };
        for request in repeated.iter().chain(&query.requests) {
            if !self.is_transaction {
                self.send_asking(link)?;
            }
            send(link, request, command)?;
        }
        self.queries.push(SentQuery { requests: query.requests.len(), skips_ttl });
        Ok(())
    }

    pub fn close(&self, link: &mut Link, command: &mut Cmd) -> Result<()> {
        if self.skips_ttls() {
            send(link, &keyspace_request(), command)?;
        }
        if self.is_transaction { send_packed(link, EXEC) } else { Ok(()) }
    }

    /// Raises `isolation` if the replies show that the server does not allow this group's level.
    pub fn receive(&self, link: &mut Link, isolation: &mut Isolation) -> Result<Vec<Answer>> {
        if !self.is_transaction {
            return self.queries.iter().map(|query| self.receive_compared(link, query)).collect();
        }
        let mut raise_to = |least| *isolation = (*isolation).max(least);
        if let Reply::Error(_) = self.read_after_asking(link)? {
            raise_to(Isolation::Comparison);
        }
        let mut refusals = Vec::with_capacity(self.len());
        for query in &self.queries {
            let mut refusal = None;
            for _ in 0..query.requests {
                refusal = refusal.or(read(link)?.into_result().err());
            }
            refusals.push(refusal);
        }
        if self.skips_ttls() {
            read(link)?;
        }
        let error = match read(link)? {
            Reply::List(replies) => {
                let has_no_ttls =
                    self.skips_ttls() && shows_no_ttls(replies.last(), link.target.database);
                if self.skips_ttls() && !has_no_ttls {
                    raise_to(Isolation::Shared);
                }
                let mut replies = replies.into_iter();
                let answer = |query: &SentQuery| query.answer(&mut replies, has_no_ttls);
                return Ok(self.queries.iter().map(answer).collect());
            }
            other => other.into_result().err(),
        };
        raise_to(Isolation::TransactionPerKey);
        // An error of EXEC itself is known to be about a key only if there was no other key.
        let error = error.filter(|_| self.len() == 1 && !self.skips_ttls());
        let failures =
            refusals.into_iter().map(|refusal| match refusal.or_else(|| error.clone()) {
                // A full server queues nothing, but still answers reads.
                Some(error) if error.is(ServerError::OutOfMemory) => {
                    raise_to(Isolation::Comparison);
                    Failure::Changed
                }
                Some(error) if !error.is(ServerError::CrossSlot) => error.into(),
                _ => Failure::Changed,
            });
        Ok(failures.map(Err).collect())
    }

    fn skips_ttls(&self) -> bool {
        self.queries.iter().any(|query| query.skips_ttl)
    }

    fn receive_compared(&self, link: &mut Link, query: &SentQuery) -> Result<Answer> {
        let mut read = |count| -> Result<Vec<Reply>> {
            (0..count).map(|_| self.read_after_asking(link)).collect()
        };
        let (before, replies) = (read(query.requests - 1)?, read(query.requests)?);
        let mut pairs = before.iter().zip(&replies[1..]);
        let is_unchanged =
            pairs.all(|(before, after)| agree(before, after, self.opened_at.elapsed()));
        Ok(without_errors(replies)
            .and_then(|replies| is_unchanged.then_some(replies).ok_or(Failure::Changed)))
    }

    fn send_asking(&self, link: &mut Link) -> Result<()> {
        if self.is_asking { send_packed(link, ASKING) } else { Ok(()) }
    }

    /// If ASKING is denied, the request after it is redirected again.
    fn read_after_asking(&self, link: &mut Link) -> Result<Reply> {
        if self.is_asking {
            read(link)?;
        }
        read(link)
    }
}

impl SentQuery {
    /// Takes its part of the replies to EXEC.
    fn answer(&self, replies: &mut impl Iterator<Item = Reply>, has_no_ttls: bool) -> Answer {
        let mut own = Vec::with_capacity(self.requests + 1);
        own.extend(replies.take(self.requests));
        let mut own = without_errors(own)?;
        if self.skips_ttl {
            // Only PTTL tells an empty string from an absent key.
            if !has_no_ttls || own.first().is_none_or(|value| value.as_bytes() == Some(b"")) {
                return Err(Failure::Changed);
            }
            own.insert(1, Reply::Int(-1));
        }
        Ok(own)
    }
}

/// The reply to a query of one request.
pub fn only(answer: Answer) -> Attempt<Reply> {
    answer.map(|mut replies| replies.pop().unwrap_or_default())
}

pub fn keyspace_request() -> Request {
    Request::query(words!["INFO", "keyspace"])
}

pub fn shows_no_ttls(keyspace: Option<&Reply>, database: u32) -> bool {
    keyspace.is_some_and(|reply| info::has_no_ttls(&parse_info(reply), database))
}

fn needs_transaction(query: &Query, isolation: Isolation) -> bool {
    query.requests.len() > 1 && isolation != Isolation::Comparison
}

fn send(link: &mut Link, request: &Request, command: &mut Cmd) -> Result<()> {
    command.clear();
    encode(request, command)?;
    link.expecting(1)?.send(|out| command.write_packed_command(out));
    Ok(())
}

fn send_packed(link: &mut Link, command: &[u8]) -> Result<()> {
    link.expecting(1)?.send(|out| out.extend_from_slice(command));
    Ok(())
}

fn read(link: &mut Link) -> Result<Reply> {
    link.read(false, resp::read)
}

fn without_errors(replies: Vec<Reply>) -> Answer {
    match replies.iter().find(|reply| matches!(reply, Reply::Error(_))) {
        Some(Reply::Error(error)) => Err(error.clone().into()),
        _ => Ok(replies),
    }
}

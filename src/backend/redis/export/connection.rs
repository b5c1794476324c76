//! A pipelined connection on which the requests of one query all see the same state of their key.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use redis::Cmd;

use super::group::{Answer, Group, Isolation, Query, keyspace_request, shows_no_ttls};
use super::replies::Failure;
use crate::backend::redis::Server;
use crate::backend::redis::activity;
use crate::backend::redis::scan::Status;
use crate::backend::transport::link::{Link, nothing_sent};
use crate::model::{ErrorKind, Request, Result};
use crate::target::{Servers, Target};
use crate::words;

/// The shortest `timeout` that a server can have for idle clients.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Connection {
    server: Server,
    isolation: Isolation,
    /// Whether EXEC can tell that a watched key has changed.
    pub allows_multi: bool,
    /// The group that takes the next query.
    open_group: Option<Group>,
    sent: VecDeque<Group>,
    /// Read, and not yet taken. They come before those of `sent`.
    answers: VecDeque<Answer>,
    used_at: Instant,
    command: Cmd,
}

impl Connection {
    pub fn new(target: &Target, isolation: Isolation) -> Self {
        Self {
            server: Server::new(target.without_touching()),
            isolation,
            allows_multi: false,
            open_group: None,
            sent: VecDeque::new(),
            answers: VecDeque::new(),
            used_at: Instant::now(),
            command: Cmd::new(),
        }
    }

    /// Connects if need be. `call` does not, since a new connection would lose a WATCH.
    pub fn open(&mut self) -> Result<()> {
        self.resume();
        if self.server.link.is_alive() {
            return Ok(());
        }
        let mut greeting = vec![Request::query(words!["MULTI"]), Request::query(words!["EXEC"])];
        let may_skip_ttls = self.isolation == Isolation::SharedWithoutTtls;
        greeting.extend(may_skip_ttls.then(keyspace_request));
        if matches!(self.server.link.target.servers, Servers::Node(_)) {
            // A cluster's replica redirects every read without it. Other servers refuse it.
            greeting.push(Request::query(words!["READONLY"]));
        }
        greeting.push(activity::name_connection());
        greeting.iter().try_for_each(|request| self.server.send(request))?;
        let mut replies = Vec::new();
        for request in &greeting {
            match self.server.receive(request) {
                Err(error) if error.kind() != ErrorKind::Server => return Err(error),
                reply => replies.push(reply.ok()),
            }
        }
        self.allows_multi = replies[0].is_some() && replies[1].is_some();
        let database = self.server.link.target.database;
        if !self.allows_multi {
            self.isolation = Isolation::Comparison;
        } else if may_skip_ttls
            && !(shows_no_ttls(replies[2].as_ref(), database)
                && Status::read(&mut self.server, false)?.is_known_server())
        {
            self.isolation = Isolation::Shared;
        }
        Ok(())
    }

    /// Queues a query, whose answer `receive` gives in its turn after a `flush`.
    pub fn send(&mut self, query: Query) -> Result<()> {
        if !self.open_group.as_ref().is_some_and(|group| group.takes(&query)) {
            self.close_group()?;
            self.open()?;
        }
        self.add(query)
    }

    pub fn flush(&mut self) -> Result<()> {
        self.close_group()?;
        self.server.link.flush();
        Ok(())
    }

    /// Reads the replies that must not wait for a slow consumer: those of a comparison, whose
    /// tolerance grows with the wait, and those of unwritten requests, whose TTLs would be short.
    pub fn receive_urgent(&mut self) -> Result<()> {
        while !self.sent.is_empty()
            && (self.isolation == Isolation::Comparison || self.server.link.has_output())
        {
            self.receive_group()?;
        }
        Ok(())
    }

    pub fn link(&self) -> &Link {
        &self.server.link
    }

    /// Whether `receive` would not wait.
    pub fn has_answer(&self) -> bool {
        !self.answers.is_empty()
    }

    /// The answer to the oldest query.
    pub fn receive(&mut self) -> Result<Answer> {
        if self.answers.is_empty() {
            self.resume();
        }
        if self.answers.is_empty() {
            self.receive_group()?;
        }
        self.answers.pop_front().ok_or_else(nothing_sent)
    }

    /// The answers to these queries. Those to earlier ones are kept for `receive`.
    pub fn call(&mut self, queries: impl IntoIterator<Item = Query>) -> Result<Vec<Answer>> {
        self.flush()?;
        self.receive_all()?;
        let earlier = self.answers.len();
        queries.into_iter().try_for_each(|query| self.add(query))?;
        self.flush()?;
        self.receive_all()?;
        Ok(self.answers.drain(earlier..).collect())
    }

    fn add(&mut self, query: Query) -> Result<()> {
        if !self.open_group.as_ref().is_some_and(|group| group.takes(&query)) {
            self.close_group()?;
        }
        let group = self.open_group.get_or_insert_with(|| Group::for_query(&query, self.isolation));
        group.add(query, &mut self.server.link, &mut self.command)
    }

    fn close_group(&mut self) -> Result<()> {
        let Some(group) = self.open_group.take() else { return Ok(()) };
        group.close(&mut self.server.link, &mut self.command)?;
        self.sent.push_back(group);
        self.used_at = Instant::now();
        Ok(())
    }

    fn receive_group(&mut self) -> Result<()> {
        let Some(group) = self.sent.front() else { return Ok(()) };
        let answers = group.receive(&mut self.server.link, &mut self.isolation)?;
        self.answers.extend(answers);
        self.sent.pop_front();
        self.used_at = Instant::now();
        Ok(())
    }

    fn receive_all(&mut self) -> Result<()> {
        (0..self.sent.len()).try_for_each(|_| self.receive_group())
    }

    /// While a slow consumer held the reader up, the server may have closed the connection as idle.
    /// The queries that it left unanswered are then tried again.
    fn resume(&mut self) {
        if self.sent.is_empty() || self.used_at.elapsed() < SHORTEST_TIMEOUT {
            return;
        }
        if self.receive_all().is_err() {
            let lost = self.sent.drain(..).map(|group| group.len()).sum();
            self.answers.extend((0..lost).map(|_| Err(Failure::Changed)));
            self.server.link.reset();
        }
        self.server.link.reset_if_closed();
    }
}

//! The state that lives on a Redis connection: login, database and transaction.

use std::sync::Arc;

use super::router::{Pending, Router, State, Topology, first_slot, spans_nodes};
use crate::model::{Effect, Error, ErrorKind, Native, Reply, Request, Result, parse};
use crate::target::{Login, Secret};
use crate::words;

/// From WATCH or MULTI until EXEC or DISCARD, as sent.
#[derive(Default)]
pub(super) struct Transaction {
    /// MULTI has been given.
    is_open: bool,
    /// In a cluster it is only known once a key has been named.
    server: Option<usize>,
}

impl Router {
    pub(super) fn dispatch_in_transaction(&mut self, request: Arc<Request>) -> Result<Pending> {
        if self.transaction.is_none() {
            self.survey()?;
        }
        let is = |name| request.as_native().is_some_and(|native| native.is(name));
        let Transaction { is_open, server } = *self.transaction.get_or_insert_default();
        if server.is_some_and(|server| !self.servers[server].link.is_alive()) {
            self.transaction = None;
            return Err(Error::unreachable(
                "the connection was lost, and the open transaction is gone with it; this command was not sent",
            ));
        }
        if !is_open && request.effect() != Effect::Transaction && !is("reset") {
            return self.route(request);
        }
        if self.is_cluster() && spans_nodes(&request) {
            return Err(Error::usage(
                "in a cluster a transaction stays on one node, so it cannot cover the whole keyspace",
            ));
        }
        if self.is_cluster() && server.is_none() && !is_open && is("multi") {
            self.transaction = Some(Transaction { is_open: true, server });
            return Ok(Pending {
                request,
                state: State::Done(Ok(Reply::OK)),
                follows_redirects: false,
            });
        }
        let chosen = server.unwrap_or_else(|| self.owner(first_slot(&request)));
        let ends = is("reset")
            || if is_open {
                is("exec") || is("discard")
            } else {
                is("unwatch") || server.is_none() && !is("multi") && !is("watch")
            };
        let next = (!ends)
            .then_some(Transaction { is_open: is_open || is("multi"), server: Some(chosen) });
        if self.is_cluster() && server.is_none() {
            // What went before may still have to follow a redirect, which it cannot do inside MULTI.
            self.settle();
            if is_open {
                self.servers[chosen].call(&Request::query(words!["MULTI"]))?;
            }
        }
        let pending = self.send_to(chosen, request, false);
        self.transaction = next.filter(|_| !pending.as_ref().is_err_and(Error::is_connection));
        pending
    }

    /// Takes note of what a reply says about the session.
    pub(super) fn observe(&mut self, request: &Request, result: Result<Reply>) -> Result<Reply> {
        match (&result, request) {
            (Err(error), _)
                if error.kind() == ErrorKind::Lost && self.transaction.take().is_some() =>
            {
                return result.map_err(|error| error.try_this("the open transaction is gone"));
            }
            (Err(error), _) if self.is_cluster() && error.code() == Some("MOVED") => {
                self.topology = Topology::Cluster { map_is_stale: true };
            }
            (Err(error), Request::Native(native))
                if native.is("multi") && !error.message().contains("nested") =>
            {
                self.transaction = None
            }
            (Ok(Reply::Status(status)), _) if status == "QUEUED" => {
                if request.effect() == Effect::Session {
                    self.queued_changes
                        .extend(request.as_native().map(|native| (self.queued, native.clone())));
                }
                self.queued += 1;
            }
            (Ok(_), Request::Native(native)) if native.traits.effect == Effect::Session => {
                self.adopt(native)
            }
            (Ok(reply), Request::Native(native)) if native.traits.effect == Effect::Transaction => {
                self.queued = 0;
                for (position, change) in std::mem::take(&mut self.queued_changes) {
                    if reply
                        .items()
                        .and_then(|results| results.get(position))
                        .is_some_and(|result| !matches!(result, Reply::Error(_)))
                    {
                        self.adopt(&change);
                    }
                }
            }
            _ => {}
        }
        result
    }

    /// Makes a change of login or database hold for every later connection too.
    fn adopt(&mut self, change: &Native) {
        let login = |user: Option<&Vec<u8>>, password: &[u8]| Login {
            user: user.cloned(),
            password: Some(Secret::new(password)),
        };
        match &change.words[1..] {
            [database] if change.is("select") => {
                self.target.database = parse(database).unwrap_or(self.target.database)
            }
            [password] if change.is("auth") => self.target.login = login(None, password),
            [user, password] if change.is("auth") => {
                self.target.login = login(Some(user), password)
            }
            [] if change.is("reset") => {
                (self.target.login, self.target.database) = (Login::default(), 0)
            }
            words => match words.windows(3).find(|three| three[0].eq_ignore_ascii_case(b"auth")) {
                Some([_, user, password]) => self.target.login = login(Some(user), password),
                _ => return,
            },
        }
        for (index, server) in self.servers.iter_mut().enumerate() {
            (server.link.target.login, server.link.target.database) =
                (self.target.login.clone(), self.target.database);
            if index != self.last_heard {
                server.link.reset();
            }
        }
    }
}

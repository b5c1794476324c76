//! Finds the node that has a key, and follows a cluster's redirects.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use redis::cluster_routing::Slot;

use super::connection::Connection;
use super::group::{Answer, Isolation, Query, only};
use super::replies::{Attempt, Failure, tuple};
use crate::backend::redis::denied::is_denied;
use crate::backend::redis::{Router, cluster};
use crate::backend::{Backend, Member};
use crate::model::record::Timestamp;
use crate::model::{Error, ErrorKind, Reply, Request, Result, ServerError};
use crate::target::{Address, Servers, Target};

pub struct Nodes {
    target: Target,
    /// The first is the server that the target names.
    connections: Vec<Connection>,
    by_address: HashMap<Address, usize>,
    /// Empty unless this is a cluster.
    owners: HashMap<Slot, usize, RandomState>,
}

/// Where a key's requests go.
#[derive(Clone, Copy)]
pub enum Route {
    Owner,
    /// To the node that is importing the key's slot.
    Asking(usize),
}

impl Nodes {
    pub fn discover(target: &Target) -> Result<Self> {
        let members = match target.servers {
            Servers::Seed(_) => match Router::new(target.clone()).members() {
                // A user who may not list a cluster's nodes finds them by redirects.
                Err(error) if error.kind() == ErrorKind::Incomplete => Vec::new(),
                members => members?,
            },
            _ => Vec::new(),
        };
        let mut nodes = Self {
            target: target.clone(),
            connections: vec![Connection::new(target, Isolation::SharedWithoutTtls)],
            by_address: HashMap::new(),
            owners: HashMap::default(),
        };
        for Member { address, slots, .. } in members.into_iter().filter(Member::has_slots) {
            let node = nodes.node_at(address);
            let slots = slots.into_iter().flatten().filter_map(Slot::new);
            nodes.owners.extend(slots.map(|slot| (slot, node)));
        }
        Ok(nodes)
    }

    /// The index of the connection that the key's requests go to.
    pub fn node_for(&self, key: &[u8], route: Route) -> usize {
        match route {
            Route::Asking(node) => node,
            Route::Owner if self.owners.is_empty() => 0,
            Route::Owner => self.owners.get(&Slot::for_key(key)).copied().unwrap_or(0),
        }
    }

    pub fn connection(&mut self, node: usize) -> &mut Connection {
        &mut self.connections[node]
    }

    pub fn connects(&self) -> u64 {
        self.connections.iter().map(|connection| connection.link().connects).sum()
    }

    /// Sets all nodes to work on what they have been sent.
    pub fn flush(&mut self) -> Result<()> {
        self.connections.iter_mut().try_for_each(Connection::flush)?;
        self.connections.iter_mut().try_for_each(Connection::receive_urgent)
    }

    /// The key's node, for a read of several round trips.
    pub fn link(&mut self, key: &[u8], route: Route) -> Result<KeyLink<'_>> {
        let node = self.node_for(key, route);
        let connection = &mut self.connections[node];
        connection.open()?;
        Ok(KeyLink { connection, is_asking: matches!(route, Route::Asking(_)) })
    }

    /// Where to try again, if the error is a cluster's way to say "not here" or "not now".
    pub fn redirect(&mut self, error: &Error) -> Option<Route> {
        let Servers::Seed(seed) = &self.target.servers else { return None };
        match error.server_error()? {
            ServerError::Moved { slot, endpoint } => {
                let node = self.node_at(cluster::announced(endpoint, seed)?);
                self.owners.insert(Slot::new(*slot)?, node);
                Some(Route::Owner)
            }
            ServerError::Ask { endpoint } => {
                Some(Route::Asking(self.node_at(cluster::announced(endpoint, seed)?)))
            }
            ServerError::TryAgain | ServerError::ClusterDown => Some(Route::Owner),
            _ => None,
        }
    }

    fn node_at(&mut self, address: Address) -> usize {
        *self.by_address.entry(address).or_insert_with_key(|address| {
            let target = self.target.at(address.clone());
            self.connections.push(Connection::new(&target, Isolation::TransactionPerKey));
            self.connections.len() - 1
        })
    }
}

/// One connection, for requests about one key. Each method takes one round trip.
pub struct KeyLink<'a> {
    pub connection: &'a mut Connection,
    is_asking: bool,
}

impl KeyLink<'_> {
    /// The requests see one state of the key. More than one make a transaction, which ends a WATCH.
    fn call_isolated(&mut self, requests: Vec<Request>) -> Attempt<Vec<Reply>> {
        self.ask([requests])?.remove(0)
    }

    /// As `call_isolated`, with the time from which TTLs in the replies count. A TTL that was told
    /// after a stall is asked for again.
    pub fn call_timed(
        &mut self,
        requests: impl Fn() -> Vec<Request>,
    ) -> Attempt<(Vec<Reply>, Timestamp)> {
        let asked_at = Timestamp::now();
        let replies = self.call_isolated(requests())?;
        if !(self.connection.link().has_stalled_since(asked_at) && may_tell_a_ttl(&replies)) {
            return Ok((replies, asked_at));
        }
        drop(replies);
        let asked_at = Timestamp::now();
        Ok((self.call_isolated(requests())?, asked_at))
    }

    pub fn call(&mut self, request: Request) -> Attempt<Reply> {
        only(self.call_isolated(vec![request]))
    }

    /// Gives `None` for each request that is denied.
    pub fn call_optional<const N: usize>(
        &mut self,
        requests: [Request; N],
    ) -> Attempt<[Option<Reply>; N]> {
        let answers = self.ask(requests.map(|request| vec![request]))?;
        let replies = answers.into_iter().map(|answer| match answer {
            Err(Failure::Error(error)) if is_denied(&error) => Ok(None),
            answer => answer.map(|mut replies| replies.pop()),
        });
        Ok(tuple(replies.collect::<Attempt<_>>()?)?)
    }

    /// Ends a WATCH, and fails if the key was changed since it began.
    pub fn check_watch(&mut self) -> Attempt<()> {
        // The transaction is empty, so it needs no ASKING and runs on a full server too.
        let mut link = KeyLink { connection: self.connection, is_asking: false };
        let queries = ["MULTI", "EXEC"].map(|name| vec![Request::query(vec![name.into()])]);
        let [multi, exec] = tuple(link.ask(queries)?)?;
        matches!(multi.and(only(exec))?, Reply::List(_)).then_some(()).ok_or(Failure::Changed)
    }

    fn ask<const N: usize>(&mut self, queries: [Vec<Request>; N]) -> Result<Vec<Answer>> {
        let query = |requests| Query { requests, is_asking: self.is_asking, may_skip_ttl: false };
        self.connection.call(queries.map(query))
    }
}

/// Values are strings, and "no TTL" is a negative number.
fn may_tell_a_ttl(replies: &[Reply]) -> bool {
    replies.iter().any(|reply| match reply {
        Reply::List(items) => may_tell_a_ttl(items),
        reply => matches!(reply, Reply::Int(0..)),
    })
}

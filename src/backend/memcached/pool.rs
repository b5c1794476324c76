//! The backend for several memcached servers that share the keys between them.
//!
//! Clients hash differently. With no hash named, a request goes to every node, in a form that
//! only takes effect where the key already is.

use std::collections::VecDeque;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::Server;
use super::membership::Membership;
use super::placement::Ring;
use super::wire::check_key;
use crate::backend::transport::link::nothing_sent;
use crate::backend::transport::split::{by_key, merged, one_node_failed};
use crate::backend::{Backend, Member, Role};
use crate::model::{Count, Effect, Error, Reply, Request, Result, Store, StoreMode};
use crate::syntax::quote_if_needed;
use crate::target::{Address, Placement, PoolMember, Target};

/// How long the nodes that a configuration endpoint has listed are trusted.
const RELIST_AFTER: Duration = Duration::from_secs(10);

pub struct Pool {
    target: Target,
    placement: Option<Placement>,
    membership: Membership,
    /// `None` until the first use, and after a disconnection.
    listed_at: Option<Instant>,
    servers: Vec<Server>,
    ring: Option<Ring>,
    /// For each request, a part per key.
    pending: VecDeque<Vec<Part>>,
}

struct Part {
    request: Arc<Request>,
    /// The servers that were asked, and whether the request was sent to them.
    sent: Vec<(usize, Result<()>)>,
}

impl Pool {
    pub fn new(target: Target, placement: Option<Placement>) -> Self {
        let (membership, listed_at, servers, ring, pending) = Default::default();
        Self { target, placement, membership, listed_at, servers, ring, pending }
    }

    /// Lists the members, unless the list is younger than `max_age` or requests are in flight.
    fn refresh(&mut self, max_age: Duration) -> Result<()> {
        let is_fixed = self.target.servers.configuration_endpoint().is_none();
        let must_stay = is_fixed || !self.pending.is_empty();
        if self.listed_at.is_some_and(|at| must_stay || at.elapsed() < max_age) {
            return Ok(());
        }
        let membership = Membership::of(&self.target)?;
        if membership != self.membership {
            // Every hash puts every key on a lone member.
            let placement =
                self.placement.or((membership.members.len() == 1).then_some(Placement::Modula));
            self.ring =
                placement.map(|placement| membership.ring(placement, &self.target)).transpose()?;
            let server = |member: &PoolMember| Server::new(self.target.at(member.address.clone()));
            self.servers = membership.members.iter().map(server).collect();
            self.membership = membership;
        }
        self.listed_at = Some(Instant::now());
        Ok(())
    }

    fn address(&self, server: usize) -> &Address {
        &self.membership.members[server].address
    }

    fn send_part(&mut self, request: Arc<Request>) -> Part {
        let home = self.ring.as_ref().zip(first_key(&request)).map(|(ring, key)| ring.member(key));
        let sent = match home {
            Some(home) => vec![(home, self.servers[home].send(request.clone()))],
            None => {
                let no_create =
                    only_where_present(&request).map_or_else(|| request.clone(), Arc::new);
                let send = |server: &mut Server| server.send(no_create.clone());
                self.servers.iter_mut().map(send).enumerate().collect()
            }
        };
        Part { request, sent }
    }

    fn collect(&mut self, Part { request, sent }: Part) -> Result<Reply> {
        // Every reply is read before any failure counts, which keeps the connections in step.
        let answers: Vec<_> = sent
            .into_iter()
            .map(|(server, sent)| Ok((server, sent.and_then(|()| self.servers[server].receive())?)))
            .collect();
        let answers = answers.into_iter().collect::<Result<Vec<_>>>().map_err(one_node_failed)?;
        if self.ring.is_none()
            && let Some(key) = first_key(&request)
        {
            return self.reconcile(&request, key, answers);
        }
        merged(answers.into_iter().map(|(_, reply)| Ok(reply)))
    }

    /// One reply from those of all the nodes, any of which may have a copy of `key`.
    fn reconcile(
        &self,
        request: &Request,
        key: &[u8],
        answers: Vec<(usize, Reply)>,
    ) -> Result<Reply> {
        let (mut misses, mut copies): (Vec<_>, Vec<_>) =
            answers.into_iter().partition(|(_, reply)| is_absent(reply, request));
        let Some((_, first)) = copies.first() else {
            return match creates_key(request) {
                true => Err(no_node_for_key(key)),
                false => Ok(misses.pop().map_or(Reply::Nil, |(_, miss)| miss)),
            };
        };
        if matches!(request, Request::Store(store) if store.mode == StoreMode::Add) {
            return Ok(Reply::Nil);
        }
        if copies.iter().all(|(_, copy)| agree(first, copy, request)) {
            return Ok(copies.swap_remove(0).1);
        }
        let holders = copies.iter().map(|(server, _)| self.address(*server)).join(" and ");
        let outcome = if request.effect() == Effect::Write { "; each was changed" } else { "" };
        Err(Error::incomplete(format!(
            "the copies of `{}` differ between {holders}{outcome}", quote_if_needed(key)
        ))
        .try_this(
            "read one with --node HOST:PORT, name the application's hash with ?hash=, or delete the key",
        ))
    }
}

fn creates_key(request: &Request) -> bool {
    matches!(
        request,
        Request::Store(Store { mode: StoreMode::Set | StoreMode::Add, .. })
            | Request::Count(Count { initial: Some(_), .. })
    )
}

fn no_node_for_key(key: &[u8]) -> Error {
    Error::usage(format!(
        "`{}` is a new key, and nothing says which node of the pool it belongs on",
        quote_if_needed(key)
    ))
    .try_this(
        "add ?hash=NAME to the URL (`nodes --detect-hash` finds the name), or pick one with --node",
    )
}

fn first_key(request: &Request) -> Option<&Vec<u8>> {
    request.keys()?.first().copied()
}

/// The form of a request that creates no key, where it differs from the request.
fn only_where_present(request: &Request) -> Option<Request> {
    match request {
        Request::Store(store) if store.mode == StoreMode::Set => {
            Some(Request::Store(Store { mode: StoreMode::Replace, ..store.clone() }))
        }
        Request::Store(store) if store.mode == StoreMode::Add => {
            Some(Request::Exists(vec![store.key.clone()]))
        }
        Request::Count(count) => Some(Request::Count(Count { initial: None, ..count.clone() })),
        _ => None,
    }
}

fn is_absent(reply: &Reply, request: &Request) -> bool {
    match (reply, request) {
        (Reply::List(values), _) => values.contains(&Reply::Nil),
        (Reply::Int(ttl), Request::Ttl(_) | Request::TtlMillis(_)) => *ttl == -2,
        (Reply::Int(count), request) => *count == 0 && !matches!(request, Request::Count(_)),
        (reply, _) => *reply == Reply::Nil,
    }
}

fn agree(one: &Reply, other: &Reply, request: &Request) -> bool {
    match (one, other, request) {
        (Reply::Item(one), Reply::Item(other), _) => {
            one.value == other.value && one.length == other.length
        }
        // Each server's clock ticks at its own moment.
        (Reply::Int(one @ 0..), Reply::Int(other @ 0..), Request::Ttl(_)) => {
            one.abs_diff(*other) <= 1
        }
        (Reply::Int(one @ 0..), Reply::Int(other @ 0..), Request::TtlMillis(_)) => {
            one.abs_diff(*other) <= 1000
        }
        _ => one == other,
    }
}

impl Backend for Pool {
    fn target(&self) -> &Target {
        &self.target
    }

    fn send(&mut self, request: Arc<Request>) -> Result<()> {
        request.keys().into_iter().flatten().try_for_each(|key| check_key(key))?;
        self.refresh(RELIST_AFTER)?;
        let parts = by_key(&request)
            .map_or_else(|| vec![request], |parts| parts.into_iter().map(Arc::new).collect());
        let parts = parts.into_iter().map(|part| self.send_part(part)).collect();
        self.pending.push_back(parts);
        Ok(())
    }

    fn flush(&mut self) {
        self.servers.iter_mut().for_each(Server::flush);
    }

    fn receive(&mut self) -> Result<Reply> {
        let parts = self.pending.pop_front().ok_or_else(nothing_sent)?;
        if parts.len() > 1 || self.ring.is_none() {
            self.flush();
        }
        let results: Vec<_> = parts.into_iter().map(|part| self.collect(part)).collect();
        merged(results)
    }

    fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        let asked = self.pending.front()?.iter().flat_map(|part| &part.sent);
        asked
            .filter(|(_, sent)| sent.is_ok())
            .find_map(|(server, _)| self.servers[*server].waiting_on())
    }

    fn members(&mut self) -> Result<Vec<Member>> {
        self.refresh(Duration::ZERO)?;
        let members = self.membership.members.iter();
        Ok(members.map(|member| Member::new(member.address.clone(), Role::Primary)).collect())
    }

    fn home_of(&mut self, key: &[u8]) -> Result<Option<Address>> {
        // Callers compare the answer with `members`, so the list must not change here.
        self.refresh(Duration::MAX)?;
        Ok(self.ring.as_ref().map(|ring| self.address(ring.member(key)).clone()))
    }

    fn disconnect(&mut self) {
        self.servers.iter_mut().for_each(Server::disconnect);
        self.pending.clear();
        self.listed_at = None;
    }
}

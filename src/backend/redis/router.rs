//! The Redis backend: sends each request to the server that has its keys.
//!
//! It takes its first server for the only one until a redirect or a request about the whole
//! keyspace says otherwise, so a lone server costs no extra round trip.

use std::collections::{HashMap, HashSet, VecDeque};
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use redis::cluster_routing::Slot;

use super::session::Transaction;
use super::{Server, cluster, sentinel};
use crate::backend::split::{by_key, merged, one_node_failed};
use crate::backend::{Backend, Member, Role, nothing_sent};
use crate::model::{Effect, Error, ErrorKind, Native, Reply, Request, Result};
use crate::target::{Address, Servers, Target};

/// Commands that a cluster answers for one node only, unless each primary is asked.
const FOR_EVERY_PRIMARY: &[&str] = &[
    "dbsize",
    "flushdb",
    "flushall",
    "keys",
    "randomkey",
    "script load",
    "script flush",
    "function load",
    "function delete",
    "function flush",
];
/// After this much rest the sentinels are asked again, as a replaced primary still takes writes.
const SENTINEL_RECHECK: Duration = Duration::from_millis(500);

const LONG_PIPELINE: usize = 128;

pub struct Router {
    pub(super) target: Target,
    pub(super) servers: Vec<Server>,
    /// The server for requests with no key, and for slots whose owner is not known.
    pub(super) home: usize,
    pub(super) topology: Topology,
    pub(super) owners: HashMap<Slot, usize, RandomState>,
    pub(super) pending: VecDeque<Pending>,
    pub(super) fence: Fence,
    pub(super) transaction: Option<Transaction>,
    /// How many commands the open transaction has queued, and those of them that change the session.
    pub(super) queued: usize,
    pub(super) queued_changes: Vec<(usize, Native)>,
    /// When to stop retrying a cluster that says to try again.
    pub(super) give_up_at: Option<Instant>,
    /// The server that answered last, which is where a feed goes on.
    pub(super) last_heard: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Topology {
    Unknown,
    Single,
    Cluster { map_is_stale: bool },
}

pub(super) struct Pending {
    pub request: Arc<Request>,
    pub state: State,
    /// False inside a transaction, and where the request was meant for that very node.
    pub follows_redirects: bool,
}

pub(super) enum State {
    Sent(usize),
    Split(Vec<Pending>),
    Done(Result<Reply>),
}

/// What a later request must not overtake. A command with several keys, or unknown ones, can be
/// turned away while the next command on one of its keys runs.
#[derive(Default)]
pub(super) struct Fence {
    everything: bool,
    slots: HashSet<Slot, RandomState>,
}

impl Router {
    pub fn new(target: Target) -> Self {
        Self {
            topology: if matches!(target.servers, Servers::Seed(_)) {
                Topology::Unknown
            } else {
                Topology::Single
            },
            servers: vec![Server::new(target.clone())],
            target,
            home: 0,
            owners: HashMap::default(),
            pending: VecDeque::new(),
            fence: Fence::default(),
            transaction: None,
            queued: 0,
            queued_changes: Vec::new(),
            give_up_at: None,
            last_heard: 0,
        }
    }

    pub(super) fn is_cluster(&self) -> bool {
        matches!(self.topology, Topology::Cluster { .. })
    }

    pub(super) fn server_at(&mut self, address: &Address) -> usize {
        self.servers
            .iter()
            .position(|server| server.link.address() == Some(address))
            .unwrap_or_else(|| {
                self.servers.push(Server::new(self.target.at(address.clone())));
                self.servers.len() - 1
            })
    }

    pub(super) fn owner(&self, slot: Option<Slot>) -> usize {
        slot.and_then(|slot| self.owners.get(&slot).copied()).unwrap_or(self.home)
    }

    /// Finds out whether this is a cluster, and brings its map up to date.
    pub(super) fn survey(&mut self) -> Result<()> {
        if self.topology == Topology::Unknown {
            self.settle();
        }
        if self.topology == Topology::Unknown {
            let is_member = cluster::is_member(&mut self.servers[self.home])?;
            self.topology =
                if is_member { Topology::Cluster { map_is_stale: true } } else { Topology::Single };
        }
        if self.topology == (Topology::Cluster { map_is_stale: true }) && self.transaction.is_none()
        {
            match self.cluster_members() {
                Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
                // Without a map, redirects still lead every key to its node.
                Err(_) => self.topology = Topology::Cluster { map_is_stale: false },
                Ok(_) => {}
            }
        }
        Ok(())
    }

    /// Asks any node that answers, starting with the home server.
    fn cluster_members(&mut self) -> Result<Vec<Member>> {
        self.settle();
        let mut listed = cluster::members(&mut self.servers[self.home]);
        for other in 0..self.servers.len() {
            if listed.as_ref().is_err_and(Error::is_connection)
                && let Ok(members) = cluster::members(&mut self.servers[other])
            {
                (self.home, listed) = (other, Ok(members));
            }
        }
        let members = listed?;
        for member in &members {
            let server = self.server_at(&member.address);
            self.owners.extend(
                member
                    .slots
                    .iter()
                    .cloned()
                    .flatten()
                    .filter_map(Slot::new)
                    .map(|slot| (slot, server)),
            );
        }
        self.topology = Topology::Cluster { map_is_stale: false };
        Ok(members)
    }

    pub(super) fn send_to(
        &mut self,
        server: usize,
        request: Arc<Request>,
        follows_redirects: bool,
    ) -> Result<Pending> {
        self.servers[server].send(&request)?;
        Ok(Pending { request, state: State::Sent(server), follows_redirects })
    }

    /// As `send_to`, for one part of a request whose other parts may be on their way already.
    fn send_part(
        &mut self,
        server: usize,
        request: Arc<Request>,
        follows_redirects: bool,
    ) -> Pending {
        let state = self.servers[server]
            .send(&request)
            .map_or_else(|error| State::Done(Err(error)), |()| State::Sent(server));
        Pending { request, state, follows_redirects }
    }

    pub(super) fn split_by_slot(&mut self, request: &Request) -> Option<State> {
        let parts = by_key(request)?.into_iter();
        Some(State::Split(
            parts
                .map(|part| self.send_part(self.owner(first_slot(&part)), part.into(), true))
                .collect(),
        ))
    }

    fn dispatch(&mut self, request: Arc<Request>) -> Result<Pending> {
        if self.transaction.is_some() || request.effect() == Effect::Transaction {
            return self.dispatch_in_transaction(request);
        }
        self.route(request)
    }

    pub(super) fn route(&mut self, request: Arc<Request>) -> Result<Pending> {
        if self.topology == Topology::Single {
            self.follow_sentinels();
            return self.send_to(self.home, request, false);
        }
        let spans_nodes = spans_nodes(&request);
        // A long pipeline is worth one round trip to be spared these checks, or a wave of redirects.
        if spans_nodes
            || self.is_cluster()
            || self.fence.everything
            || self.pending.len() >= LONG_PIPELINE
        {
            self.survey()?;
        }
        match self.topology {
            Topology::Single => return self.route(request),
            Topology::Cluster { .. } if spans_nodes => return self.broadcast(request),
            _ => {}
        }
        let slots: Option<Vec<Slot>> =
            request.keys().map(|keys| keys.into_iter().map(Slot::for_key).collect());
        if self.fence.everything
            || slots
                .as_ref()
                .is_none_or(|slots| slots.iter().any(|slot| self.fence.slots.contains(slot)))
        {
            self.settle();
        }
        if self.is_cluster()
            && let Some(state) = self.split_by_slot(&request)
        {
            return Ok(Pending { request, state, follows_redirects: false });
        }
        match &slots {
            Some(slots) if slots.len() < 2 => {}
            Some(slots) if self.is_cluster() => self.fence.slots.extend(slots),
            _ => self.fence.everything = true,
        }
        self.send_to(self.owner(slots.and_then(|slots| slots.first().copied())), request, true)
    }

    fn broadcast(&mut self, request: Arc<Request>) -> Result<Pending> {
        if request.as_native().is_some_and(|native| native.is("scan")) {
            return Err(Error::usage("on a cluster, `scan` would cover only one node")
                .try_this("use `keys`, or pick the node with --node HOST:PORT"));
        }
        let primaries = (self as &mut dyn Backend).primaries()?;
        let parts = primaries.iter().map(|address| {
            let server = self.server_at(address);
            self.send_part(server, request.clone(), false)
        });
        Ok(Pending { state: State::Split(parts.collect()), request, follows_redirects: false })
    }

    fn follow_sentinels(&mut self) {
        let link = &mut self.servers[self.home].link;
        if matches!(self.target.servers, Servers::Sentinels { .. })
            && self.transaction.is_none()
            && link.idle_for() > SENTINEL_RECHECK
            && sentinel::find_primary(&self.target, |primary| Ok(link.address() != Some(primary)))
                .unwrap_or(false)
        {
            link.reset();
        }
    }

    /// Reads what the servers have answered to `pending`.
    pub(super) fn collect(&mut self, pending: &mut Pending) {
        match &mut pending.state {
            State::Sent(server) => {
                self.last_heard = *server;
                pending.state =
                    State::Done(self.servers[self.last_heard].receive(&pending.request));
            }
            State::Split(parts) => parts.iter_mut().for_each(|part| self.collect(part)),
            State::Done(_) => {}
        }
    }

    fn waiting_on_pending(&self, pending: &Pending) -> Option<BorrowedFd<'_>> {
        match &pending.state {
            State::Sent(server) => self.servers[*server].link.waiting_on(),
            State::Split(parts) => parts.iter().find_map(|part| self.waiting_on_pending(part)),
            State::Done(_) => None,
        }
    }

    fn blame(&self, error: Error) -> Error {
        if self.is_cluster() && self.transaction.is_none() { one_node_failed(error) } else { error }
    }
}

impl Pending {
    pub(super) fn into_result(self) -> Result<Reply> {
        match self.state {
            State::Done(result) => result,
            State::Split(parts) => merged(parts.into_iter().map(Self::into_result)),
            State::Sent(_) => Err(nothing_sent()),
        }
    }
}

pub(super) fn first_slot(request: &Request) -> Option<Slot> {
    request.keys()?.first().map(Slot::for_key)
}

pub(super) fn spans_nodes(request: &Request) -> bool {
    match request {
        Request::Native(native) => native.is_any(FOR_EVERY_PRIMARY) || native.is("scan"),
        request => matches!(request, Request::Flush { .. }),
    }
}

impl Backend for Router {
    fn target(&self) -> &Target {
        &self.target
    }

    fn send(&mut self, request: Arc<Request>) -> Result<()> {
        if self.pending.is_empty() && self.topology != Topology::Single {
            self.fence = Fence::default();
        }
        let pending = self.dispatch(request).map_err(|error| self.blame(error))?;
        self.pending.push_back(pending);
        Ok(())
    }

    fn flush(&mut self) {
        self.servers.iter_mut().for_each(|server| server.link.flush());
    }

    fn receive(&mut self) -> Result<Reply> {
        let mut pending = self.pending.pop_front().ok_or_else(nothing_sent)?;
        if matches!(pending.state, State::Split(_)) {
            self.flush();
        }
        self.collect(&mut pending);
        if pending.was_turned_away() {
            self.pending.push_front(pending);
            self.settle();
            pending = self.pending.pop_front().ok_or_else(nothing_sent)?;
        }
        let request = pending.request.clone();
        let result = pending.into_result().map_err(|error| self.blame(error));
        self.observe(&request, result)
    }

    fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        self.waiting_on_pending(self.pending.front()?)
    }

    fn listen(&mut self) -> Result<Reply> {
        self.servers[self.last_heard].listen()
    }

    fn members(&mut self) -> Result<Vec<Member>> {
        if self.topology == Topology::Unknown {
            self.survey()?;
        }
        if self.is_cluster() {
            return self.cluster_members();
        }
        let mut members =
            Vec::from_iter(self.home_of(b"")?.map(|address| Member::new(address, Role::Primary)));
        if matches!(self.target.servers, Servers::Sentinels { .. }) {
            members.extend(sentinel::companions(&self.target)?);
        }
        Ok(members)
    }

    fn home_of(&mut self, key: &[u8]) -> Result<Option<Address>> {
        self.survey()?;
        self.follow_sentinels();
        let owner = self.owner(Some(Slot::for_key(key)));
        if self.is_cluster() && self.owners.is_empty() {
            return Ok(None);
        }
        if self.servers[owner].link.address().is_none() {
            self.servers[owner].call(&Request::query(crate::words!["HELLO"]))?;
        }
        Ok(self.servers[owner].link.address().cloned())
    }

    fn disconnect(&mut self) {
        self.servers.iter_mut().for_each(|server| server.link.reset());
        self.pending.clear();
        (self.transaction, self.give_up_at) = (None, None);
        if self.is_cluster() {
            self.topology = Topology::Cluster { map_is_stale: true };
        }
    }

    fn reopen(&self) -> Box<dyn Backend> {
        Box::new(Self::new(self.target.clone()))
    }
}

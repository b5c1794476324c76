//! Keeps requests in flight on every node, with none lost, repeated or overtaken on its key.
//!
//! A command that a node rejects has not run. Once everything in flight has been answered,
//! such commands are sent again one by one, in their first order. The map only changes then, so
//! the commands on one key are never in flight to two nodes.

use std::collections::{HashSet, VecDeque};
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use foldhash::fast::RandomState;
use itertools::Itertools;
use redis::cluster_routing::Slot;

use super::pending::{Pending, PendingState, Route, fail_overtaken};
use super::redirect::{Attempt, Redirects, Refusal};
use super::topology::{NodeId, Topology};
use crate::backend::redis::Server;
use crate::backend::redis::cluster::{first_slot, spans_nodes};
use crate::backend::transport::link::nothing_sent;
use crate::backend::transport::split::by_key;
use crate::backend::{Member, Role};
use crate::model::{Error, Reply, Request, Result};
use crate::target::Servers;

/// From here on, one round trip to learn the topology is cheaper than going on without it.
const LONG_PIPELINE: usize = 128;

pub struct Dispatcher {
    pub topology: Topology,
    pending: VecDeque<Pending>,
    /// How many at the front of `pending` have their final answer.
    settled: usize,
    fence: Fence,
    pub redirects: Redirects,
    /// The server has answered CROSSSLOT, so later requests are split before they are sent.
    refuses_cross_slot: bool,
}

/// The requests in flight that a later one has to wait for, since they may be sent again.
#[derive(Default)]
struct Fence {
    /// A command with several keys can be rejected while the next on one of them runs.
    slots: HashSet<Slot, RandomState>,
    /// As `slots`, where they are not known.
    everything: bool,
    /// A command with no key, such as `publish`, may count on the writes to other nodes before it.
    other_nodes: bool,
}

impl Fence {
    fn stops(&self, slots: Option<&[Slot]>) -> bool {
        self.everything
            || match slots {
                None => true,
                Some([]) => self.other_nodes,
                Some(slots) => slots.iter().any(|slot| self.slots.contains(slot)),
            }
    }
}

impl Dispatcher {
    pub fn new(topology: Topology) -> Self {
        let (pending, fence, redirects) = Default::default();
        Self { topology, pending, settled: 0, fence, redirects, refuses_cross_slot: false }
    }

    /// Sends a request to whichever nodes it concerns.
    pub fn route(&mut self, request: Arc<Request>) -> Result<()> {
        if self.topology.is_single() {
            return self.route_to_single(request);
        }
        if self.pending.is_empty() {
            self.fence = Fence::default();
        }
        if spans_nodes(&request) {
            return self.broadcast(request);
        }
        if self.topology.is_cluster()
            || self.fence.everything
            || self.pending.len() >= LONG_PIPELINE
        {
            self.discover()?;
        }
        if self.topology.is_single() { self.route(request) } else { self.route_by_key(request) }
    }

    fn route_to_single(&mut self, request: Arc<Request>) -> Result<()> {
        if self.refuses_cross_slot
            && request.keys().is_some_and(|keys| !keys.into_iter().map(Slot::for_key).all_equal())
            && let Some(state) = self.split(&request)
        {
            self.pending.push_back(Pending { request, route: Route::Single, state });
            return Ok(());
        }
        let may_be_proxy = matches!(self.topology.target.servers, Servers::Seed(_));
        self.send_to(NodeId::SEED, request, if may_be_proxy { Route::Single } else { Route::Fixed })
    }

    fn route_by_key(&mut self, request: Arc<Request>) -> Result<()> {
        let slots: Option<Vec<Slot>> =
            request.keys().map(|keys| keys.into_iter().map(Slot::for_key).collect());
        slots.iter().flatten().try_for_each(|slot| self.refresh_if_unreachable(*slot))?;
        if self.fence.stops(slots.as_deref()) {
            self.settle();
        }
        let first = slots.as_ref().and_then(|slots| slots.first().copied());
        let is_cluster = self.topology.is_cluster();
        self.fence.other_nodes |= is_cluster && first.is_some();
        match slots {
            Some(slots) if slots.len() < 2 => {}
            Some(slots) if is_cluster => {
                // Within one slot it stays whole, and so atomic.
                if !slots.iter().all_equal()
                    && let Some(state) = self.split(&request)
                {
                    self.pending.push_back(Pending { request, route: Route::ByKey, state });
                    return Ok(());
                }
                self.fence.slots.extend(slots);
            }
            _ => self.fence.everything = true,
        }
        self.send_to(self.topology.owner(first), request, Route::ByKey)
    }

    /// A failed primary cannot send MOVED, so refresh the slot map when a connection fails.
    fn refresh_if_unreachable(&mut self, slot: Slot) -> Result<()> {
        if self.topology.is_cluster() && self.topology.fails_to_connect(slot) {
            self.topology.mark_map_stale();
            self.discover()?;
        }
        Ok(())
    }

    fn split(&mut self, request: &Request) -> Option<PendingState> {
        let parts = by_key(request)?.into_iter().map(|part| {
            let owner = self.topology.owner(first_slot(&part));
            Pending::part(&mut self.topology, owner, part.into(), Route::ByKey)
        });
        Some(PendingState::Split(parts.collect()))
    }

    fn broadcast(&mut self, request: Arc<Request>) -> Result<()> {
        let members = self.members()?;
        if self.topology.is_single() {
            return self.route(request);
        }
        if request.as_native().is_some_and(|native| native.is("scan")) {
            return Err(Error::usage("on a cluster, `scan` would cover only one node")
                .try_this("use `keys`, or pick the node with --node HOST:PORT"));
        }
        let parts = members.iter().filter(|member| member.role == Role::Primary).map(|primary| {
            let node = self.topology.node_at(&primary.address);
            Pending::part(&mut self.topology, node, request.clone(), Route::Fixed)
        });
        let state = PendingState::Split(parts.collect());
        self.pending.push_back(Pending { request, route: Route::Fixed, state });
        Ok(())
    }

    pub fn send_to(&mut self, node: NodeId, request: Arc<Request>, route: Route) -> Result<()> {
        self.topology.server(node).send(&request)?;
        self.pending.push_back(Pending { request, route, state: PendingState::Sent(node) });
        Ok(())
    }

    /// Queues a result that is already known, to be handed over in its turn.
    pub fn answer(&mut self, request: Arc<Request>, result: Result<Reply>) {
        let state = PendingState::Done(result);
        self.pending.push_back(Pending { request, route: Route::Fixed, state });
    }

    /// Waits for all earlier replies, then runs `attempt` and follows its redirects.
    pub fn call_now(&mut self, request: &Request, attempt: Attempt) -> Result<Reply> {
        let slot = first_slot(request);
        slot.map_or(Ok(()), |slot| self.refresh_if_unreachable(slot))?;
        self.settle();
        let owner = self.topology.owner(slot);
        let result = attempt(self.topology.answering(owner), request);
        self.redirects.follow(&mut self.topology, request, result, attempt)
    }

    /// The oldest request, with its final answer.
    pub fn next(&mut self) -> Result<Pending> {
        if let Some(oldest) = self.pending.front_mut() {
            oldest.collect(&mut self.topology);
            if oldest.needs_resend() {
                self.settle();
            }
        }
        self.settled = self.settled.saturating_sub(1);
        self.pending.pop_front().ok_or_else(nothing_sent)
    }

    /// Gets the final answer to everything in flight.
    pub fn settle(&mut self) {
        self.topology.flush();
        self.fence = Fence::default();
        let mut batch = self.pending.split_off(self.settled);
        batch.iter_mut().for_each(|pending| pending.collect(&mut self.topology));
        if batch.iter().any(Pending::shows_cluster) {
            self.topology.note_cluster();
        }
        if batch.iter().any(Pending::needs_resend) {
            fail_overtaken(batch.iter_mut().flat_map(Pending::leaves));
            batch.iter_mut().flat_map(Pending::leaves).for_each(|leaf| self.resend(leaf));
        }
        self.pending.append(&mut batch);
        self.settled = self.pending.len();
    }

    fn resend(&mut self, leaf: &mut Pending) {
        let (true, PendingState::Done(Err(error))) = (leaf.needs_resend(), &leaf.state) else {
            return;
        };
        // It went out whole, before the server was known to have slots.
        if Refusal::of(error) == Some(Refusal::CrossSlot)
            && self.topology.discover().is_ok()
            && let Some(parts) = self.split(&leaf.request)
        {
            (leaf.state, self.refuses_cross_slot) = (parts, true);
            leaf.collect(&mut self.topology);
            return leaf.leaves().iter_mut().for_each(|part| self.resend(part));
        }
        let refused = Err(error.clone());
        let result =
            self.redirects.follow(&mut self.topology, &leaf.request, refused, &Server::call);
        (leaf.state, leaf.route) = (PendingState::Done(result), Route::Fixed);
    }

    pub fn discover(&mut self) -> Result<()> {
        if self.topology.needs_discovery() {
            self.settle();
            self.topology.discover()?;
        }
        Ok(())
    }

    pub fn members(&mut self) -> Result<Vec<Member>> {
        self.settle();
        self.topology.members()
    }

    /// Disconnects from a primary that the sentinels have replaced, once it has answered what it was sent.
    pub fn follow_failover(&mut self) {
        if self.topology.has_failed_over() {
            self.settle();
            if self.topology.server(NodeId::SEED).link.is_alive() {
                self.topology.disconnect();
            }
        }
    }

    pub fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        self.pending.front()?.waiting_on(&self.topology)
    }

    pub fn disconnect(&mut self) {
        self.topology.disconnect();
        (self.pending, self.settled, self.fence, self.redirects) = Default::default();
    }
}

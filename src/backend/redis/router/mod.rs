//! The Redis backend: sends each request to the server that has its keys.
//!
//! It assumes a single server until a redirect or a request about the whole keyspace shows a
//! cluster, so a single server costs no extra round trip.

mod dispatcher;
mod pending;
mod redirect;
mod reply_shape;
mod reply_sizes;
mod session;
mod topology;
mod transaction;

use std::os::fd::BorrowedFd;
use std::sync::Arc;

use dispatcher::Dispatcher;
use pending::Route;
use redirect::{COMMON_TAG, Refusal};
use reply_sizes::Sizer;
use session::SessionChanges;
use topology::{NodeId, Topology};
use transaction::Transaction;

use crate::backend::transport::split::one_node_failed;
use crate::backend::{Backend, Member, ReplySizes, TransactionPhase};
use crate::model::{Effect, Error, Reply, Request, Result};
use crate::target::{Address, Servers, Target};

pub struct Router {
    dispatcher: Dispatcher,
    transaction: Transaction,
    changes: SessionChanges,
    /// The node that has begun a subscription. It gets every later request.
    feed: Option<NodeId>,
}

impl Router {
    pub fn new(target: Target) -> Self {
        Self::keeping_protocol(Target { resp3: false, ..target })
    }

    /// It uses RESP3 if the target asks for that.
    pub fn keeping_protocol(target: Target) -> Self {
        Self {
            dispatcher: Dispatcher::new(Topology::new(target)),
            transaction: Transaction::default(),
            changes: SessionChanges::default(),
            feed: None,
        }
    }

    /// The node that takes commands with no key, if this is a cluster.
    pub fn cluster_seed(&mut self) -> Option<Address> {
        let Servers::Seed(seed) = self.target().servers.clone() else { return None };
        if self.transaction.phase() != TransactionPhase::None {
            return None;
        }
        self.dispatcher.discover().ok()?;
        self.dispatcher.topology.is_cluster().then_some(seed)
    }

    /// Says what an error means for the deployment as a whole.
    fn explain(&mut self, error: Error, route: Route) -> Error {
        let topology = &mut self.dispatcher.topology;
        let names_node = matches!(topology.target.servers, Servers::Node(_));
        let hint = match (Refusal::of(&error), route) {
            (Some(Refusal::CrossSlot), _) if !topology.is_cluster() && !names_node => {
                Some(COMMON_TAG)
            }
            (Some(refusal), _) if !topology.is_cluster() => Some(refusal.without_cluster()),
            (Some(refusal), Route::Transaction) => {
                topology.mark_map_stale();
                Some(refusal.in_transaction())
            }

            (_, Route::ByKey | Route::Fixed) if topology.is_cluster() => {
                return one_node_failed(error);
            }
            _ => None,
        };
        error.with_hint(hint.map(String::from))
    }
}

impl Backend for Router {
    fn target(&self) -> &Target {
        &self.dispatcher.topology.target
    }

    fn send(&mut self, request: Arc<Request>) -> Result<()> {
        if let Some(node) = self.feed {
            return self.dispatcher.send_to(node, request, Route::Fixed);
        }
        if self.transaction.phase() != TransactionPhase::None
            || request.effect() == Effect::Transaction
        {
            return self.transaction.send(&mut self.dispatcher, request);
        }
        self.dispatcher.follow_failover();
        self.dispatcher.route(request).map_err(|error| self.explain(error, Route::ByKey))
    }

    fn flush(&mut self) {
        self.dispatcher.topology.flush();
    }

    fn receive(&mut self) -> Result<Reply> {
        let pending = self.dispatcher.next()?;
        let (request, route) = (pending.request.clone(), pending.route);
        let reply = pending.into_result().map_err(|error| {
            self.transaction.note_failure(&request, &error);
            self.explain(error, route)
        })?;
        if request.effect() == Effect::Feed {
            self.feed = Some(self.dispatcher.topology.last_answered);
        }
        for change in self.changes.made_by(&request, &reply) {
            self.dispatcher.topology.change_session(|target| session::apply(&change, target));
        }
        Ok(reply)
    }

    fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        match self.feed {
            Some(node) => self.dispatcher.topology.waiting_on(node),
            None => self.dispatcher.waiting_on(),
        }
    }

    fn listen(&mut self) -> Result<Reply> {
        let topology = &mut self.dispatcher.topology;
        topology.server(topology.last_answered).listen()
    }

    fn take_pushes(&mut self) -> Vec<Reply> {
        let topology = &mut self.dispatcher.topology;
        std::mem::take(&mut topology.server(topology.last_answered).link.pushes)
    }

    fn transaction_phase(&self) -> TransactionPhase {
        self.transaction.phase()
    }

    fn reply_sizes(&self) -> Option<Box<dyn ReplySizes>> {
        Some(Box::<Sizer>::default())
    }

    fn members(&mut self) -> Result<Vec<Member>> {
        self.dispatcher.members()
    }

    fn home_of(&mut self, key: &[u8]) -> Result<Option<Address>> {
        self.dispatcher.discover()?;
        self.dispatcher.topology.home_of(key)
    }

    fn disconnect(&mut self) {
        self.dispatcher.disconnect();
        (self.transaction, self.feed) = (Transaction::default(), None);
    }
}

//! The Redis backend: sends each request to the server that has its keys.
//!
//! It takes its first server for the only one until a redirect or a request about the whole
//! keyspace says otherwise, so a lone server costs no extra round trip.

mod pending;
mod pipeline;
mod redirect;
mod reply_shape;
mod reply_sizes;
mod session;
mod topology;
mod transaction;

use std::os::fd::BorrowedFd;
use std::sync::Arc;

use pending::Route;
use pipeline::Pipeline;
use redirect::Refusal;
use reply_sizes::Sizer;
use session::Changes;
use topology::{NodeId, Topology};
use transaction::Transaction;

use crate::backend::transport::split::one_node_failed;
use crate::backend::{Backend, Member, ReplySizes, TransactionPhase};
use crate::model::{Effect, Error, Reply, Request, Result};
use crate::target::{Address, Target};

pub struct Router {
    pipeline: Pipeline,
    transaction: Transaction,
    changes: Changes,
}

impl Router {
    pub fn new(target: Target) -> Self {
        Self {
            pipeline: Pipeline::new(Topology::new(target)),
            transaction: Transaction::default(),
            changes: Changes::default(),
        }
    }

    /// Says what an error means for the deployment as a whole.
    fn explain(&mut self, error: Error, route: Route) -> Error {
        let topology = &mut self.pipeline.topology;
        let hint = match (Refusal::of(&error), route) {
            (Some(refusal), _) if !topology.is_cluster() => Some(refusal.without_cluster()),
            (Some(refusal), Route::Transaction) => {
                topology.doubt_map();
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
        self.pipeline.topology.target()
    }

    fn send(&mut self, request: Arc<Request>) -> Result<()> {
        if self.transaction.phase() != TransactionPhase::None
            || request.effect() == Effect::Transaction
        {
            return self.transaction.send(&mut self.pipeline, request);
        }
        self.pipeline.follow_failover();
        self.pipeline.route(request).map_err(|error| self.explain(error, Route::ByKey))
    }

    fn flush(&mut self) {
        self.pipeline.topology.flush();
    }

    fn receive(&mut self) -> Result<Reply> {
        let pending = self.pipeline.next()?;
        let (request, route) = (pending.request.clone(), pending.route);
        let reply = pending.into_result().map_err(|error| {
            self.transaction.note_failure(&request, &error);
            self.explain(error, route)
        })?;
        for change in self.changes.made_by(&request, &reply) {
            self.pipeline.topology.change_session(|target| session::apply(&change, target));
        }
        Ok(reply)
    }

    fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        self.pipeline.waiting_on()
    }

    fn listen(&mut self) -> Result<Reply> {
        let topology = &mut self.pipeline.topology;
        topology.server(topology.last_heard()).listen()
    }

    fn transaction_phase(&self) -> TransactionPhase {
        self.transaction.phase()
    }

    fn reply_sizes(&self) -> Option<Box<dyn ReplySizes>> {
        Some(Box::<Sizer>::default())
    }

    fn members(&mut self) -> Result<Vec<Member>> {
        self.pipeline.members()
    }

    fn home_of(&mut self, key: &[u8]) -> Result<Option<Address>> {
        self.pipeline.discover()?;
        self.pipeline.topology.home_of(key)
    }

    fn disconnect(&mut self) {
        self.pipeline.disconnect();
        self.transaction = Transaction::default();
    }
}

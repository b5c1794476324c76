//! A request between its sending and the handing over of its reply.

use std::collections::HashSet;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use itertools::Itertools;

use super::redirect::Refusal;
use super::topology::{NodeId, Topology};
use crate::backend::transport::link::nothing_sent;
use crate::backend::transport::split::{by_key, merged};
use crate::model::{Bytes, Error, Reply, Request, Result, ServerError};

pub struct Pending {
    pub request: Arc<Request>,
    pub route: Route,
    pub state: PendingState,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// To wherever its key turns out to be.
    ByKey,
    /// To that very node.
    Fixed,
    /// To the only server, which may be a proxy that takes no keys of several slots in one command.
    Single,
    /// To the node of its transaction.
    Transaction,
}

pub enum PendingState {
    Sent(NodeId),
    Split(Vec<Pending>),
    Done(Result<Reply>),
}

impl Pending {
    /// Sends one part of a request. Other parts may be on their way, so a failure waits its turn.
    pub fn part(
        topology: &mut Topology,
        node: NodeId,
        request: Arc<Request>,
        route: Route,
    ) -> Self {
        let state = match topology.server(node).send(&request) {
            Ok(()) => PendingState::Sent(node),
            Err(error) => PendingState::Done(Err(error)),
        };
        Self { request, route, state }
    }

    /// Reads what the servers have answered.
    pub fn collect(&mut self, topology: &mut Topology) {
        match &mut self.state {
            PendingState::Sent(node) => {
                self.state = PendingState::Done(topology.answering(*node).receive(&self.request))
            }
            PendingState::Split(parts) => {
                topology.flush();
                parts.iter_mut().for_each(|part| part.collect(topology));
            }
            PendingState::Done(_) => {}
        }
    }

    pub fn waiting_on<'a>(&self, topology: &'a Topology) -> Option<BorrowedFd<'a>> {
        match &self.state {
            PendingState::Sent(node) => topology.waiting_on(*node),
            PendingState::Split(parts) => parts.iter().find_map(|part| part.waiting_on(topology)),
            PendingState::Done(_) => None,
        }
    }

    /// Whether it has not run, and has yet to be sent again.
    pub fn needs_resend(&self) -> bool {
        match &self.state {
            PendingState::Done(Err(error)) => match self.route {
                Route::ByKey => Refusal::of(error).is_some(),
                Route::Single => {
                    error.is(ServerError::CrossSlot) && by_key(&self.request).is_some()
                }
                Route::Fixed | Route::Transaction => false,
            },
            PendingState::Split(parts) => parts.iter().any(Self::needs_resend),
            _ => false,
        }
    }

    /// Whether a node has rejected it as only a cluster's node does. A proxy says CROSSSLOT too.
    pub fn shows_cluster(&self) -> bool {
        self.needs_resend()
            && !matches!(&self.state, PendingState::Done(Err(error)) if error.is(ServerError::CrossSlot))
    }

    pub fn leaves(&mut self) -> &mut [Self] {
        match self {
            Self { state: PendingState::Split(parts), .. } => parts,
            leaf => std::slice::from_mut(leaf),
        }
    }

    pub fn into_result(self) -> Result<Reply> {
        match self.state {
            PendingState::Done(result) => result,
            // The writes are only as safe as they are on the shard with the fewest replicas.
            PendingState::Split(parts)
                if self.request.as_native().is_some_and(|native| native.is("wait")) =>
            {
                let counts = parts.into_iter().map(Self::into_result);
                counts.process_results(|all| all.min_by_key(Reply::as_int).unwrap_or_default())
            }
            PendingState::Split(parts) => merged(parts.into_iter().map(Self::into_result)),
            PendingState::Sent(_) => Err(nothing_sent()),
        }
    }
}

/// Sending a command again would reorder it if a later one on its key has run. Fences rule that
/// out, except where a slot arrives, or the cluster recovers, in the middle of a batch.
pub fn fail_overtaken<'a>(leaves: impl DoubleEndedIterator<Item = &'a mut Pending>) {
    let mut ran_later: HashSet<Bytes> = HashSet::new();
    for leaf in leaves.rev() {
        let keys = leaf.request.keys().unwrap_or_default();
        if !leaf.needs_resend() {
            ran_later.extend(keys.into_iter().cloned());
        } else if keys.iter().any(|key| ran_later.contains(*key)) {
            leaf.state = PendingState::Done(Err(Error::incomplete(
                "the cluster rejected this command but ran a later one on the same key, so it was not sent again",
            )));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_command_that_was_overtaken_on_its_own_key_is_given_up() {
        let moved = || Err(crate::backend::redis::error::parse(b"MOVED 1 a:1"));
        let answers =
            [("a", moved()), ("b", Ok(Reply::Nil)), ("b", moved()), ("a", Ok(Reply::Nil))];
        let mut batch = answers.map(|(key, result)| Pending {
            request: Request::Get(key.into()).into(),
            route: Route::ByKey,
            state: PendingState::Done(result),
        });
        fail_overtaken(batch.iter_mut());
        assert_eq!(batch.each_ref().map(Pending::needs_resend), [false, false, true, false]);
        let [overtaken, ..] = batch;
        assert!(overtaken.into_result().unwrap_err().message().contains("not sent again"));
    }
}

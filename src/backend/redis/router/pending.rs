//! A request between its sending and the handing over of its reply.

use std::collections::HashSet;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use super::redirect::Refusal;
use super::{NodeId, Topology};
use crate::backend::transport::link::nothing_sent;
use crate::backend::transport::split::merged;
use crate::model::{Bytes, Error, Reply, Request, Result};

pub struct Pending {
    pub request: Arc<Request>,
    pub route: Route,
    pub state: State,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// To wherever its key turns out to be.
    ByKey,
    /// To that very node.
    Fixed,
    /// To the node of its transaction.
    Transaction,
}

pub enum State {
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
            Ok(()) => State::Sent(node),
            Err(error) => State::Done(Err(error)),
        };
        Self { request, route, state }
    }

    /// Reads what the servers have answered.
    pub fn collect(&mut self, topology: &mut Topology) {
        match &mut self.state {
            State::Sent(node) => {
                self.state = State::Done(topology.hear(*node).receive(&self.request))
            }
            State::Split(parts) => {
                topology.flush();
                parts.iter_mut().for_each(|part| part.collect(topology));
            }
            State::Done(_) => {}
        }
    }

    pub fn waiting_on<'a>(&self, topology: &'a Topology) -> Option<BorrowedFd<'a>> {
        match &self.state {
            State::Sent(node) => topology.waiting_on(*node),
            State::Split(parts) => parts.iter().find_map(|part| part.waiting_on(topology)),
            State::Done(_) => None,
        }
    }

    /// Whether it has not run, and has yet to be sent again.
    pub fn was_turned_away(&self) -> bool {
        match &self.state {
            State::Done(Err(error)) => self.route == Route::ByKey && Refusal::of(error).is_some(),
            State::Split(parts) => parts.iter().any(Self::was_turned_away),
            _ => false,
        }
    }

    pub fn leaves(&mut self) -> &mut [Self] {
        match self {
            Self { state: State::Split(parts), .. } => parts,
            leaf => std::slice::from_mut(leaf),
        }
    }

    pub fn into_result(self) -> Result<Reply> {
        match self.state {
            State::Done(result) => result,
            // The writes are only as safe as they are on the shard with the fewest replicas.
            State::Split(parts)
                if self.request.as_native().is_some_and(|native| native.is("wait")) =>
            {
                let counts =
                    parts.into_iter().map(Self::into_result).collect::<Result<Vec<_>>>()?;
                Ok(counts.into_iter().min_by_key(Reply::as_int).unwrap_or_default())
            }
            State::Split(parts) => merged(parts.into_iter().map(Self::into_result)),
            State::Sent(_) => Err(nothing_sent()),
        }
    }
}

/// Sending a command again would reorder it if a later one on its key has run. Fences rule that
/// out, except where a slot arrives, or the cluster recovers, in the middle of a batch.
pub fn fail_the_overtaken<'a>(leaves: impl DoubleEndedIterator<Item = &'a mut Pending>) {
    let mut ran_later: HashSet<Bytes> = HashSet::new();
    for leaf in leaves.rev() {
        let keys = leaf.request.keys().unwrap_or_default();
        if !leaf.was_turned_away() {
            ran_later.extend(keys.into_iter().cloned());
        } else if keys.iter().any(|key| ran_later.contains(*key)) {
            leaf.state = State::Done(Err(Error::incomplete(
                "the cluster turned this command away but ran a later one on the same key, so it was not sent again",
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
            state: State::Done(result),
        });
        fail_the_overtaken(batch.iter_mut());
        assert_eq!(batch.each_ref().map(Pending::was_turned_away), [false, false, true, false]);
        let [overtaken, ..] = batch;
        assert!(overtaken.into_result().unwrap_err().message().contains("not sent again"));
    }
}

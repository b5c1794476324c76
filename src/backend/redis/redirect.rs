//! Follows a cluster's redirects, so that no command is lost, repeated or overtaken on its key.
//!
//! A command that a node turns away has not run. Once everything in flight has been answered,
//! such commands are sent again one by one, in their first order.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use redis::cluster_routing::Slot;

use super::cluster;
use super::router::{Fence, Pending, Router, State, Topology, first_slot};
use crate::backend::Backend;
use crate::model::{Bytes, Error, ErrorKind, Reply, Request, Result};
use crate::net::interrupt;
use crate::words;

const MOST_REDIRECTS: usize = 32;
/// How long a slot in migration, or a cluster in failover, is waited for.
const PATIENCE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(10);

impl Pending {
    pub(super) fn was_turned_away(&self) -> bool {
        match &self.state {
            State::Done(Err(error)) => {
                self.follows_redirects
                    && matches!(
                        error.code(),
                        Some("MOVED" | "ASK" | "TRYAGAIN" | "CLUSTERDOWN" | "CROSSSLOT")
                    )
            }
            State::Split(parts) => parts.iter().any(Self::was_turned_away),
            _ => false,
        }
    }

    fn leaves(&mut self) -> &mut [Self] {
        match self {
            Self { state: State::Split(parts), .. } => parts,
            leaf => std::slice::from_mut(leaf),
        }
    }
}

impl Router {
    /// Gets the final answer to everything in flight.
    pub(super) fn settle(&mut self) {
        self.flush();
        let mut pending = std::mem::take(&mut self.pending);
        pending.iter_mut().for_each(|pending| self.collect(pending));
        self.fence = Fence::default();
        if pending.iter().any(Pending::was_turned_away) {
            fail_the_overtaken(pending.iter_mut().flat_map(Pending::leaves));
            pending.iter_mut().flat_map(Pending::leaves).for_each(|leaf| self.follow(leaf));
        }
        self.pending = pending;
    }

    fn follow(&mut self, leaf: &mut Pending) {
        if !leaf.was_turned_away() {
            return;
        }
        let mut redirects = 0;
        while leaf.was_turned_away()
            && let State::Done(Err(refusal)) = &leaf.state
        {
            if !self.is_cluster() {
                self.topology = Topology::Cluster { map_is_stale: true };
            }
            redirects += usize::from(matches!(refusal.code(), Some("MOVED" | "ASK")));
            let result = if refusal.code() == Some("CROSSSLOT") {
                leaf.follows_redirects = false;
                self.resend_by_key(&leaf.request).unwrap_or_else(|| {
                    Err(refusal
                        .clone()
                        .try_this("give the keys a common hash tag, as in {user1}:a and {user1}:b"))
                })
            } else if redirects > MOST_REDIRECTS {
                Err(Error::incomplete(format!(
                    "the cluster's nodes keep passing the command on, and it was not run: {refusal}"
                )))
            } else {
                // Two nodes may disagree until the news of a migration has spread.
                interrupt::sleep(PAUSE * redirects.saturating_sub(2) as u32)
                    .and_then(|()| self.resend(&leaf.request, refusal))
            };
            leaf.state = State::Done(result);
        }
        // A cluster that stays down is waited for once, not once per command.
        if matches!(leaf.state, State::Done(Ok(_))) {
            self.give_up_at = None;
        }
    }

    fn resend(&mut self, request: &Request, refusal: &Error) -> Result<Reply> {
        let mut words = refusal.message().split(' ').skip(1);
        let slot = words.next().and_then(|slot| Slot::new(slot.parse().ok()?));
        let named = words.next().and_then(|endpoint| {
            cluster::announced(endpoint, self.servers[self.home].link.address()?)
        });
        let server = match (refusal.code(), slot, named) {
            (Some("MOVED"), Some(slot), Some(address)) => {
                let server = self.server_at(&address);
                self.owners.insert(slot, server);
                self.topology = Topology::Cluster { map_is_stale: true };
                server
            }
            (Some("ASK"), _, Some(address)) => {
                let server = self.server_at(&address);
                self.servers[server].call(&Request::query(words!["ASKING"]))?;
                server
            }
            _ if Instant::now()
                < *self.give_up_at.get_or_insert_with(|| Instant::now() + PATIENCE) =>
            {
                interrupt::sleep(PAUSE)?;
                self.owner(first_slot(request))
            }
            _ => {
                return Err(refusal
                    .clone()
                    .with_kind(ErrorKind::Incomplete)
                    .try_this("the command was not run; `nodes` shows the cluster's health"));
            }
        };
        self.last_heard = server;
        self.servers[server].call(request)
    }

    /// For a request that went out whole before the server was known to be a cluster.
    fn resend_by_key(&mut self, request: &Request) -> Option<Result<Reply>> {
        if let Err(error) = self.survey() {
            return Some(Err(error));
        }
        let state = self.split_by_slot(request)?;
        self.pending.push_back(Pending {
            request: request.clone().into(),
            state,
            follows_redirects: false,
        });
        self.settle();
        self.pending.pop_back().map(Pending::into_result)
    }
}

/// Sending a command again would reorder it if a later one on its key has run. Fences rule that
/// out, except where a slot or the cluster's health changes within one batch.
fn fail_the_overtaken<'a>(leaves: impl DoubleEndedIterator<Item = &'a mut Pending>) {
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

//! Takes one command that a cluster's node has rejected to the node that will run it.

use std::time::{Duration, Instant};

use redis::cluster_routing::Slot;

use super::topology::{NodeId, Topology};
use crate::backend::redis::Server;
use crate::backend::redis::cluster::first_slot;
use crate::model::{Error, ErrorKind, Reply, Request, Result, ServerError};
use crate::net::interrupt;
use crate::words;

/// More redirects than this mean that the nodes disagree, until all have learned of a migration.
const USUAL_REDIRECTS: usize = 3;
/// How long a slot in migration, or a cluster in failover, is waited for.
const TIMEOUT: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(10);

pub const COMMON_TAG: &str = "give the keys a common hash tag, as in {user1}:a and {user1}:b";

/// Why a node has not run a command.
#[derive(Clone, Copy, PartialEq)]
pub enum Refusal<'a> {
    /// The slot is served at this `host:port`.
    Moved(Slot, &'a str),
    /// The slot is on its way to this `host:port`, which answers for this key.
    Ask(&'a str),
    /// The keys are half migrated, or the cluster is down.
    Later,
    CrossSlot,
}

impl<'a> Refusal<'a> {
    pub fn of(error: &'a Error) -> Option<Self> {
        match error.server_error()? {
            ServerError::Moved { slot, endpoint } => Some(Self::Moved(Slot::new(*slot)?, endpoint)),
            ServerError::Ask { endpoint } => Some(Self::Ask(endpoint)),
            ServerError::TryAgain | ServerError::ClusterDown => Some(Self::Later),
            ServerError::CrossSlot => Some(Self::CrossSlot),
            _ => None,
        }
    }

    /// The next step, where the user has named one node.
    pub fn without_cluster(self) -> &'static str {
        match self {
            Self::Later => "the command was not run; `nodes` shows the cluster's health",
            _ => "without --node, each key goes to the node that has it",
        }
    }

    /// The next step, where the command was part of a transaction.
    pub fn in_transaction(self) -> &'static str {
        match self {
            Self::Ask(_) | Self::Later => "the cluster is changing; run the transaction again",
            Self::Moved(..) | Self::CrossSlot => {
                "a transaction stays in the slot of its first command; give its keys a common hash tag, as in {user1}:a and {user1}:b"
            }
        }
    }
}

/// One way to put a request to a server, which leaves no trace there if it is refused.
pub type Attempt<'a> = &'a dyn Fn(&mut Server, &Request) -> Result<Reply>;

/// A cluster that stays down is waited for once, not once per command.
#[derive(Default)]
pub struct Redirects {
    give_up_at: Option<Instant>,
    /// What the cluster said of its nodes' health when the timeout was reached.
    diagnosis: Option<String>,
}

impl Redirects {
    /// The final result of a request whose first attempt gave `result`.
    pub fn follow(
        &mut self,
        topology: &mut Topology,
        request: &Request,
        mut result: Result<Reply>,
        attempt: Attempt,
    ) -> Result<Reply> {
        let mut redirects = 0;
        while let Err(error) = &result
            && let Some(refusal) = Refusal::of(error)
        {
            if refusal == Refusal::CrossSlot {
                return Err(error.clone().try_this(COMMON_TAG));
            }
            redirects += 1;
            // In a pipeline, the first refusal may be from before the cluster recovered.
            let may_be_outdated = redirects == 1 && self.give_up_at.is_none();
            if refusal == Refusal::Later && !may_be_outdated || redirects > USUAL_REDIRECTS {
                self.pause(topology, error)?;
            }
            let node = next_node(topology, refusal)?;
            let node = node.unwrap_or_else(|| topology.owner(first_slot(request)));
            result = attempt(topology.answering(node), request);
        }
        if redirects > 0 && !result.as_ref().is_err_and(Error::is_connection) {
            *self = Self::default();
        }
        result
    }

    fn pause(&mut self, topology: &mut Topology, refusal: &Error) -> Result<()> {
        if Instant::now() < *self.give_up_at.get_or_insert_with(|| Instant::now() + TIMEOUT) {
            return interrupt::sleep(PAUSE);
        }
        let diagnosis = self.diagnosis.get_or_insert_with(|| {
            let failing = topology.members().into_iter().flatten().filter(|member| member.failing);
            failing.map(|member| format!("; {} is down", member.address)).collect()
        });
        Err(Error::incomplete(format!("{refusal}{diagnosis}"))
            .try_this(Refusal::Later.without_cluster()))
    }
}

/// The node that a refusal leads to, made ready for the command.
fn next_node(topology: &mut Topology, refusal: Refusal) -> Result<Option<NodeId>> {
    match refusal {
        Refusal::Moved(slot, endpoint) => {
            Ok(topology.node_announced_as(endpoint).inspect(|node| topology.assign(slot, *node)))
        }
        Refusal::Ask(endpoint) => {
            let Some(node) = topology.node_announced_as(endpoint) else { return Ok(None) };
            match topology.server(node).call(&Request::query(words!["ASKING"])) {
                // A user who is denied ASKING has to wait for the migration to end.
                Err(error) if error.kind() == ErrorKind::Server => Ok(None),
                asked => asked.map(|_| Some(node)),
            }
        }
        Refusal::Later | Refusal::CrossSlot => Ok(None),
    }
}

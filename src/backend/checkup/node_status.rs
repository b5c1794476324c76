//! What a checkup has learnt about one node.

use std::time::Duration;

use super::{Finding, Sampled, Unchecked};
use crate::backend::transport::round_trips::RoundTrips;
use crate::backend::{Health, Member, Metric, Settings};
use crate::model::{Error, ErrorKind, Result, ServerError};
use crate::target::{Address, Servers, Target};

pub struct NodeStatus {
    pub member: Member,
    pub state: NodeState,
    /// `None` if it does not answer.
    pub(super) round_trips: Option<RoundTrips>,
    pub replication: Option<Replication>,
    /// What the store measures beyond `Health`, under `Scope::Metrics`.
    pub metrics: Vec<Metric>,
    pub(in crate::backend) settings: Option<Settings>,
    pub(super) findings: Vec<Finding>,
    pub(super) unchecked: Vec<Unchecked>,
}

pub enum NodeState {
    Measured(Box<Sampled<Health>>),
    /// It answers and holds no data, as a sentinel does.
    Up,
    /// It is running, but its statistics cannot be read.
    Unknown(Error),
    Down(Error),
}

/// A replica's link to its primary.
pub struct Replication {
    pub primary: Address,
    /// How much of the primary's stream of writes it has not applied.
    pub lag_bytes: Option<u64>,
    /// The time since it last acknowledged that stream.
    pub lag: Option<Duration>,
}

impl From<Error> for NodeState {
    /// An error reply, or a proxy's refusal, shows that the node is running.
    fn from(error: Error) -> Self {
        let is_running = error.kind() == ErrorKind::Server || error.is(ServerError::NotProxied);
        if is_running { Self::Unknown(error) } else { Self::Down(error) }
    }
}

impl NodeStatus {
    pub(in crate::backend) fn new(
        member: Member,
        state: NodeState,
        round_trips: Option<RoundTrips>,
    ) -> Self {
        Self {
            member,
            round_trips: round_trips.filter(|_| !matches!(state, NodeState::Down(_))),
            state,
            replication: None,
            metrics: Vec::new(),
            settings: None,
            findings: Vec::new(),
            unchecked: Vec::new(),
        }
    }

    pub(in crate::backend) fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        self.findings.extend(findings.into_iter().map(|finding| finding.at(&self.member.address)));
    }

    /// The answer that `check` needs. If there is none, that is recorded.
    pub(in crate::backend) fn needs<T>(
        &mut self,
        check: &'static str,
        answer: Result<T>,
    ) -> Option<T> {
        let unchecked = |reason| Unchecked { check, node: self.member.address.clone(), reason };
        answer.map_err(|reason| self.unchecked.push(unchecked(reason))).ok()
    }

    /// `None` if it does not answer.
    pub fn latency(&self) -> Option<Duration> {
        self.round_trips.map(RoundTrips::latency)
    }

    pub fn samples(&self) -> Option<&Sampled<Health>> {
        if let NodeState::Measured(samples) = &self.state { Some(samples) } else { None }
    }

    pub fn health(&self) -> Option<&Health> {
        self.samples().map(|samples| &samples.now)
    }

    /// Why it has no statistics.
    pub fn error(&self) -> Option<&Error> {
        match &self.state {
            NodeState::Unknown(error) | NodeState::Down(error) => Some(error),
            NodeState::Measured(_) | NodeState::Up => None,
        }
    }

    pub fn is_down(&self) -> bool {
        matches!(self.state, NodeState::Down(_))
    }

    /// Its weight, if the target is a pool.
    pub fn weight(&self, target: &Target) -> Option<u64> {
        let Servers::Pool { members, .. } = &target.servers else { return None };
        let pooled = members.iter().find(|pooled| pooled.address == self.member.address)?;
        Some(pooled.weight.into())
    }
}

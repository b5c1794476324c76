//! The state of a whole deployment, and what is wrong with it. Each store gathers its own
//! statistics and applies its own rules; the rules that hold for every store are here.

mod finding;
mod hash_fit;
mod rules;
mod sampled;

use std::cmp::Reverse;
use std::time::Duration;

pub use finding::{Finding, Severity, Unchecked};
pub use hash_fit::HashFit;
pub use sampled::Sampled;
pub(super) use sampled::{round_trip, sample};

use super::{Health, Member, Role, Settings};
use crate::model::{Error, Result};
use crate::target::{Address, Servers, Target};

#[derive(Default)]
pub struct Checkup {
    pub nodes: Vec<NodeStatus>,
    /// The most severe first.
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
}

pub struct NodeStatus {
    pub member: Member,
    pub state: NodeState,
    pub latency: Option<Duration>,
    pub replication: Option<Replication>,
    pub(super) settings: Option<Settings>,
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

impl NodeStatus {
    pub(super) fn new(member: Member, state: NodeState, latency: Result<Duration>) -> Self {
        let (state, latency) = match latency {
            Ok(latency) => (state, Some(latency)),
            Err(error) => (NodeState::Down(error), None),
        };
        Self { member, state, latency, replication: None, settings: None }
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

impl From<Result<Sampled<Health>>> for NodeState {
    fn from(samples: Result<Sampled<Health>>) -> Self {
        samples.map_or_else(Self::Unknown, |samples| Self::Measured(samples.into()))
    }
}

impl Checkup {
    /// The nodes that together hold every key.
    pub fn primaries(&self) -> impl Iterator<Item = &NodeStatus> + Clone {
        self.nodes.iter().filter(|node| node.member.role == Role::Primary)
    }

    /// The findings about one node, or about all of them.
    pub fn findings_of(&self, node: &Address) -> impl Iterator<Item = &Finding> {
        let concerns =
            move |finding: &&Finding| finding.node.as_ref().is_none_or(|own| own == node);
        self.findings.iter().filter(concerns)
    }

    pub fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        self.findings.extend(findings);
        self.findings.sort_by_key(|finding| Reverse(finding.severity));
    }

    pub(super) fn add_at(&mut self, node: &Address, findings: impl IntoIterator<Item = Finding>) {
        self.add(findings.into_iter().map(|finding| finding.at(node)));
    }

    /// The answer that `check` needs. If there is none, that is recorded.
    pub(super) fn needs<T>(
        &mut self,
        check: &'static str,
        node: &Address,
        answer: Result<T>,
    ) -> Option<T> {
        answer
            .map_err(|reason| self.unchecked.push(Unchecked { check, node: node.clone(), reason }))
            .ok()
    }

    /// Adds what the rules for every store find.
    pub(super) fn with_common_rules(mut self, target: &Target) -> Self {
        self.add(rules::apply(&self.nodes, target));
        for node in &self.nodes {
            if let NodeState::Unknown(reason) = &node.state {
                let (node, reason) = (node.member.address.clone(), reason.clone());
                self.unchecked.push(Unchecked { check: "all", node, reason });
            }
        }
        self
    }
}

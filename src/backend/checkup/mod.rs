//! The state of a whole deployment, and what is wrong with it. Each store gathers its own
//! statistics and applies its own rules; the rules that hold for every store are here.

mod finding;
mod hash_fit;
mod node_status;
mod rules;
mod sampled;

use std::cmp::Reverse;
use std::time::Duration;

pub use finding::{Finding, Severity, Unchecked};
pub use hash_fit::HashFit;
pub use node_status::{NodeState, NodeStatus, Replication};
pub(super) use rules::large_replies;
pub use sampled::Sampled;
pub(super) use sampled::{SHORTEST_LOAD, Window};

use super::Role;
use crate::target::{Address, Target};

/// What a checkup reads.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// One sample. Counters are judged since the servers started.
    Now,
    /// As `Now`, with each store's own metrics.
    Metrics,
    /// A sample at each end of a window of this length.
    Window(Duration),
}

impl Scope {
    pub(super) fn window(self, nodes: usize) -> Option<Window> {
        if let Self::Window(length) = self { Some(Window::new(length, nodes)) } else { None }
    }
}

#[derive(Default)]
pub struct Checkup {
    pub nodes: Vec<NodeStatus>,
    /// The most severe first.
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
}

impl Checkup {
    /// Takes over what was found on each node and `between` them, and applies the common rules.
    pub(super) fn new(mut nodes: Vec<NodeStatus>, between: Vec<Finding>, target: &Target) -> Self {
        let mut checkup = Self::default();
        for node in &mut nodes {
            if let NodeState::Unknown(reason) = &node.state {
                node.needs::<()>("all", Err(reason.clone()));
            }
            checkup.findings.append(&mut node.findings);
            checkup.unchecked.append(&mut node.unchecked);
        }
        checkup.add(between.into_iter().chain(rules::apply(&nodes, target)));
        Self { nodes, ..checkup }
    }

    /// The nodes that together hold every key.
    pub fn primaries(&self) -> impl Iterator<Item = &NodeStatus> + Clone {
        self.nodes.iter().filter(|node| node.member.role == Role::Primary)
    }

    /// The findings about one node, or about all of them.
    pub fn findings_of(&self, node: &Address) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |found| found.node.as_ref().is_none_or(|own| own == node))
    }

    pub fn add(&mut self, findings: impl IntoIterator<Item = Finding>) {
        self.findings.extend(findings);
        self.findings.sort_by_key(|finding| Reverse(finding.severity));
    }
}

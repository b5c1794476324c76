//! The rules about sentinels.

use crate::backend::checkup::Severity::{Critical, Warning};
use crate::backend::checkup::{Finding, NodeState, NodeStatus};
use crate::backend::redis::sentinel::{GET_PRIMARY, Sentinel};
use crate::backend::{Member, Role};
use crate::model::{ErrorKind, ServerError};
use crate::target::Target;

/// `members` are those that the first sentinel to answer has listed.
pub fn examine(member: Member, service: &str, target: &Target, members: &[Member]) -> NodeStatus {
    let mut sentinel = Sentinel::new(&member.address, service, target);
    let (named, quorum) =
        match sentinel.connect().and_then(|()| sentinel.ask([GET_PRIMARY, "CKQUORUM"])) {
            Ok([_, Err(error)]) if error.kind() != ErrorKind::Server => {
                return NodeStatus::new(member, error.into(), None);
            }
            Ok([named, quorum]) => (sentinel.primary_in(named), quorum),
            Err(error) if error.is(ServerError::LoginRequired) => {
                return NodeStatus::new(member, NodeState::Unknown(error), None);
            }
            Err(error) => return NodeStatus::new(member, error.into(), None),
        };
    let mut node = NodeStatus::new(member, NodeState::Up, sentinel.link.round_trips);
    match quorum {
        Err(error) if error.is(ServerError::NoQuorum) => {
            let message = format!("This sentinel cannot start a failover: {error}");
            node.add([Finding::new(Critical, "sentinel_quorum", message)]);
        }
        answer => drop(node.needs("sentinel_quorum", answer)),
    }
    if let Some(named) = node.needs("nodes_disagree", named)
        && let Some(Member { address, .. }) =
            members.iter().find(|other| other.role == Role::Primary)
        && named != *address
    {
        let message =
            format!("This sentinel names {named} as the primary, and another names {address}.");
        node.add([Finding::new(Critical, "nodes_disagree", message)]);
    }
    node
}

pub fn wrong_role(node: &NodeStatus) -> Option<Finding> {
    let (severity, message) = match (node.member.role, node.health()?.is_replica) {
        (Role::Primary, true) => {
            (Critical, "The sentinels name this server as the primary, but it is a replica.")
        }
        (Role::Replica, false) => (
            Critical,
            "The sentinels list this server as a replica, but it takes writes as a primary.",
        ),
        _ if node.member.failing => {
            (Warning, "This server answers, but the sentinels report it as down.")
        }
        _ => return None,
    };
    Some(Finding::new(severity, "nodes_disagree", message).at(&node.member.address))
}

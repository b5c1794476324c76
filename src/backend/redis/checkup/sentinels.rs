//! The rules about sentinels.

use std::time::Duration;

use crate::backend::checkup::{Checkup, Finding, NodeState, NodeStatus, Severity, round_trip};
use crate::backend::redis::sentinel::Sentinel;
use crate::backend::{Member, Role, on_each};
use crate::model::{Error, Reply, Result, ServerError};
use crate::target::{Address, Servers, Target};

/// What one sentinel says about the service.
pub struct Opinion {
    primary: Result<Address>,
    quorum: Result<Reply>,
    latency: Duration,
}

pub fn ask(target: &Target, sentinels: &[Member]) -> Vec<Result<Opinion>> {
    let Servers::Sentinels { service, .. } = &target.servers else { return Vec::new() };
    on_each(sentinels, |member| {
        let mut sentinel = Sentinel::new(&member.address, service, target);
        let primary = sentinel.primary();
        let mut quorum = Ok(Reply::Nil);
        let latency = round_trip(|| {
            quorum = sentinel.ask("CKQUORUM");
            quorum.clone()
        })?;
        Ok(Opinion { primary, quorum, latency })
    })
}

pub fn check(checkup: &mut Checkup, sentinels: Vec<Member>, opinions: Vec<Result<Opinion>>) {
    if sentinels.is_empty() {
        return;
    }
    let primary = checkup.primaries().next().map(|node| node.member.address.clone());
    checkup.add(Vec::from_iter(checkup.nodes.iter().filter_map(wrong_role)));
    for (member, opinion) in sentinels.into_iter().zip(opinions) {
        let address = member.address.clone();
        let latency = opinion.as_ref().map(|opinion| opinion.latency).map_err(Error::clone);
        let mut node = NodeStatus::new(member, NodeState::Up, latency);
        match opinion {
            Ok(Opinion { primary: named, quorum, .. }) => {
                match quorum {
                    Err(error) if error.is(ServerError::NoQuorum) => {
                        let message = format!("This sentinel cannot start a failover: {error}");
                        checkup.add_at(
                            &address,
                            [Finding::new(Severity::Critical, "sentinel_quorum", message)],
                        );
                    }
                    answer => drop(checkup.needs("sentinel_quorum", &address, answer)),
                }
                let named = checkup.needs("nodes_disagree", &address, named);
                if let Some((named, primary)) =
                    named.zip(primary.as_ref()).filter(|(named, primary)| named != *primary)
                {
                    let message = format!(
                        "This sentinel names {named} as the primary, and another names {primary}."
                    );
                    checkup.add_at(
                        &address,
                        [Finding::new(Severity::Critical, "nodes_disagree", message)],
                    );
                }
            }
            Err(error) if error.is(ServerError::LoginRequired) => {
                node.state = NodeState::Unknown(error)
            }
            Err(_) => {}
        }
        checkup.nodes.push(node);
    }
}

fn wrong_role(node: &NodeStatus) -> Option<Finding> {
    let (severity, message) = match (node.member.role, node.health()?.is_replica) {
        (Role::Primary, true) => (
            Severity::Critical,
            "The sentinels name this server as the primary, but it is a replica.",
        ),
        (Role::Replica, false) => (
            Severity::Critical,
            "The sentinels list this server as a replica, but it takes writes as a primary.",
        ),
        _ if node.member.failing => {
            (Severity::Warning, "This server answers, but the sentinels report it as down.")
        }
        _ => return None,
    };
    Some(Finding::new(severity, "nodes_disagree", message).at(&node.member.address))
}

//! Scans every primary, and then checks that no failover or resharding has hidden keys from it.

pub mod details;
mod node_scan;
mod page_size;
mod ranges;
mod shortcuts;
mod status;

use std::sync::mpsc::{self, Receiver};

use super::{Router, Server};
use crate::backend::transport::merged_scan;
use crate::backend::{Backend, Member, Pages, Role, Scan, on_each};
use crate::model::Result;
use crate::target::{Address, Servers, Target};
use node_scan::NodeScan;
pub use status::Status;

pub fn start(backend: &mut dyn Backend, query: &Scan) -> Result<Pages> {
    let (target, primaries) = (backend.target().clone(), primaries(backend)?);
    let (is_cluster, node_count) = (primaries.iter().any(Member::has_slots), primaries.len());
    let was_discovered = is_cluster || matches!(target.servers, Servers::Sentinels { .. });
    let (sender, statuses) = mpsc::channel();
    let pages = merged_scan::start(primaries.iter().map(|member| {
        let (address, is_empty_shard) = (&member.address, is_cluster && !member.has_slots());
        let mut server = Server::new(target.at(address.clone()));
        let (query, sender, name) = (query.clone(), sender.clone(), address.clone());
        let start = move || -> Result<Pages> {
            // For seconds after a failover, other nodes list the old primary as one without slots.
            if is_empty_shard && status::says_it_is_a_replica(&mut server)? {
                return Ok(Box::new(std::iter::empty()));
            }
            let status = Status::read(&mut server, is_cluster)?;
            if was_discovered && status.is_replica {
                return Err(status::failed_over());
            }
            let scan = NodeScan::start(server, query, &status, node_count)?;
            let _ = sender.send((name, status));
            Ok(Box::new(scan))
        };
        (address.clone(), start)
    }))?;
    let before = Before { target, primaries, statuses, was_discovered };
    Ok(merged_scan::then_check(pages, move || before.check()))
}

/// The primaries, and what checks afterwards that no key has moved between them.
pub fn watch_slots(
    backend: &mut dyn Backend,
) -> Result<(Vec<Address>, impl FnOnce() -> Result<()> + use<>)> {
    let (target, primaries) = (backend.target().clone(), primaries(backend)?);
    let addresses: Vec<_> = primaries.iter().map(|member| member.address.clone()).collect();
    let is_cluster = primaries.iter().any(Member::has_slots);
    let (sender, statuses) = mpsc::channel();
    for address in addresses.iter().filter(|_| is_cluster) {
        let status = Status::read(&mut Server::new(target.at(address.clone())), is_cluster)?;
        let _ = sender.send((address.clone(), status));
    }
    let before = Before { target, primaries, statuses, was_discovered: is_cluster };
    Ok((addresses, move || before.check()))
}

fn primaries(backend: &mut dyn Backend) -> Result<Vec<Member>> {
    let mut members = backend.members()?;
    members.retain(|member| member.role == Role::Primary);
    Ok(members)
}

/// The deployment as it was when the scan began.
struct Before {
    target: Target,
    primaries: Vec<Member>,
    statuses: Receiver<(Address, Status)>,
    /// A cluster or sentinels named the primaries, and may since have named others.
    was_discovered: bool,
}

impl Before {
    fn check(self) -> Result<()> {
        if self.was_discovered {
            self.check_primaries()?;
        }
        let is_cluster = self.primaries.iter().any(Member::has_slots);
        let target = &self.target;
        let checks = on_each(self.statuses.try_iter(), |(address, before)| {
            Status::read(&mut Server::new(target.at(address.clone())), is_cluster)
                .and_then(|now| before.check_against(&now))
                .map_err(|error| merged_scan::failed_at(&address, error))
        });
        checks.into_iter().collect()
    }

    fn check_primaries(&self) -> Result<()> {
        let now = primaries(&mut Router::new(self.target.clone()))?;
        let is_cluster = self.primaries.iter().any(Member::has_slots);
        let mut serving = self.primaries.iter().filter(|before| before.has_slots() || !is_cluster);
        serving.try_for_each(|before| {
            match now.iter().find(|member| member.slots == before.slots) {
                Some(member) if member.address == before.address => Ok(()),
                Some(_) => Err(status::failed_over()),
                None => Err(status::slots_moved()),
            }
        })
    }
}

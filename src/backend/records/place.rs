//! What a target is beyond its spelling: which servers it reaches, and what else they hold.

use std::collections::BTreeSet;
use std::net::ToSocketAddrs;

use crate::backend::{Backend, Figures, figures, on_each};
use crate::model::{Kind, Result};
use crate::target::{Address, Target};

/// The databases with keys besides the target's own, as far as the servers will say.
pub fn other_databases(backend: &mut dyn Backend) -> Result<Vec<u32>> {
    let mut numbers = BTreeSet::new();
    if backend.kind() == Kind::Redis {
        for (_, Figures(lines)) in survey(backend, Some("keyspace"))? {
            numbers.extend(
                lines.iter().filter_map(|(name, _)| name.strip_prefix("db")?.parse::<u32>().ok()),
            );
        }
    }
    numbers.remove(&backend.target().database);
    Ok(numbers.into_iter().collect())
}

/// How many keys the servers have evicted in their lives, if they will say.
pub(super) fn evictions(backend: &mut dyn Backend) -> Result<Option<u64>> {
    let (section, name) = match backend.kind() {
        Kind::Redis => (Some("stats"), "evicted_keys"),
        Kind::Memcached => (None, "evictions"),
    };
    Ok(survey(backend, section)?.iter().map(|(_, figures)| figures.get::<u64>(name)).sum())
}

/// Whether some server is behind both, whichever of its databases they use.
pub fn share_a_server(one: &mut dyn Backend, other: &mut dyn Backend) -> Result<bool> {
    let kind = one.kind();
    if kind != other.kind() {
        return Ok(false);
    }
    let section = (kind == Kind::Redis).then_some("server");
    let (ours, theirs) = (survey(one, section)?, survey(other, section)?);
    let is_same = |(our_node, ours): &(Address, Figures),
                   (their_node, theirs): &(Address, Figures)| {
        let identity = if kind == Kind::Redis { "run_id" } else { "pid" };
        match (ours.get::<String>(identity), theirs.get::<String>(identity)) {
            (Some(our), Some(their)) if our != their => false,
            (Some(_), Some(_)) if kind == Kind::Redis => true,
            (Some(_), Some(_)) => {
                let ends =
                    [one.target().at(our_node.clone()), other.target().at(their_node.clone())];
                count_together(&ends)
            }
            _ => resolve_alike(our_node, their_node),
        }
    };
    Ok(ours.iter().any(|our| theirs.iter().any(|their| is_same(our, their))))
}

/// Each primary with its figures, which are empty where they are denied.
fn survey(backend: &mut dyn Backend, section: Option<&str>) -> Result<Vec<(Address, Figures)>> {
    let (nodes, target) = (backend.primaries()?, backend.target());
    let answers = on_each(&nodes, |node| figures(target.at(node.clone()), section));
    Ok(nodes.into_iter().zip(answers.into_iter().map(Result::unwrap_or_default)).collect())
}

/// memcached has no id, and in containers every one is process 1. But only one and the same
/// server counts the bytes that are sent by either address.
fn count_together([one, other]: &[Target; 2]) -> bool {
    let reading = |end: &Target| {
        let figures = figures(end.clone(), None).ok()?;
        let started = figures.get::<i64>("time")? - figures.get::<i64>("uptime")?;
        Some((started, figures.get::<u64>("bytes_read")?))
    };
    let readings: Option<Vec<_>> = [one, other, one, other].into_iter().map(reading).collect();
    readings.is_some_and(|all| {
        all.is_sorted_by(|before, after| before.0 == after.0 && before.1 < after.1)
    })
}

fn resolve_alike(one: &Address, other: &Address) -> bool {
    let resolve = |host: &str, port: u16| {
        Vec::from_iter((host, port).to_socket_addrs().into_iter().flatten())
    };
    match (one, other) {
        (Address::Unix(one), Address::Unix(other)) => {
            one.canonicalize().is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other))
        }
        (Address::Tcp { host, port }, Address::Tcp { host: other_host, port: other_port }) => {
            let theirs = resolve(other_host, *other_port);
            resolve(host, *port).iter().any(|address| theirs.contains(address))
        }
        _ => false,
    }
}

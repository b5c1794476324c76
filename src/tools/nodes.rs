//! `nodes`: the servers behind a target.

use std::time::{Duration, Instant};

use super::{Context, Job};
use crate::backend::{Client, Member, Role, on_each};
use crate::model::{Error, ErrorKind, Exit, Reply, Request, Result, ServerError, Unit};
use crate::target::{Servers, Target};

/// List the nodes with their role, health, latency and items
///
/// The exit code is 4 if any node is down.
#[derive(clap::Args)]
pub struct Nodes {}

struct Probe {
    latency: Duration,
    items: Option<u64>,
    is_replica: bool,
}

impl Job for Nodes {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let members = context.backend.members()?;
        let target = context.backend.target();
        let probes = on_each(
            members.iter().map(|member| (member.role, context.backend.on_member(member))),
            check,
        );
        let mut columns = vec!["node", "role", "health", "latency_ms", "items"];
        columns.extend(members.iter().find_map(|member| Some(share(member, target)?.0)));
        let rows = members.iter().zip(&probes).flat_map(|(member, probe)| {
            row(member, probe.as_ref().ok(), target).into_iter().take(columns.len())
        });
        context.out.print(Reply::rows(&columns, rows.collect()))?;
        context.report_failures(probes)
    }
}

fn row(member: &Member, probe: Option<&Probe>, target: &Target) -> [Reply; 6] {
    let role = match member.role {
        Role::Primary if probe.is_some_and(|probe| probe.is_replica) => "replica",
        Role::Primary => "primary",
        Role::Replica => "replica",
        Role::Retired => "retired",
        Role::Sentinel => "sentinel",
    };
    let health = match probe {
        None => "down",
        Some(_) if member.failing => "failing",
        Some(_) => "ok",
    };
    let count = |count| Reply::quantity(count, Unit::Count);
    [
        Reply::text(member.address.to_string()),
        Reply::text(role),
        Reply::text(health),
        probe.map_or(Reply::Nil, |probe| Reply::Float(probe.latency.as_micros() as f64 / 1000.0)),
        probe.and_then(|probe| probe.items).map_or(Reply::Nil, count),
        share(member, target).map_or(Reply::Nil, |(_, share)| count(share)),
    ]
}

fn check((role, mut node): (Role, Client)) -> Result<Probe> {
    let is_sentinel = role == Role::Sentinel;
    // An error reply still shows that the node is up.
    let is_refusal = |error: &Error| {
        error.kind() == ErrorKind::Server || is_sentinel && error.is(ServerError::LoginRequired)
    };

    let mut ping = || {
        let start = Instant::now();
        match node.call(Request::Ping) {
            Err(error) if !is_refusal(&error) => Err(error),
            _ => Ok(start.elapsed()),
        }
    };
    // The first ping includes connecting, so time the second.
    let latency = ping().and_then(|_| ping())?;
    let address = node.primaries()?.pop().filter(|_| !is_sentinel);
    let health = address.and_then(|address| node.node(&address).health().ok());
    Ok(Probe {
        latency,
        items: health.as_ref().map(|health| health.items),
        is_replica: health.is_some_and(|health| health.is_replica),
    })
}

/// A node's pool weight or number of slots, with the column's name.
fn share(member: &Member, target: &Target) -> Option<(&'static str, u64)> {
    if let Servers::Pool { members, .. } = &target.servers {
        let pooled = members.iter().find(|pooled| pooled.address == member.address)?;
        return Some(("weight", pooled.weight.into()));
    }
    let slots = member.slots.iter().map(|range| range.len() as u64).sum();
    (slots > 0).then_some(("slots", slots))
}

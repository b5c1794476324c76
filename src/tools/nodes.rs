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

struct Checkup {
    latency: Duration,
    items: Option<u64>,
    is_replica: bool,
}

impl Job for Nodes {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let members = context.backend.members()?;
        let target = context.backend.target();
        let checkups = on_each(
            members.iter().map(|member| (member.role, context.backend.on_member(member))),
            check,
        );
        let mut columns = vec!["node", "role", "health", "latency_ms", "items"];
        columns.extend(members.iter().find_map(|member| Some(share(member, target)?.0)));
        let rows = members.iter().zip(&checkups).flat_map(|(member, checkup)| {
            row(member, checkup.as_ref().ok(), target).into_iter().take(columns.len())
        });
        context.out.print(Reply::rows(&columns, rows.collect()))?;
        context.report_failures(checkups)
    }
}

fn row(member: &Member, checkup: Option<&Checkup>, target: &Target) -> [Reply; 6] {
    let role = match member.role {
        Role::Primary if checkup.is_some_and(|checkup| checkup.is_replica) => "replica",
        Role::Primary => "primary",
        Role::Replica => "replica",
        Role::Retired => "retired",
        Role::Sentinel => "sentinel",
    };
    let health = match checkup {
        None => "down",
        Some(_) if member.failing => "failing",
        Some(_) => "ok",
    };
    let count = |count| Reply::quantity(count, Unit::Count);
    [
        Reply::text(member.address.to_string()),
        Reply::text(role),
        Reply::text(health),
        checkup.map_or(Reply::Nil, |checkup| {
            Reply::Float(checkup.latency.as_micros() as f64 / 1000.0)
        }),
        checkup.and_then(|checkup| checkup.items).map_or(Reply::Nil, count),
        share(member, target).map_or(Reply::Nil, |(_, share)| count(share)),
    ]
}

fn check((role, mut node): (Role, Client)) -> Result<Checkup> {
    let is_sentinel = role == Role::Sentinel;
    // A refusal is an answer too.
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
    // The first one pays for connecting.
    let latency = ping().and_then(|_| ping())?;
    let address = node.primaries()?.pop().filter(|_| !is_sentinel);
    let health = address.and_then(|address| node.node(&address).health().ok());
    Ok(Checkup {
        latency,
        items: health.as_ref().map(|health| health.items),
        is_replica: health.is_some_and(|health| health.is_replica),
    })
}

/// What part of the keys a node is given, with the name of the measure.
fn share(member: &Member, target: &Target) -> Option<(&'static str, u64)> {
    if let Servers::Pool { members, .. } = &target.servers {
        let pooled = members.iter().find(|pooled| pooled.address == member.address)?;
        return Some(("weight", pooled.weight.into()));
    }
    let slots = member.slots.iter().map(|range| range.len() as u64).sum();
    (slots > 0).then_some(("slots", slots))
}

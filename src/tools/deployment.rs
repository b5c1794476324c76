//! `nodes`, `locate` and `profiles`: where the servers are, and where a key is among them.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use super::{Context, Group, Job, Tool};
use crate::backend::{self, Member, Role, on_each};
use crate::model::{ErrorKind, Exit, Kind, Reply, Request, Result, Unit};
use crate::render::message;
use crate::syntax::without_password;
use crate::target::{self, Address, Login, Servers, Target};

pub const GROUP: Group = Group {
    title: "Deployments",
    tools: &[
        Tool::new::<Nodes>("nodes", &["nodes"]),
        Tool::new::<Locate>("locate", &["locate greeting"]),
        Tool::new::<Profiles>("profiles", &["profiles"]).offline(),
    ],
};

/// List the nodes with their role, health, latency and items
///
/// The exit code is 4 if any node is down.
#[derive(clap::Args)]
struct Nodes {}

struct Checkup {
    latency: Duration,
    items: Option<u64>,
    is_replica: bool,
}

impl Job for Nodes {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let members = context.backend.members()?;
        let target = context.backend.target();
        let checkups = on_each(&members, |member| check(member, target));
        let mut cells = Vec::new();
        for (member, checkup) in members.iter().zip(&checkups) {
            let found = checkup.as_ref().ok();
            let role = match member.role {
                Role::Primary if found.is_some_and(|found| found.is_replica) => "replica",
                Role::Primary => "primary",
                Role::Replica => "replica",
                Role::Retired => "retired",
                Role::Sentinel => "sentinel",
            };
            cells.extend([
                Reply::text(member.address.to_string()),
                Reply::text(role),
                Reply::text(if found.is_none() {
                    "down"
                } else if member.failing {
                    "failing"
                } else {
                    "ok"
                }),
                found.map_or(Reply::Nil, |found| {
                    Reply::Float(found.latency.as_micros() as f64 / 1000.0)
                }),
                found
                    .and_then(|found| found.items)
                    .map_or(Reply::Nil, |items| Reply::quantity(items, Unit::Count)),
                share(member, target).map_or(Reply::Nil, Reply::text),
            ]);
        }
        context.out.print(Reply::rows(
            &["node", "role", "health", "latency_ms", "items", "share"],
            cells,
        ))?;
        report_failures(context, checkups)
    }
}

fn check(member: &Member, target: &Target) -> Result<Checkup> {
    let mut target = target.at(member.address.clone());
    if member.role == Role::Sentinel {
        (target.login, target.database) = (Login::default(), 0);
    }
    let mut node = backend::open(target.clone());
    let mut ping = || {
        let start = Instant::now();
        match node.call(Request::Ping) {
            // A refusal is an answer too.
            Err(error)
                if error.kind() != ErrorKind::Server && !error.message().contains("NOAUTH") =>
            {
                Err(error)
            }
            _ => Ok(start.elapsed()),
        }
    };
    // The first one pays for connecting.
    let latency = ping().and_then(|_| ping())?;
    let figures =
        backend::figures(target.clone(), None).ok().filter(|_| member.role != Role::Sentinel);
    let items = figures.as_ref().and_then(|figures| figures.items(&target));
    let is_replica = figures
        .and_then(|figures| figures.get::<String>("role"))
        .is_some_and(|role| role != "master");
    Ok(Checkup { latency, items, is_replica })
}

/// What part of the keys a node is given: its slots, or its weight.
fn share(member: &Member, target: &Target) -> Option<String> {
    if let Servers::Pool { members, .. } = &target.servers {
        return members
            .iter()
            .find(|pooled| pooled.address == member.address)
            .map(|pooled| format!("weight {}", pooled.weight));
    }
    let slots: usize = member.slots.iter().map(|range| range.len()).sum();
    (slots > 0).then(|| format!("{slots} slots"))
}

/// Say which node a key belongs on, and which nodes have it
///
/// The exit code is 1 if no node has it.
#[derive(clap::Args)]
struct Locate {
    key: OsString,
}

impl Job for Locate {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let key = self.key.into_encoded_bytes();
        let home = context.backend.home_of(&key)?;
        let members = context.backend.members()?;
        let target = context.backend.target();
        let stored_key = [&target.prefix[..], &key].concat();
        let nodes: Vec<_> = members
            .iter()
            .filter(|member| member.role == Role::Primary)
            .map(|member| &member.address)
            .collect();
        let found = on_each(&nodes, |node| holds(&target.at((*node).clone()), &stored_key));
        let name = |address: &Address| Reply::text(address.to_string());
        let holders: Vec<_> = nodes
            .iter()
            .zip(&found)
            .filter(|(_, found)| matches!(found, Ok(true)))
            .map(|(node, _)| name(node))
            .collect();
        let is_cluster = members.iter().any(|member| !member.slots.is_empty());
        let answer = if holders.is_empty() { Exit::No } else { Exit::Done };
        let slot =
            is_cluster.then(|| ("slot", Reply::Int(backend::slot_number(&stored_key).into())));
        let places = [
            ("belongs_on", home.as_ref().map_or(Reply::Nil, name)),
            ("found_on", Reply::List(holders)),
        ];
        context.out.print(Reply::record(
            [("key", Reply::Text(key))].into_iter().chain(slot).chain(places),
        ))?;
        Ok(report_failures(context, found)?.max(answer))
    }
}

fn holds(node: &Target, key: &[u8]) -> Result<bool> {
    // A cluster node that is importing the slot only answers for it after ASKING.
    let asking = (node.kind == Kind::Redis).then(|| Request::query(crate::words!["ASKING"]));
    match backend::open(node.clone())
        .call_all(asking.into_iter().chain([Request::Exists(vec![key.into()])]))
        .pop()
    {
        Some(Err(error)) if !matches!(error.code(), Some("MOVED" | "ASK")) => Err(error),
        count => Ok(count == Some(Ok(Reply::Int(1)))),
    }
}

fn report_failures<T>(context: &mut Context, results: Vec<Result<T>>) -> Result<Exit> {
    context.out.flush()?;
    let failures =
        results.into_iter().filter_map(Result::err).inspect(|error| message::error(error, None));
    Ok(failures.map(|error| error.exit()).max().unwrap_or(Exit::Done))
}

/// List the profiles in the config file
#[derive(clap::Args)]
struct Profiles {
    /// Only their names, one per line
    #[arg(long)]
    names: bool,
}

impl Job for Profiles {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let (path, profiles) = target::profiles()?;
        if self.names {
            return context
                .out
                .print(Reply::List(profiles.into_keys().map(Reply::text).collect()))
                .map(|()| Exit::Done);
        }
        if profiles.is_empty() {
            message::note(&format!(
                "There are no profiles yet. Add a [profiles.NAME] table with a `url` to {}.",
                path.display()
            ));
        }
        let rows = profiles.into_iter().flat_map(|(name, profile)| {
            [
                Reply::text(name),
                Reply::text(without_password(&profile.url)),
                profile.prefix.map_or(Reply::Nil, Reply::text),
                Reply::Bool(profile.read_only),
            ]
        });
        context.out.print(Reply::rows(&["name", "url", "prefix", "read_only"], rows.collect()))?;
        Ok(Exit::Done)
    }
}

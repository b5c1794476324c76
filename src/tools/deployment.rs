//! `nodes`, `locate` and `profiles`: where the servers are, and where a key is among them.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use super::{Context, Group, Job, Tool};
use crate::backend::{self, Member, Role, on_each};
use crate::model::{Error, ErrorKind, Exit, Kind, Reply, Request, Result, Unit};
use crate::render::message;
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
        let mut columns = vec!["node", "role", "health", "latency_ms", "items"];
        columns.extend(members.iter().find_map(|member| Some(share(member, target)?.0)));
        let rows = members.iter().zip(&checkups).flat_map(|(member, checkup)| {
            row(member, checkup.as_ref().ok(), target).into_iter().take(columns.len())
        });
        context.out.print(Reply::rows(&columns, rows.collect()))?;
        report_failures(context, checkups)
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

fn check(member: &Member, target: &Target) -> Result<Checkup> {
    let is_sentinel = member.role == Role::Sentinel;
    let mut target = target.at(member.address.clone());
    if is_sentinel {
        (target.login, target.database) = (Login::default(), 0);
    }
    // A refusal is an answer too.
    let is_refusal = |error: &Error| {
        error.kind() == ErrorKind::Server || is_sentinel && error.message().contains("NOAUTH")
    };
    let mut node = backend::open(target.clone());
    let mut ping = || {
        let start = Instant::now();
        match node.call(Request::Ping) {
            Err(error) if !is_refusal(&error) => Err(error),
            _ => Ok(start.elapsed()),
        }
    };
    // The first one pays for connecting.
    let latency = ping().and_then(|_| ping())?;
    let figures = if is_sentinel { None } else { backend::figures(target.clone(), None).ok() };
    let items = figures.as_ref().and_then(|figures| figures.items(&target));
    let role = figures.and_then(|figures| figures.get::<String>("role"));
    Ok(Checkup { latency, items, is_replica: role.is_some_and(|role| role == "slave") })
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

/// Say which node a key belongs on, and which nodes have it
///
/// The exit code is 1 if no node has it. Where several have, it says whether their copies differ.
#[derive(clap::Args)]
struct Locate {
    /// The key, which need not exist
    key: OsString,
}

impl Job for Locate {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let key = self.key.into_encoded_bytes();
        let members = context.backend.members()?;
        let home = context.backend.home_of(&key)?;
        let target = context.backend.target();
        // One node by itself does not say where a key belongs.
        let home = home.filter(|_| !matches!(target.servers, Servers::Node(_)));
        let stored_key = [&target.prefix[..], &key].concat();
        let is_cluster = members.iter().any(|member| !member.slots.is_empty());
        let primaries: Vec<_> =
            members.iter().filter(|member| member.role == Role::Primary).collect();
        let found = on_each(&primaries, |primary| {
            let is_there =
                backend::holds(target.at(primary.address.clone()), &stored_key, is_cluster)?;
            Ok(is_there.then(|| primary.address.clone()))
        });
        let holders: Vec<_> = found.iter().flatten().flatten().collect();
        let name = |address: &Address| Reply::text(address.to_string());
        let mut fields = vec![("key", Reply::Text(key))];
        if is_cluster {
            fields.push(("slot", Reply::Int(backend::slot_number(&stored_key).into())));
        }
        fields.push(("belongs_on", home.as_ref().map_or(Reply::Nil, name)));
        fields.push(("found_on", Reply::List(holders.iter().copied().map(name).collect())));
        if holders.len() > 1 && target.kind == Kind::Memcached {
            let differ = copies_differ(target, &holders, &stored_key)?;
            fields.push(("copies", Reply::text(if differ { "differ" } else { "same" })));
        }
        let answer = if holders.is_empty() { Exit::No } else { Exit::Done };
        context.out.print(Reply::record(fields))?;
        Ok(report_failures(context, found)?.max(answer))
    }
}

fn copies_differ(target: &Target, holders: &[&Address], key: &[u8]) -> Result<bool> {
    let copies = on_each(holders, |holder| {
        let peek = Request::Peek { key: key.into(), with_value: true };
        let found = backend::open(target.at((*holder).clone())).call(peek)?;
        Ok(if let Reply::Item(item) = found { Some(item.value) } else { None })
    });
    let copies = copies.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(copies.iter().any(|copy| *copy != copies[0]))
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
                Reply::text(profile.shown_url()),
                profile.prefix.map_or(Reply::Nil, Reply::text),
                Reply::Bool(profile.read_only),
            ]
        });
        context.out.print(Reply::rows(&["name", "url", "prefix", "read_only"], rows.collect()))?;
        Ok(Exit::Done)
    }
}

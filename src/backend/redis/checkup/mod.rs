//! Gathers what the rules need from every server of a Redis deployment, and applies them.

mod clients;
mod replicas;
mod sentinels;
mod server;
mod slots;

use std::net::IpAddr;
use std::thread;
use std::time::Duration;

use super::{Server, activity, config, info};
use crate::backend::checkup::{
    Checkup, Finding, NodeState, NodeStatus, Sampled, Severity, round_trip, sample,
};
use crate::backend::{Driver, Member, Node, RawStats, Role, on_each};
use crate::model::{Error, ErrorKind, Reply, Request, Result, ServerError};
use crate::target::{Address, Servers, Target};
use crate::words;

/// A lone primary's replicas are often on a network that its clients cannot reach.
const REPLICA_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

/// The members, and the replicas of a lone primary.
pub fn deployment(store: &mut dyn Driver) -> Result<Vec<Member>> {
    let mut members = store.members()?;
    if let (Servers::Seed(seed), [only]) = (store.target().servers.clone(), &members[..])
        && !only.has_slots()
    {
        let info = store.call(Request::query(words!["INFO", "replication"])).unwrap_or_default();
        let mut replicas: Vec<_> = info::replicas(&super::node::parse_info(&info))
            .map(|(address, _)| seen_from_here(address, &seed))
            .collect();
        replicas.sort();
        members.extend(replicas.into_iter().map(|address| Member::new(address, Role::Replica)));
    }
    Ok(members)
}

/// A loopback address in a server's answer is on that server's host.
fn seen_from_here(address: Address, asked: &Address) -> Address {
    let is_loopback =
        |host: &str| host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    match (address, asked.host()) {
        (Address::Tcp { host, port }, Some(remote))
            if is_loopback(&host) && !is_loopback(remote) =>
        {
            Address::Tcp { host: remote.into(), port }
        }
        (address, _) => address,
    }
}

pub fn run(target: &Target, members: Vec<Member>, window: Duration) -> Result<Checkup> {
    let (sentinels, members): (Vec<_>, Vec<_>) =
        members.into_iter().partition(|member| member.role == Role::Sentinel);
    let is_lone =
        matches!(target.servers, Servers::Seed(_)) && !members.iter().any(Member::has_slots);
    let is_optional = |member: &Member| is_lone && member.role == Role::Replica;
    let open = |member: &Member| {
        let mut target = target.at(member.address.clone());
        if is_optional(member) {
            let usual = target.timeouts.connect.unwrap_or(Duration::MAX);
            target.timeouts.connect = Some(usual.min(REPLICA_CONNECT_TIMEOUT));
        }
        Server::new(target)
    };
    let mut servers: Vec<_> = members.iter().map(open).collect();
    // At the same time, so that dead servers and dead sentinels share one timeout.
    let (samples, opinions) = thread::scope(|scope| {
        let opinions = scope.spawn(|| sentinels::ask(target, &sentinels));
        let samples = sample(&mut servers, window, |server| server.stats(None));
        (samples, opinions.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let samples = samples?;
    let answers = on_each(servers.iter_mut().zip(&samples), |(server, info)| ask(server, info));

    let (mut checkup, mut views) = (Checkup::default(), Vec::new());
    for ((member, info), answers) in members.into_iter().zip(&samples).zip(answers) {
        let health = info.as_ref().map(|info| info.map(|info| info::health(info, target.database)));
        let latency = answers.as_ref().map(|answers| answers.latency).map_err(Error::clone);
        let mut node = NodeStatus::new(member, health.map_err(Error::clone).into(), latency);
        let address = node.member.address.clone();
        match (info, answers) {
            (Ok(info), Ok(Answers { details: Some(details), refuses_ping, .. })) => {
                let config = checkup.needs(
                    "config_drift, writes_refused",
                    &address,
                    details.config.map(config::parse),
                );
                checkup.add_at(&address, server::check(info, config.as_ref(), refuses_ping));
                node.settings = config.map(config::settings);
                let log = details.slow_log.map(|log| activity::slow_log(log, target.database));
                let log = checkup.needs("slow_commands", &address, log).unwrap_or_default();
                let events = checkup
                    .needs("latency_spike", &address, details.latency_events)
                    .unwrap_or_default();
                checkup.add_at(&address, clients::check_delays(&info.now, &log, &events));
                let listed = details
                    .clients
                    .and_then(|listing| checkup.needs("client_buffer", &address, listing));
                checkup.add_at(
                    &address,
                    clients::check(&info.now, &activity::clients(listed.unwrap_or_default())),
                );
                let view =
                    details.cluster.and_then(|view| checkup.needs(slots::CHECKS, &address, view));
                views.extend(view.map(|view| (address, view)));
            }
            (Err(error), Ok(_)) if error.is(ServerError::Unavailable) => {
                let busy = Finding::new(
                    Severity::Critical,
                    "server_busy",
                    format!("The server runs no commands: {error}"),
                );
                checkup.add_at(&address, [busy.fixed_by("script kill".to_owned())]);
            }
            // Its primary has just listed it as connected.
            (_, Err(error)) if is_optional(&node.member) => node.state = NodeState::Unknown(error),
            _ => {}
        }
        checkup.nodes.push(node);
    }
    let infos: Vec<_> = samples.iter().map(|info| info.as_ref().ok()).collect();
    replicas::check(&mut checkup, &infos);
    checkup.add(slots::check(&checkup.nodes, &views));
    sentinels::check(&mut checkup, sentinels, opinions);
    Ok(checkup)
}

struct Answers {
    latency: Duration,
    /// Redis refuses PING while it refuses writes for a disk error.
    refuses_ping: bool,
    /// `None` without INFO.
    details: Option<Details>,
}

struct Details {
    config: Result<Reply>,
    slow_log: Result<Reply>,
    latency_events: Result<Reply>,
    clients: Option<Result<Reply>>,
    cluster: Option<Result<slots::View>>,
}

/// This comes after the window, so that what it is denied does not count among the errors.
fn ask(server: &mut Server, info: &Result<Sampled<RawStats>>) -> Result<Answers> {
    let details = match info {
        Ok(info) => Some(details(server, &info.now)),
        Err(_) if server.link.is_proxy() => {
            server.reconnect();
            None
        }
        Err(error) if error.kind() == ErrorKind::Server => None,
        Err(error) => return Err(error.clone()),
    };
    let mut refuses_ping = false;
    let ping = || {
        server
            .call(&Request::Ping)
            .inspect_err(|error| refuses_ping = error.is(ServerError::Unavailable))
    };
    Ok(Answers { latency: round_trip(ping)?, refuses_ping, details })
}

/// In one round trip.
fn details(server: &mut Server, info: &RawStats) -> Details {
    let is_cluster = info.count("cluster_enabled") == 1;
    let requests = [
        Some(config::get_all()),
        Some(activity::get_slow_log()),
        Some(Request::query(words!["LATENCY", "LATEST"])),
        clients::is_worth_listing(info).then(activity::list_clients),
        is_cluster.then(|| Request::query(words!["CLUSTER", "NODES"])),
        is_cluster.then(|| Request::query(words!["CLUSTER", "INFO"])),
    ];
    let sent =
        requests.map(|request| request.map(|request| server.send(&request).map(|()| request)));
    let [config, slow_log, latency_events, clients, nodes, state] =
        sent.map(|sent| sent.map(|sent| server.receive(&sent?)));
    let [config, slow_log, latency_events] =
        [config, slow_log, latency_events].map(|answer| answer.unwrap_or(Ok(Reply::Nil)));
    let cluster =
        nodes.zip(state).map(|(nodes, state)| Ok(slots::View::read(server, &nodes?, &state?)));
    Details { config, slow_log, latency_events, clients, cluster }
}

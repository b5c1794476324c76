//! Finds the servers of a deployment and asks each what the rules need, in few round trips.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use super::clients::is_worth_listing;
use crate::backend::checkup::{Sampled, Scope, Window};
use crate::backend::redis::node::{needs, parse_info};
use crate::backend::redis::{Server, activity, cluster, config, info, sentinel};
use crate::backend::{Member, RawStats, Role};
use crate::model::{ErrorKind, Reply, Request, Result, ServerError};
use crate::net::interrupt;
use crate::target::{Address, Servers, Target};
use crate::words;

/// A lone primary's replicas are often on a network that its clients cannot reach.
const REPLICA_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Probe {
    pub member: Member,
    pub server: Server,
    /// Its primary has just listed it as connected.
    pub is_known_to_run: bool,
    /// The shortest round trip so far.
    pub latency: Option<Duration>,
    /// The first sample, where finding the servers has taken it already.
    first: Option<Result<Sampled<RawStats>>>,
}

/// A question that was not asked has a nil reply.
pub struct Answers {
    pub info: Sampled<RawStats>,
    pub config: Result<RawStats>,
    pub slow_log: Result<Reply>,
    pub latency_events: Result<Reply>,
    pub clients: Result<Reply>,
    pub commands: Reply,
    /// CLUSTER NODES and CLUSTER INFO.
    pub cluster: Option<Result<[Reply; 2]>>,
    /// Redis refuses PING while it refuses writes for a disk error.
    pub refuses_ping: bool,
}

pub fn discover(target: &Target) -> Result<Vec<Probe>> {
    let open = |member| Probe::new(member, target);
    let mut seed = match &target.servers {
        Servers::Seed(address) | Servers::Node(address) => {
            open(Member::new(address.clone(), Role::Primary))
        }
        _ => return Ok(sentinel::members(target)?.into_iter().map(open).collect()),
    };
    if matches!(target.servers, Servers::Node(_)) {
        return Ok(vec![seed]);
    }
    let (hello, first) = seed.greet();
    let has_hello = hello.is_ok();
    if cluster::says_it_is_member(&mut seed.server, hello)? {
        let mut probes: Vec<_> =
            cluster::members(&mut seed.server)?.into_iter().map(open).collect();
        if let Some(same) =
            probes.iter_mut().find(|probe| probe.member.address == seed.member.address)
        {
            same.server = seed.server;
        }
        return Ok(probes);
    }
    let listed = first.iter().flat_map(|first| info::replicas(&first.now));
    let mut replicas: Vec<_> =
        listed.map(|(address, _)| seen_from_here(address, &seed.member.address)).collect();
    replicas.sort();
    // Lag needs samples of one moment. And what was tried in place of HELLO counts as errors.
    seed.first = (replicas.is_empty() && has_hello || seed.server.link.is_proxy()).then_some(first);
    let replicas = replicas.into_iter().map(|address| {
        let mut probe =
            Probe { is_known_to_run: true, ..open(Member::new(address, Role::Replica)) };
        let timeout = &mut probe.server.link.target.timeouts.connect;
        *timeout = Some(REPLICA_CONNECT_TIMEOUT.min(timeout.unwrap_or(Duration::MAX)));
        probe
    });
    Ok([seed].into_iter().chain(replicas).collect())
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

impl Probe {
    fn new(member: Member, target: &Target) -> Self {
        let server = Server::new(target.at(member.address.clone()));
        Self { member, server, is_known_to_run: false, latency: None, first: None }
    }

    pub fn ask(&mut self, scope: Scope, window: Option<&Window>) -> Result<Answers> {
        let first = self.first.take().unwrap_or_else(|| self.greet().1);
        let end = window.map(Window::start);
        if self.server.link.is_proxy() {
            // Only to time a round trip.
            self.server.link.reset();
            let _ = self.call_all([Some(Request::Ping)]);
        }
        let (mut info, mut config) = (first?, None);
        if let Some((window, mut end)) = window.zip(end) {
            // The settings take longest to send and seldom change, so they are read while waiting.
            if config.insert(self.server.call(&config::get_all()).map(config::parse)).is_err() {
                // Our own error must not pass for a client's.
                (info, end) = (self.greet().1?, Instant::now() + window.length);
            }
            interrupt::sleep(end.saturating_duration_since(Instant::now()))?;
        }
        let is_cluster = info.now.count("cluster_enabled") == 1;
        // INFO is first, so that it does not count the errors of the others.
        let [last, settings, slow_log, latency_events, clients, commands, nodes, state, ping] =
            self.call_all([
                window.map(|_| Request::query(words!["INFO"])),
                config.is_none().then(config::get_all),
                Some(activity::get_slow_log()),
                Some(Request::query(words!["LATENCY", "LATEST"])),
                is_worth_listing(&info.now).then(activity::list_clients),
                (scope == Scope::Metrics).then(|| Request::query(words!["INFO", "commandstats"])),
                is_cluster.then(|| Request::query(words!["CLUSTER", "NODES"])),
                is_cluster.then(|| Request::query(words!["CLUSTER", "INFO"])),
                Some(Request::Ping),
            ]);
        let refuses_ping = match ping {
            Err(error) if error.kind() != ErrorKind::Server => return Err(error),
            ping => ping.is_err_and(|error| error.is(ServerError::Unavailable)),
        };
        if window.is_some() {
            info = info.followed_by(parse_info(&last?));
        }
        let config = config.unwrap_or_else(|| settings.map(config::parse));
        let commands = commands.unwrap_or_default();
        let cluster = is_cluster.then(|| Ok([nodes?, state?]));
        Ok(Answers {
            info,
            config,
            slow_log,
            latency_events,
            clients,
            commands,
            cluster,
            refuses_ping,
        })
    }

    /// The reply to HELLO, and a first sample.
    fn greet(&mut self) -> (Result<Reply>, Result<Sampled<RawStats>>) {
        let [hello, info] =
            self.call_all([activity::name_connection(), Request::query(words!["INFO"])].map(Some));
        let info = match &hello {
            // A server that turns the connection away says why only once.
            Err(error) if error.kind() != ErrorKind::Server => Err(error.clone()),
            _ => info.map_err(|error| needs(error, "info")),
        };
        (hello, info.map(|info| Sampled::new(parse_info(&info))))
    }

    /// Also times the round trip, without the time that it takes to connect.
    fn call_all<const N: usize>(&mut self, requests: [Option<Request>; N]) -> [Result<Reply>; N] {
        let (sent, start) = (self.server.send_all(requests), Instant::now());
        let replies = sent.map(|sent| self.server.receive_sent(sent));
        if replies
            .iter()
            .all(|reply| !reply.as_ref().is_err_and(|error| error.kind() != ErrorKind::Server))
        {
            self.latency = Some(start.elapsed().min(self.latency.unwrap_or(Duration::MAX)));
        }
        replies
    }
}

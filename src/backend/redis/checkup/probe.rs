//! Finds the servers of a deployment and asks each what the rules need, in few round trips.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use super::clients::is_worth_listing;
use super::slots::View;
use crate::backend::checkup::{Sampled, Scope, Window};
use crate::backend::redis::node::{needs, parse_info};
use crate::backend::redis::{Server, activity, cluster, config, info, sentinel};
use crate::backend::{ClientInfo, Member, RawStats, Role};
use crate::model::{ErrorKind, Reply, Request, Result, ServerError};
use crate::net::interrupt;
use crate::target::{Address, Servers, Target};
use crate::words;

/// A lone primary's replicas are often on a network that its clients cannot reach.
const REPLICA_CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

/// Within a window up to this long, the `ServerState` is read while waiting. Later it would be stale.
const SHORT_WINDOW: Duration = Duration::from_secs(2);

pub struct Probe {
    pub member: Member,
    pub server: Server,
    /// Its primary has just listed it as connected.
    pub is_known_to_run: bool,
    /// The first sample, where finding the servers has taken it already.
    first: Option<Result<Sampled<RawStats>>>,
    /// INFO commandstats at the first sample, if it was asked for and given.
    first_commands: Option<RawStats>,
    scope: Scope,
}

pub struct Answers {
    pub info: Sampled<RawStats>,
    /// How many commands we sent within the window.
    pub own_commands: u64,
    pub state: ServerState,
    pub slow_log: Result<Reply>,
    pub latency_events: Result<Reply>,
    /// As of the last sample. `None` if there are too many to list.
    pub clients: Option<Result<Vec<ClientInfo>>>,
    /// INFO commandstats, which is empty if it was not asked for.
    pub commands: Sampled<RawStats>,
    /// Redis refuses PING while it refuses writes for a disk error.
    pub refuses_ping: bool,
}

/// What is read once, as it is no counter or log.
pub struct ServerState {
    pub config: Result<RawStats>,
    pub view: Result<Option<View>>,
}

pub fn discover(target: &Target, scope: Scope) -> Result<Vec<Probe>> {
    let open = |member| Probe::new(member, target, scope);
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
        let (members, own) = cluster::members_and_own_address(&mut seed.server)?;
        let mut probes: Vec<_> = members.into_iter().map(open).collect();
        match probes.iter_mut().find(|probe| Some(&probe.member.address) == own.as_ref()) {
            Some(same) if same.member.address == seed.member.address => same.server = seed.server,
            // Under the address that it announces, it must still answer for a stall.
            Some(same) => same.server.link.round_trips = seed.server.link.round_trips,
            None => {}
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
    fn new(member: Member, target: &Target, scope: Scope) -> Self {
        let server = Server::new(target.at(member.address.clone()));
        Self { member, server, is_known_to_run: false, first: None, first_commands: None, scope }
    }

    pub fn ask(&mut self, window: Option<&Window>) -> Result<Answers> {
        let first = self.first.take().unwrap_or_else(|| self.greet().1);
        let end = window.map(Window::start);
        if self.server.link.is_proxy() {
            // Only to time a round trip.
            self.server.link.reset();
            let _ = self.server.call(&Request::Ping);
        }
        let (mut info, mut state, mut own_commands) = (first?, None, 0);
        let mut state_requests = Some(state_requests(&info.now));
        if let Some((window, mut end)) = window.zip(end) {
            if let Some(requests) = state_requests.take_if(|_| window.length <= SHORT_WINDOW) {
                own_commands = requests.iter().flatten().count() as u64;
                let sent = self.server.send_all(requests);
                if !state.insert(self.receive_state(sent)).is_plain() {
                    // Our own errors must not pass for those of clients.
                    (info, end, own_commands) =
                        (self.greet().1?, Instant::now() + window.length, 0);
                }
            }
            interrupt::sleep(end.saturating_duration_since(Instant::now()))?;
        }
        let lists_clients = is_worth_listing(&info.now);
        // INFO is first, so that it does not count the errors of the others. The first reply is
        // timed, so it must be a small one.
        let sent = self.server.send_all([
            window.map(|_| Request::query(words!["INFO"])),
            Some(Request::Ping),
            Some(activity::get_slow_log()),
            Some(Request::query(words!["LATENCY", "LATEST"])),
            (self.scope != Scope::Now).then(command_stats),
            lists_clients.then(activity::list_clients),
        ]);
        let state_sent = self.server.send_all(state_requests.unwrap_or_default());
        let [last, ping, slow_log, latency_events, commands, clients] =
            sent.map(|sent| self.server.receive_sent(sent));
        let state = state.unwrap_or_else(|| self.receive_state(state_sent));
        let errors = [&ping, &slow_log, &latency_events, &commands, &clients]
            .map(|reply| reply.as_ref().err());
        if let Some(lost) =
            errors.into_iter().flatten().find(|error| error.kind() != ErrorKind::Server)
        {
            return Err(lost.clone());
        }
        let refuses_ping = ping.is_err_and(|error| error.is(ServerError::Unavailable));
        let mut commands = Sampled::new(parse_info(&commands.unwrap_or_default()));
        if window.is_some() {
            commands.before = self.first_commands.take();
            info = info.followed_by(parse_info(&last?));
        }
        let clients = lists_clients.then(|| clients.map(activity::clients));
        Ok(Answers {
            info,
            own_commands,
            state,
            slow_log,
            latency_events,
            clients,
            commands,
            refuses_ping,
        })
    }

    fn receive_state(&mut self, sent: [Option<Result<Request>>; 3]) -> ServerState {
        let is_cluster = sent[1].is_some();
        let [config, nodes, state] = sent.map(|sent| self.server.receive_sent(sent));
        let read = |answers| {
            is_cluster.then(|| View::read(&mut self.server, &self.member.address, &answers))
        };
        let view = nodes.and_then(|nodes| Ok([nodes, state?])).map(read);
        ServerState { config: config.map(config::parse), view }
    }

    /// The reply to HELLO, and a first sample.
    fn greet(&mut self) -> (Result<Reply>, Result<Sampled<RawStats>>) {
        // INFO is last, so that the others are not within the window.
        let [hello, commands, info] = self.server.call_all([
            Some(activity::name_connection()),
            matches!(self.scope, Scope::Window(_)).then(command_stats),
            Some(Request::query(words!["INFO"])),
        ]);
        self.first_commands =
            commands.ok().as_ref().and_then(Reply::as_bytes).map(RawStats::of_lines);
        let info = match &hello {
            // A server that turns the connection away says why only once.
            Err(error) if error.kind() != ErrorKind::Server => Err(error.clone()),
            _ => info.map_err(|error| needs(error, "info")),
        };
        (hello, info.map(|info| Sampled::new(parse_info(&info))))
    }
}

fn command_stats() -> Request {
    Request::query(words!["INFO", "commandstats"])
}

fn state_requests(info: &RawStats) -> [Option<Request>; 3] {
    let is_cluster = info.count("cluster_enabled") == 1;
    let cluster = |name: &str| is_cluster.then(|| Request::query(words!["CLUSTER", name]));
    [Some(config::get_all()), cluster("NODES"), cluster("INFO")]
}

impl ServerState {
    /// Nothing was refused, and no open slot called for more commands.
    fn is_plain(&self) -> bool {
        let is_settled = |view: &Option<View>| !view.as_ref().is_some_and(View::has_open_slots);
        self.config.is_ok() && self.view.as_ref().is_ok_and(is_settled)
    }
}

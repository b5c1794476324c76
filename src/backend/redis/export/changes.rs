//! Redis's change feed: `CLIENT TRACKING BCAST` on each primary, or else keyspace notifications.
//!
//! Both arrive on a subscribed connection, whose buffer the server limits. Neither announces
//! `SWAPDB` or every change to a consumer group, so the calls of those commands are counted.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::backend::records::{Inbox, Listener, Listeners};
use crate::backend::redis::denied::{is_denied, unless_denied};
use crate::backend::redis::node::parse_info;
use crate::backend::redis::replication::Info;
use crate::backend::redis::{Router, Server, resp};
use crate::backend::{Backend, RawStats, Role, on_each};
use crate::model::{Error, Reply, Request, Result};
use crate::net::interrupt;
use crate::syntax::Glob;
use crate::target::{Address, Target};
use crate::words;

const TRACKING_CHANNEL: &str = "__redis__:invalidate";
const FLUSHED: &str = "the source was flushed";
/// The commands that change a stream without naming it to a tracking client.
const STREAM_COMMANDS: &[&str] = &[
    "xack",
    "xackdel",
    "xautoclaim",
    "xcfgset",
    "xclaim",
    "xdelex",
    "xgroup",
    "xidmprecord",
    "xnack",
    "xreadgroup",
    "xsetid",
];

#[derive(Clone, Copy, PartialEq)]
enum Mechanism {
    Tracking,
    Notifications,
}

struct NodeListener {
    address: Address,
    subscriber: Server,
    mechanism: Mechanism,
    control: Server,
    /// As of the last check. `None` where INFO is denied.
    statistics: Option<Statistics>,
}

struct Statistics {
    info: Info,
    commands: RawStats,
}

/// Notices a failover or a resharding, after which other servers may need listeners.
struct TopologyListener {
    router: Router,
    primaries: Vec<(Address, Vec<RangeInclusive<u16>>)>,
}

pub fn listen(target: &Target) -> Result<Listeners> {
    let mut router = Router::new(target.clone());
    let primaries = primaries(&mut router)?;
    let nodes = on_each(&primaries, |(address, _)| NodeListener::open(target, address));
    let nodes = nodes.into_iter().collect::<Result<Vec<_>>>()?;
    let misses_nothing = nodes.iter().all(NodeListener::misses_nothing);
    let mut all: Vec<Box<dyn Listener>> = vec![Box::new(TopologyListener { router, primaries })];
    all.extend(nodes.into_iter().map(|node| Box::new(node) as Box<dyn Listener>));
    Ok(Listeners { all, misses_nothing })
}

fn primaries(router: &mut Router) -> Result<Vec<(Address, Vec<RangeInclusive<u16>>)>> {
    let primaries = router.members()?.into_iter().filter(|member| member.role == Role::Primary);
    Ok(primaries.map(|member| (member.address, member.slots)).collect())
}

impl Listener for TopologyListener {
    fn check(&mut self, _out: &Inbox) -> Result<()> {
        let now = primaries(&mut self.router)?;
        if now.len() == self.primaries.len() && now.iter().all(|one| self.primaries.contains(one)) {
            return Ok(());
        }
        Err(Error::incomplete("the source failed over or was resharded"))
    }
}

impl NodeListener {
    fn open(target: &Target, address: &Address) -> Result<Self> {
        let [mut subscriber, mut control] =
            [(); 2].map(|()| Server::new(target.at(address.clone())));
        let statistics = Statistics::read(&mut control)?;
        let mechanism = match start_tracking(&mut subscriber, &target.prefix) {
            Ok(()) => Mechanism::Tracking,
            Err(error) if is_denied(&error) && has_notifications(&mut control)? => {
                subscriber.link.reset();
                let keys = Glob::default().behind(&target.prefix);
                let pattern = [b"__keyspace@*__:", keys.as_bytes()].concat();
                subscriber.call(&Request::query(words!["PSUBSCRIBE", pattern]))?;
                Mechanism::Notifications
            }
            Err(error) => return Err(error),
        };
        Ok(Self { address: address.clone(), subscriber, mechanism, control, statistics })
    }

    /// Notifications can be turned off at any time, and a replica can lag or reload its keys.
    fn misses_nothing(&self) -> bool {
        self.mechanism == Mechanism::Tracking
            && self.statistics.as_ref().is_some_and(|statistics| {
                statistics.info.is_primary() && statistics.calls(&["info"]) > 0
            })
    }

    /// Reads one message, and says whether it was the answer to PING.
    fn receive(&mut self, out: &Inbox) -> Result<bool> {
        let mut parts = self.subscriber.link.read(false, resp::read)?.into_result()?.into_items();
        let payload = parts.pop();
        match (parts.first().and_then(Reply::as_bytes), payload) {
            (Some(b"pong"), _) => return Ok(true),
            (Some(b"message"), Some(Reply::List(keys))) => {
                out.keys(keys.into_iter().filter_map(Reply::into_bytes));
            }
            (Some(b"message"), _) => out.gap(FLUSHED),
            (Some(b"pmessage"), _) => {
                let channel = parts.last().and_then(Reply::as_bytes).unwrap_or_default();
                out.keys(memchr::memchr(b':', channel).map(|colon| channel[colon + 1..].into()));
            }
            // A closed connection is reopened for the next PING, but is then not subscribed.
            _ => return Err(Error::incomplete(format!("{} closed the feed", self.address))),
        }
        Ok(false)
    }

    fn compare_statistics(&mut self, out: &Inbox) -> Result<()> {
        let Some(before) = &self.statistics else { return Ok(()) };
        let now = Statistics::read(&mut self.control)?;
        let Some(now) = now.filter(|now| now.info.continues(&before.info)) else {
            return Err(Error::incomplete(format!("{} failed over or restarted", self.address)));
        };
        let were_called = |names| now.calls(names) != before.calls(names);
        let total = |side: &Statistics| side.info.0.get::<u64>("total_commands_processed");
        // Each check adds two calls of INFO, which reveals a reset on a quiet server too.
        let infos = before.calls(&["info"]);
        if total(&now) < total(before) || infos > 0 && now.calls(&["info"]) < infos + 2 {
            out.gap("the source's statistics were reset");
        }
        if were_called(&["swapdb"]) {
            out.gap("databases were swapped");
        }
        if self.mechanism == Mechanism::Notifications && were_called(&["flushall", "flushdb"]) {
            out.gap(FLUSHED);
        }
        if were_called(STREAM_COMMANDS) {
            out.streams();
        }
        let names = now.info.0.iter().map(|(name, _)| name);
        out.databases(names.filter_map(|name| name.strip_prefix("db")?.parse().ok()));
        self.statistics = Some(now);
        Ok(())
    }
}

impl Listener for NodeListener {
    fn listen(&mut self, timeout: Duration, out: &Inbox) -> Result<()> {
        match self.subscriber.link.waiting_on() {
            Some(socket) if !interrupt::has_input(&socket, timeout) => Ok(()),
            _ => self.receive(out).map(drop),
        }
    }

    fn check(&mut self, out: &Inbox) -> Result<()> {
        // Keys are announced at the end of the server's event loop, so they can follow one answer.
        for _ in 0..2 {
            self.subscriber.send(&Request::query(words!["PING"]))?;
            while !self.receive(out)? {}
        }
        self.compare_statistics(out)
    }
}

impl Statistics {
    fn read(server: &mut Server) -> Result<Option<Self>> {
        let mut section = |words| {
            unless_denied(server.call(&Request::query(words))).map(|it| it.as_ref().map(parse_info))
        };
        let (info, commands) = (section(words!["INFO"])?, section(words!["INFO", "commandstats"])?);
        Ok(info.zip(commands).map(|(info, commands)| Self { info: Info(info), commands }))
    }

    /// Of these commands together, with their subcommands.
    fn calls(&self, names: &[&str]) -> u64 {
        let calls = |line: &str| {
            let command = line.strip_prefix("cmdstat_")?.split('|').next()?;
            names.contains(&command).then(|| self.commands.part(line, "calls"))?
        };
        self.commands.iter().filter_map(|(line, _)| calls(line)).sum()
    }
}

/// Has the server send the connection's invalidations to that same connection.
fn start_tracking(server: &mut Server, prefix: &[u8]) -> Result<()> {
    let id = server.call(&Request::query(words!["CLIENT", "ID"]))?.as_int().unwrap_or_default();
    let mut tracking = words!["CLIENT", "TRACKING", "ON", "REDIRECT", id, "BCAST"];
    if !prefix.is_empty() {
        tracking.extend(words!["PREFIX", prefix]);
    }
    server.call(&Request::query(tracking))?;
    server.call(&Request::query(words!["SUBSCRIBE", TRACKING_CHANNEL])).map(drop)
}

/// Whether keyspace notifications are on for all classes of events.
fn has_notifications(server: &mut Server) -> Result<bool> {
    let request = Request::query(words!["CONFIG", "GET", "notify-keyspace-events"]);
    let setting = unless_denied(server.call(&request))?.unwrap_or_default().into_items();
    let classes = setting.last().and_then(Reply::as_bytes).unwrap_or_default();
    Ok(classes.contains(&b'K') && classes.contains(&b'A'))
}

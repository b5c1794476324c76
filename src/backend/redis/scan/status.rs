//! What a server says about itself before and after a scan.

use std::time::{Duration, Instant};

use crate::backend::redis::denied::{unless_denied, unless_refused};
use crate::backend::redis::info::{self, version};
use crate::backend::redis::node::parse_info;
use crate::backend::redis::replication::Info;
use crate::backend::redis::{Server, activity, cluster};
use crate::model::{Error, Reply, Request, Result};
use crate::words;

pub struct Status {
    /// `None` where INFO is denied.
    pub info: Option<Info>,
    pub is_replica: bool,
    pub round_trip: Duration,
    resharding: Option<Resharding>,
}

/// The traces that a resharding leaves on a cluster node, even if each slot ends where it began.
struct Resharding {
    /// A node's epoch rises when it is given a slot.
    epoch: Option<u64>,
    has_open_slots: bool,
    /// How often it has sent keys to another node, and received them. `None` where INFO is denied.
    migrations: Option<[Option<u64>; 2]>,
}

impl Status {
    /// Fails for a replica that does not have its primary's keys.
    pub fn read(server: &mut Server, is_cluster: bool) -> Result<Self> {
        let [info, commands, nodes] =
            [words!["INFO"], words!["INFO", "commandstats"], words!["CLUSTER", "NODES"]]
                .map(Request::query);
        let name = activity::name_connection();
        server.send(&name).and_then(|()| server.send(&info))?;
        if is_cluster {
            server.send(&commands).and_then(|()| server.send(&nodes))?;
        }
        let sent = Instant::now();
        unless_refused(server.receive(&name))?;
        let info = unless_denied(server.receive(&info))?.as_ref().map(parse_info).map(Info);
        let round_trip = sent.elapsed();
        let mut resharding = None;
        if is_cluster {
            let commands = unless_denied(server.receive(&commands))?;
            resharding = Some(Resharding::new(commands, &server.receive(&nodes)?));
        }
        let is_replica = match &info {
            Some(Info(stats)) => info::is_replica(stats),
            None => says_it_is_a_replica(server)?,
        };
        if is_replica {
            check_replica(server, info.as_ref())?;
        }
        Ok(Self { info, is_replica, round_trip, resharding })
    }

    /// Fails if a scan that ran from this status until `now` may have missed keys.
    pub fn check_against(&self, now: &Self) -> Result<()> {
        if now.is_replica && !self.is_replica {
            return Err(failed_over());
        }
        let infos = self.info.as_ref().zip(now.info.as_ref());
        if infos.is_some_and(|(before, now)| now.has_restarted(before)) {
            return Err(Error::incomplete("it restarted during the scan").try_this("run it again"));
        }
        match self.resharding.as_ref().zip(now.resharding.as_ref()) {
            Some((before, now)) if before.may_have_moved_keys(now) => Err(slots_moved()),
            _ => Ok(()),
        }
    }

    /// Whether this is Redis or Valkey itself, in a version whose scan and statistics have been
    /// checked. Proxies and other servers report a `redis_version` too, but not its executable.
    pub fn is_known_server(&self) -> bool {
        let Some(Info(info)) = &self.info else { return false };
        let executable = info.get::<String>("executable").unwrap_or_default();
        let (name, versions) = match executable.rsplit('/').next() {
            Some("redis-server" | "valkey-server") if version(info, "valkey_version").is_some() => {
                ("valkey_version", (8, 0)..=(9, 1))
            }
            Some("redis-server") => ("redis_version", (6, 2)..=(8, 8)),
            _ => return false,
        };
        version(info, name).is_some_and(|version| versions.contains(&version))
    }

    /// The number of keys in a database, if they are in one hash table whose cursor is known. A
    /// cluster node may have a table for each slot.
    pub fn keys_in_one_table(&self, database: u32) -> Option<u64> {
        let Info(info) = self.info.as_ref().filter(|_| self.is_known_server())?;
        info.part(&format!("db{database}"), "keys")
            .filter(|_| info.get("cluster_enabled") == Some(0))
    }
}

impl Resharding {
    fn new(commands: Option<Reply>, nodes: &Reply) -> Self {
        let nodes = String::from_utf8_lossy(nodes.as_bytes().unwrap_or_default());
        let own = nodes.lines().map(cluster::Line::new).find(|line| line.has_flag("myself"));
        Self {
            epoch: own.as_ref().and_then(cluster::Line::epoch),
            has_open_slots: own.as_ref().is_some_and(cluster::Line::has_open_slots),
            migrations: commands.as_ref().map(parse_info).map(|commands| {
                ["cmdstat_migrate", "cmdstat_restore-asking"]
                    .map(|name| commands.part(name, "calls"))
            }),
        }
    }

    fn may_have_moved_keys(&self, now: &Self) -> bool {
        self.epoch != now.epoch
            || match self.migrations.zip(now.migrations) {
                Some((before, now)) => before != now,
                None => self.has_open_slots || now.has_open_slots,
            }
    }
}

pub fn slots_moved() -> Error {
    Error::incomplete("slots moved during the scan, so it may have missed keys")
        .try_this("run it again when the resharding is over")
}

pub fn failed_over() -> Error {
    Error::incomplete("the primary changed during the scan, so it may have missed keys")
        .try_this("run it again")
}

pub fn says_it_is_a_replica(server: &mut Server) -> Result<bool> {
    let hello = unless_denied(cluster::hello(server))?.unwrap_or_default();
    Ok(hello.field("role").and_then(Reply::as_bytes) == Some(b"replica"))
}

/// A replica that has lost its primary still has the keys, and may be their only copy.
fn check_replica(server: &mut Server, info: Option<&Info>) -> Result<()> {
    let problem = match info {
        Some(info) if let Some(problem) = info.sync_problem() => problem,
        None if server.call(&Request::query(words!["DBSIZE"]))? == Reply::Int(0) => {
            "has no keys, and INFO, which tells whether it has synced, is denied"
        }
        _ => return Ok(()),
    };
    Err(Error::incomplete(format!("it is a replica that {problem}"))
        .try_this("use its primary, or wait until it has synced"))
}

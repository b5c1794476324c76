//! What one Redis server says about itself.

use std::ops::RangeInclusive;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use super::{Server, monitor};
use crate::backend::node::Node;
use crate::backend::{Event, Eviction, Health, RawStats};
use crate::model::{Error, Reply, Request, Result, ServerError};
use crate::words;

const SECTIONS: &str = "all, server, clients, memory, persistence, stats, replication, cpu, commandstats, errorstats, cluster, keyspace";

impl Node for Server {
    fn stats(&mut self, section: Option<&str>) -> Result<RawStats> {
        let request = Request::query(["INFO"].into_iter().chain(section).map(Vec::from).collect());
        let info = self.call(&request).map_err(|error| needs(error, "info"))?;
        // A section with nothing in it still has its heading.
        if let Some(section) =
            section.filter(|_| info.as_bytes().is_none_or(|text| text.trim_ascii().is_empty()))
        {
            return Err(Error::usage(format!("this Redis has no section `{section}`"))
                .try_this(format!("it has {SECTIONS}")));
        }
        Ok(parse_info(&info))
    }

    fn health(&mut self) -> Result<Health> {
        let info = self.stats(None)?;
        let count = |name| info.get::<u64>(name).unwrap_or(0);
        Ok(Health {
            software: match info.get::<String>("valkey_version") {
                Some(version) => format!("Valkey {version}"),
                None => {
                    format!("Redis {}", info.get::<String>("redis_version").unwrap_or_default())
                }
            },
            is_replica: info.get::<String>("role").is_some_and(|role| role == "slave"),
            uptime: Duration::from_secs(count("uptime_in_seconds")),
            operations: count("total_commands_processed"),
            hits: count("keyspace_hits"),
            misses: count("keyspace_misses"),
            items: info.part(&format!("db{}", self.link.target.database), "keys").unwrap_or(0),
            memory: count("used_memory"),
            memory_limit: info.get("maxmemory").filter(|limit| *limit > 0),
            defragment_advice: "Try `memory purge`, or turn on activedefrag.",
            wasted_memory: count("used_memory_rss").saturating_sub(count("used_memory")),
            eviction: eviction(&info),
            evictions: count("evicted_keys"),
            connections: count("connected_clients"),
            connection_limit: info.get("maxclients"),
            refused_connections: count("rejected_connections"),
            bytes_in: count("total_net_input_bytes"),
            bytes_out: count("total_net_output_bytes"),
            ..Health::default()
        })
    }

    /// Unlike INFO, DBSIZE is open to whoever may read.
    fn count_items(&mut self) -> Result<Option<u64>> {
        let count = self.call(&Request::query(words!["DBSIZE"]))?;
        Ok(count.as_int().and_then(|count| count.try_into().ok()))
    }

    fn free_memory(&mut self, _sizes: &RangeInclusive<u64>) -> Result<Option<u64>> {
        let memory = self.stats(Some("memory"))?;
        let limit = ["maxmemory", "total_system_memory"]
            .into_iter()
            .find_map(|name| memory.get::<u64>(name).filter(|limit| *limit > 0));
        Ok(limit.zip(memory.get("used_memory")).map(|(limit, used)| limit.saturating_sub(used)))
    }

    fn holds(&mut self, key: &[u8], is_cluster: bool) -> Result<bool> {
        if is_cluster {
            // A node that is importing the slot only answers for it after ASKING.
            let _ = self.call(&Request::query(words!["ASKING"]));
        }
        match self.call(&Request::Exists(vec![key.into()])) {
            Err(error) if !error.server_error().is_some_and(ServerError::is_redirect) => Err(error),
            count => Ok(count == Ok(Reply::Int(1))),
        }
    }

    fn reconnect(&mut self) {
        self.link.reset();
    }

    fn watch(&mut self) -> Result<()> {
        let request = Request::query(words!["MONITOR"]);
        self.call(&request).map(drop).map_err(|error| needs(error, "monitor"))
    }

    fn read_events(&mut self) -> Result<Vec<Event>> {
        self.link.read(true, monitor::read)
    }

    fn log_socket(&self) -> Option<BorrowedFd<'_>> {
        self.link.waiting_on()
    }
}

pub fn parse_info(info: &Reply) -> RawStats {
    let info = String::from_utf8_lossy(info.as_bytes().unwrap_or_default());
    let pairs =
        info.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(':'));
    RawStats(pairs.map(|(name, value)| (name.into(), value.into())).collect())
}

fn needs(error: Error, command: &str) -> Error {
    let is_denied = error.is(ServerError::CommandDenied);
    error.with_hint(is_denied.then(|| format!("log in as a user who has `+{command}`")))
}

fn eviction(info: &RawStats) -> Eviction {
    let databases = info.0.iter().filter(|(name, _)| name.starts_with("db"));
    let expiring = databases.filter_map(|(name, _)| info.part(name, "expires"));
    match info.get::<String>("maxmemory_policy").unwrap_or_default() {
        policy if policy == "noeviction" => Eviction::Never("maxmemory-policy is noeviction"),
        policy if policy.starts_with("volatile") && expiring.max() == Some(0) => {
            Eviction::NoCandidates
        }
        _ => Eviction::Possible,
    }
}

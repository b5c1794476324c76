//! What the fields of INFO mean.

use std::time::Duration;

use crate::backend::{Eviction, Health, RawStats};
use crate::target::Address;

pub fn health(info: &RawStats, database: u32) -> Health {
    Health {
        software: software(info),
        is_replica: is_replica(info),
        uptime: Duration::from_secs(info.count("uptime_in_seconds")),
        operations: info.count("total_commands_processed"),
        hits: info.count("keyspace_hits"),
        misses: info.count("keyspace_misses"),
        items: info.part(&format!("db{database}"), "keys").unwrap_or(0),
        memory: info.count("used_memory"),
        memory_limit: info.get("maxmemory").filter(|limit| *limit > 0),
        eviction: eviction(info),
        evictions: info.count("evicted_keys"),
        connections: info.count("connected_clients"),
        connection_limit: info.get("maxclients"),
        accepted_connections: info.count("total_connections_received"),
        refused_connections: info.count("rejected_connections"),
        bytes_in: info.count("total_net_input_bytes"),
        bytes_out: info.count("total_net_output_bytes"),
        ..Health::default()
    }
}

/// Relatives report a `redis_version` too, for clients that test it.
fn software(info: &RawStats) -> String {
    let named = |name: &str| {
        Some(format!("{name} {}", info.text(&format!("{}_version", name.to_lowercase()))?))
    };
    let names = ["Dragonfly", "Kvrocks", "Upstash", "Valkey", "Redis"];
    names.into_iter().find_map(named).unwrap_or_else(|| "Redis".into())
}

/// The major and minor number in a field such as `redis_version`.
pub fn version(info: &RawStats, name: &str) -> Option<(u32, u32)> {
    let mut numbers = info.text(name)?.split('.').map(|number| number.parse().ok());
    numbers.next()?.zip(numbers.next()?)
}

pub fn eviction(info: &RawStats) -> Eviction {
    let expiring = families(info, "db").filter_map(|(_, parts)| parts.get::<u64>("expires"));
    match info.text("maxmemory_policy").unwrap_or_default() {
        "noeviction" => Eviction::Never("maxmemory-policy is noeviction"),
        policy if policy.starts_with("volatile") && expiring.max() == Some(0) => {
            Eviction::NoCandidates
        }
        _ => Eviction::Possible,
    }
}

/// Whether the database has keys, and none with a TTL. Only some servers keep these counts current.
pub fn has_no_ttls(info: &RawStats, database: u32) -> bool {
    info.part(&format!("db{database}"), "expires") == Some(0)
}

pub fn is_replica(info: &RawStats) -> bool {
    info.text("role") == Some("slave")
}

/// The server that a replica follows.
pub fn primary(info: &RawStats) -> Option<Address> {
    Some(Address::Tcp { host: info.get("master_host")?, port: info.get("master_port")? })
}

/// Each replica with what this server knows of it: `state`, `offset` and `lag`.
pub fn replicas(info: &RawStats) -> impl Iterator<Item = (Address, RawStats)> {
    families(info, "slave").filter_map(|(_, parts)| {
        Some((Address::Tcp { host: parts.get("ip")?, port: parts.get("port")? }, parts))
    })
}

/// The lines such as `cmdstat_get:calls=5,usec=9`: the name after `prefix`, and the parts.
pub fn families<'a>(
    info: &'a RawStats,
    prefix: &'a str,
) -> impl Iterator<Item = (&'a str, RawStats)> {
    info.iter().filter_map(move |(name, value)| {
        let parts = value.split(',').filter_map(|part| part.split_once('='));
        Some((name.strip_prefix(prefix)?, parts.collect()))
    })
}

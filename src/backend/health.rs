//! A server's health, in the same words for Redis and memcached.

use std::time::Duration;

/// The counters run from the server's start.
#[derive(Clone, Debug, Default)]
pub struct Health {
    /// Its name and version.
    pub software: String,
    pub is_replica: bool,
    pub uptime: Duration,
    /// How long the server took to give these statistics.
    pub latency: Duration,
    pub operations: u64,
    pub hits: u64,
    pub misses: u64,
    /// In the target's database.
    pub items: u64,
    pub memory: u64,
    pub memory_limit: Option<u64>,
    pub eviction: Eviction,
    pub evictions: u64,
    pub connections: u64,
    pub connection_limit: Option<u64>,
    pub accepted_connections: u64,
    pub refused_connections: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
}

impl Health {
    /// Several servers as one, which is as old as its youngest and as slow as its slowest.
    pub fn combined<'a>(nodes: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let sum = |figure: fn(&Self) -> u64| nodes.clone().map(figure).fold(0, u64::saturating_add);
        let limit = |figure: fn(&Self) -> Option<u64>| {
            nodes.clone().try_fold(0, |total: u64, node| Some(total.saturating_add(figure(node)?)))
        };
        let mut software: Vec<_> = nodes.clone().map(|node| node.software.as_str()).collect();
        software.sort_unstable();
        software.dedup();
        Self {
            software: software.join(", "),
            uptime: nodes.clone().map(|node| node.uptime).min().unwrap_or_default(),
            latency: nodes.clone().map(|node| node.latency).max().unwrap_or_default(),
            operations: sum(|node| node.operations),
            hits: sum(|node| node.hits),
            misses: sum(|node| node.misses),
            items: sum(|node| node.items),
            memory: sum(|node| node.memory),
            memory_limit: limit(|node| node.memory_limit),
            evictions: sum(|node| node.evictions),
            connections: sum(|node| node.connections),
            connection_limit: limit(|node| node.connection_limit),
            bytes_in: sum(|node| node.bytes_in),
            bytes_out: sum(|node| node.bytes_out),
            ..Self::default()
        }
    }
}

/// What a full server does to make room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Eviction {
    #[default]
    Possible,
    /// With the setting that says so.
    Never(&'static str),
    /// Only keys with an expiry may go, and there are none.
    NoCandidates,
}

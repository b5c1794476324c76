//! What memcached's statistics mean.

use std::time::Duration;

use crate::backend::metric::Definition;
use crate::backend::{
    Agreement, ClientInfo, ClientState, Health, Metric, RawStats, Setting, Settings,
};

/// memcached keeps no total of its commands.
const OPERATIONS: &[&str] = &[
    "cmd_get",
    "cmd_set",
    "cmd_touch",
    "cmd_flush",
    "delete_hits",
    "delete_misses",
    "incr_hits",
    "incr_misses",
    "decr_hits",
    "decr_misses",
];

const REQUIRED_SETTINGS: &[&str] = &["cas_enabled", "evictions", "item_size_max"];
const PER_NODE_SETTINGS: &[&str] = &[
    "domain_socket",
    "ext_path",
    "inter",
    "memory_file",
    "oldest",
    "ssl_chain_cert",
    "ssl_key",
    "tcpport",
    "udpport",
];

#[rustfmt::skip]
const METRICS: &[Definition] = &[
    ("rusage_user", "cpu_user_seconds_total", "CPU time in user mode."),
    ("rusage_system", "cpu_system_seconds_total", "CPU time in the kernel."),
    ("reclaimed", "reclaimed_items_total", "Expired items whose memory was reused."),
    ("evicted_unfetched", "evicted_unfetched_items_total", "Items evicted before any read."),
    ("store_no_memory", "stores_without_memory_total", "Stores refused for lack of memory."),
    ("store_too_large", "stores_too_large_total", "Stores refused for their size."),
];

#[rustfmt::skip]
const SLAB_METRICS: &[Definition] = &[
    ("chunk_size", "slab_chunk_size_bytes", "The largest item of each slab class."),
    ("total_pages", "slab_pages", "Pages of each slab class."),
    ("number", "slab_items", "Items in each slab class."),
    ("age", "slab_oldest_item_age_seconds", "Idle time of the least recently used item."),
    ("evicted", "slab_evictions_total", "Evictions from each slab class."),
];

pub fn health(stats: &RawStats) -> Health {
    let sum =
        |names: &[&str]| names.iter().map(|name| stats.count(name)).fold(0, u64::saturating_add);
    Health {
        software: format!("memcached {}", stats.text("version").unwrap_or_default()),
        uptime: Duration::from_secs(stats.count("uptime")),
        operations: sum(OPERATIONS),
        hits: stats.count("get_hits"),
        misses: stats.count("get_misses"),
        items: stats.count("curr_items"),
        memory: stats.count("bytes"),
        memory_limit: stats.get("limit_maxbytes"),
        evictions: stats.count("evictions"),
        connections: stats.count("curr_connections"),
        connection_limit: stats.get("max_connections"),
        accepted_connections: stats.count("total_connections"),
        refused_connections: sum(&["rejected_connections", "listen_disabled_num"]),
        bytes_in: stats.count("bytes_read"),
        bytes_out: stats.count("bytes_written"),
        ..Health::default()
    }
}

pub fn settings(stats: RawStats) -> Settings {
    let agreement = |name: &str| match name {
        _ if REQUIRED_SETTINGS.contains(&name) => Agreement::Required,
        _ if PER_NODE_SETTINGS.contains(&name) => Agreement::None,
        _ => Agreement::Usual,
    };
    stats
        .0
        .into_iter()
        .map(|(name, value)| (name.clone(), Setting::new(value, agreement(&name))))
        .collect()
}

/// From `stats conns`, which also lists the sockets that the server listens on.
pub fn clients(connections: &RawStats) -> Vec<ClientInfo> {
    let client = |(descriptor, stats): (u32, RawStats)| {
        let address = stats.text("addr").filter(|address| !address.starts_with("udp"))?;
        let state = stats.text("state").filter(|state| *state != "conn_listening")?;
        Some(ClientInfo {
            id: descriptor.into(),
            address: address.split_once(':').map_or(address, |(_protocol, address)| address).into(),
            log_name: format!("fd {descriptor}"),
            state: if state == "conn_watch" { ClientState::Monitor } else { ClientState::Normal },
            idle: stats.get("secs_since_last_cmd").map(Duration::from_secs),
            ..ClientInfo::default()
        })
    };
    connections.numbered().into_iter().filter_map(client).collect()
}

/// From `stats`, `stats slabs` and `stats items` together.
pub fn metrics(stats: &RawStats) -> Vec<Metric> {
    let classes = stats.numbered().into_iter().flat_map(|(class, stats)| {
        Metric::read_all(SLAB_METRICS, &stats)
            .into_iter()
            .map(move |metric| metric.labelled("class", class))
    });
    Metric::read_all(METRICS, stats).into_iter().chain(classes).collect()
}

//! What memcached's statistics mean.

use std::collections::BTreeMap;
use std::time::Duration;

use itertools::Itertools;

use crate::backend::metric::Definition;
use crate::backend::{
    Agreement, ClientInfo, ClientState, Health, Metric, RawStats, Settings, StatsTable,
};

use crate::model::{Column, Priority, Reply, Table, Unit};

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

/// The statistics of a slab class that matter most, each with a short title and its unit.
const MAIN_SLAB_STATS: &[(&str, &str, Unit)] = &[
    ("chunk_size", "chunk", Unit::Bytes),
    ("total_pages", "pages", Unit::Count),
    ("used_chunks", "used", Unit::Count),
    ("free_chunks", "free", Unit::Count),
    ("get_hits", "hits", Unit::Count),
    ("number", "items", Unit::Count),
    ("age", "oldest", Unit::Seconds),
    ("mem_requested", "memory", Unit::Bytes),
    ("evicted", "evicted", Unit::Count),
    ("outofmemory", "refused", Unit::Count),
];

/// The statistics with names like `3:chunk_size` or `items:3:age`, by their number.
pub fn numbered(stats: &RawStats) -> BTreeMap<u32, RawStats> {
    let mut groups = BTreeMap::<u32, RawStats>::new();
    for (name, value) in stats.iter() {
        if let Some((number, name)) = name.trim_start_matches("items:").split_once(':')
            && let Ok(number) = number.parse()
        {
            groups.entry(number).or_default().push(name, value);
        }
    }
    groups
}

/// One row for each slab class or connection.
pub fn table(section: &str, stats: &RawStats) -> Option<StatsTable> {
    let (first, main) = match section.to_ascii_lowercase().as_str() {
        "slabs" | "items" => ("class", MAIN_SLAB_STATS),
        "conns" => ("fd", &[][..]),
        _ => return None,
    };
    let field = |name: &str| match main.iter().find(|main| main.0 == name) {
        Some((name, title, unit)) => (Column::new(*name).titled(title), Some(*unit)),
        None => (Column::new(name.to_owned()).with_priority(Priority::Low), None),
    };
    let groups = numbered(stats);
    let names = groups.values().flat_map(RawStats::iter).map(|(name, _)| name);
    let fields: Vec<_> = names.unique().map(field).collect();
    let cells = groups.iter().flat_map(|(number, stats)| {
        let values = fields.iter().map(|(column, unit)| match unit {
            Some(unit) => stats.get(&column.name).map(|amount| Reply::quantity(amount, *unit)),
            None => stats.text(&column.name).map(RawStats::cell),
        });
        [Reply::Int((*number).into())].into_iter().chain(values.map(Option::unwrap_or_default))
    });
    let columns = [first.into()].into_iter().chain(fields.iter().map(|field| field.0.clone()));
    let table = Table { columns: columns.collect(), cells: cells.collect() };
    Some(StatsTable { table, sort_by: None, is_numbered: true })
}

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
    Settings::new(stats, |name| match name {
        _ if REQUIRED_SETTINGS.contains(&name) => Agreement::Required,
        _ if PER_NODE_SETTINGS.contains(&name) => Agreement::None,
        _ => Agreement::Usual,
    })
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
    numbered(connections).into_iter().filter_map(client).collect()
}

/// From `stats`, `stats slabs` and `stats items` together.
pub fn metrics(stats: &RawStats) -> Vec<Metric> {
    let classes = numbered(stats).into_iter().flat_map(|(class, stats)| {
        let metrics = Metric::read_all(SLAB_METRICS, &stats).into_iter();
        metrics.map(move |metric| metric.labelled("class", class))
    });
    Metric::read_all(METRICS, stats).into_iter().chain(classes).collect()
}

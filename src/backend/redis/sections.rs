//! The sections of INFO that are tables, and the statistics that are metrics.

use super::info::{self, families};
use crate::backend::metric::Definition;
use crate::backend::{Metric, RawStats, StatsTable};
use crate::model::{Column, Priority, Reply, Table, Unit};

/// The name of a part of a line, its column's title, and its unit.
type Field = (&'static str, &'static str, Option<Unit>);

const COMMAND_FIELDS: &[Field] = &[
    ("calls", "calls", Some(Unit::Count)),
    ("usec", "time", Some(Unit::Micros)),
    ("usec_per_call", "µs/call", None),
    ("rejected_calls", "rejected", Some(Unit::Count)),
    ("failed_calls", "failed", Some(Unit::Count)),
];
const ERROR_FIELDS: &[Field] = &[("count", "count", Some(Unit::Count))];

pub fn table(section: &str, info: &RawStats) -> Option<StatsTable> {
    let (table, sort_by) = match section.to_ascii_lowercase().as_str() {
        "commandstats" => (rows(info, "cmdstat_", "command", COMMAND_FIELDS), Some(2)),
        "errorstats" => (rows(info, "errorstat_", "error", ERROR_FIELDS), Some(1)),
        "latencystats" => {
            let table = percentiles(info);
            let highest = table.columns.len() - 1;
            (table, Some(highest))
        }
        "replication" => (replication(info), None),
        _ => return None,
    };
    Some(StatsTable { table, sort_by, is_numbered: false })
}

fn cell(parts: &RawStats, name: &str, unit: Option<Unit>) -> Reply {
    let cell = match unit {
        Some(unit) => parts.get(name).map(|amount| Reply::quantity(amount, unit)),
        None => parts.get(name).map(Reply::Float),
    };
    cell.unwrap_or_default()
}

fn rows(info: &RawStats, prefix: &str, first: &'static str, fields: &[Field]) -> Table {
    let columns = fields.iter().map(|(name, title, _)| Column::new(*name).titled(title));
    let cells = families(info, prefix).flat_map(|(name, parts)| {
        let values = fields.iter().map(move |(part, _, unit)| cell(&parts, part, *unit));
        [Reply::text(name.replace('|', " "))].into_iter().chain(values)
    });
    Table { columns: [first.into()].into_iter().chain(columns).collect(), cells: cells.collect() }
}

/// The server's configuration chooses the percentiles.
fn percentiles(info: &RawStats) -> Table {
    let lines: Vec<_> = families(info, "latency_percentiles_usec_").collect();
    let names: Vec<_> =
        lines.iter().take(1).flat_map(|(_, parts)| parts.iter()).map(|(name, _)| name).collect();
    let cells = lines.iter().flat_map(|(command, parts)| {
        let values = names.iter().map(|name| cell(parts, name, None));
        [Reply::text(command.replace('|', " "))].into_iter().chain(values)
    });
    let columns = names.iter().map(|name| Column::new(format!("{name}_usec")));
    let columns = ["command".into()].into_iter().chain(columns).collect();
    Table { columns, cells: cells.collect() }
}

/// A row for the server itself, and one for each of its replicas.
fn replication(info: &RawStats) -> Table {
    let text = |value: Option<&str>| value.map_or(Reply::Nil, Reply::text);
    let offset = info.count("master_repl_offset");
    let primary = info::primary(info).map(|primary| primary.to_string());
    let mut cells = vec![
        Reply::text(if info::is_replica(info) { "replica" } else { "primary" }),
        text(primary.as_deref()),
        text(info.text("master_link_status")),
        Reply::quantity(offset, Unit::Count),
        Reply::Nil,
        Reply::Nil,
        text(info.text("master_replid")),
    ];
    let mut replicas: Vec<_> = info::replicas(info).collect();
    replicas.sort_by_key(|(_, parts)| parts.count("offset"));
    for (address, parts) in replicas {
        cells.extend([
            Reply::text("its replica"),
            Reply::text(address.to_string()),
            text(parts.text("state")),
            cell(&parts, "offset", Some(Unit::Count)),
            Reply::quantity(offset.saturating_sub(parts.count("offset")), Unit::Bytes),
            cell(&parts, "lag", Some(Unit::Seconds)),
            Reply::Nil,
        ]);
    }
    let columns = [
        "role".into(),
        "peer".into(),
        "state".into(),
        Column::new("offset").with_priority(Priority::Low),
        Column::new("lag_bytes").titled("behind"),
        Column::new("lag_seconds").titled("lag"),
        Column::new("replication_id").with_priority(Priority::Low),
    ];
    Table::new(&columns, cells)
}

#[rustfmt::skip]
const METRICS: &[Definition] = &[
    ("used_memory_rss", "memory_resident_bytes", "Memory that the process holds in RAM."),
    ("used_cpu_user", "cpu_user_seconds_total", "CPU time in user mode."),
    ("used_cpu_sys", "cpu_system_seconds_total", "CPU time in the kernel."),
    ("expired_keys", "expired_keys_total", "Keys removed at the end of their TTL."),
    ("blocked_clients", "blocked_clients", "Clients that wait in a blocking command."),
    ("connected_slaves", "connected_replicas", "Replicas that follow this node."),
    ("master_repl_offset", "replication_offset_bytes", "Position in the replication stream."),
    ("rdb_changes_since_last_save", "unsaved_changes", "Changes since the last snapshot."),
    ("rdb_last_save_time", "last_save_timestamp_seconds", "Time of the last successful snapshot."),
];

/// From the default sections and `commandstats`.
pub fn metrics(info: &RawStats, commands: &RawStats) -> Vec<Metric> {
    let mut metrics = Metric::read_all(METRICS, info);
    for (command, parts) in families(commands, "cmdstat_") {
        let (calls, seconds) = (parts.count("calls") as f64, parts.count("usec") as f64 / 1e6);
        let each = [
            Metric::new("command_calls_total", "Calls of each command.", calls),
            Metric::new("command_duration_seconds_total", "Time spent in each command.", seconds),
        ];
        metrics.extend(each.map(|metric| metric.labelled("command", command)));
    }
    metrics.extend(families(info, "errorstat_").map(|(error, parts)| {
        Metric::new("errors_total", "Error replies by their code.", parts.count("count") as f64)
            .labelled("error", error)
    }));
    metrics
}

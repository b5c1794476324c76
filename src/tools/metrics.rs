//! `metrics`: every node's statistics in Prometheus's text format.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::each_node::Partial;
use super::{Context, Job};
use crate::backend::checkup::{Checkup, NodeStatus, Scope, Severity};
use crate::backend::{Client, Health, Metric, Role};
use crate::model::{Exit, Reply, Result};
use crate::render::OutputFile;
use crate::syntax::{escape, is_unsafe};

const NAMESPACE: &str = "cachectl";

/// Print every node's statistics in Prometheus's text format
///
/// A node that is down has `cachectl_up` 0, and the exit code is then 4.
#[derive(clap::Args)]
pub struct Metrics {
    /// Replace this file in one step, as a textfile collector needs
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

impl Job for Metrics {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let metrics = match collect(context.backend) {
            // A file from an earlier run must not go on saying that all is well.
            Err(error) if error.exit() == Exit::Incomplete => {
                let node = context.backend.target().servers.to_string();
                Partial { value: vec![up(false).labelled("node", node)], failures: vec![error] }
            }
            metrics => metrics?,
        };
        metrics.print_with(context.out, |out, metrics| match &self.out {
            Some(path) => OutputFile::create(path, true)?
                .readable_by_all()?
                .save(exposition(&metrics).as_bytes()),
            None => out.print_in_own_format(&exposition(&metrics), rows(&metrics)),
        })
    }
}

fn collect(client: &Client) -> Result<Partial<Vec<Metric>>> {
    let checkup = client.checkup(Scope::Metrics)?;
    let labelled = checkup.nodes.iter().flat_map(|node| {
        let metrics = of_node(node, &checkup).into_iter().chain(node.metrics.iter().cloned());
        metrics.map(|metric| metric.labelled("node", &node.member.address))
    });
    let failures = checkup.nodes.iter().filter_map(NodeStatus::error).cloned().collect();
    Ok(Partial { value: labelled.collect(), failures })
}

fn up(is_up: bool) -> Metric {
    Metric::new("up", "Whether the node answers.", is_up.into())
}

fn of_node(node: &NodeStatus, checkup: &Checkup) -> Vec<Metric> {
    let mut metrics = vec![up(node.latency().is_some())];
    metrics.extend([Severity::Warning, Severity::Critical].map(|severity| {
        let found = checkup
            .findings_of(&node.member.address)
            .filter(|finding| finding.severity == severity);
        Metric::new("findings", "Findings of `doctor` that concern the node.", found.count() as f64)
            .labelled("severity", severity.into_str())
    }));
    let mut add = |name, help, value: Option<f64>| {
        metrics.extend(value.map(|value| Metric::new(name, help, value)))
    };
    let latency = node.latency().map(|time| time.as_secs_f64());
    add("latency_seconds", "The time of a round trip.", latency);
    let lag = node.replication.as_ref().and_then(|link| Some(link.lag_bytes? as f64));
    add("replication_lag_bytes", "Writes of its primary that a replica has not applied.", lag);
    let slots = node.member.has_slots().then(|| node.member.slot_count() as f64);
    add("cluster_slots", "Slots that the node serves.", slots);
    if let Some(health) = node.health() {
        let role = if health.is_replica { Role::Replica } else { Role::Primary };
        let about = Metric::new("server_info", "The server's software and role.", 1.0);
        metrics
            .push(about.labelled("software", &health.software).labelled("role", role.into_str()));
        metrics.extend(of_health(health));
    }
    metrics
}

#[rustfmt::skip]
fn of_health(health: &Health) -> impl Iterator<Item = Metric> {
    let values = [
        ("uptime_seconds", "Time since the server started.", Some(health.uptime.as_secs())),
        ("commands_total", "Commands that the server has run.", Some(health.operations)),
        ("hits_total", "Reads that found their key.", Some(health.hits)),
        ("misses_total", "Reads that did not find their key.", Some(health.misses)),
        ("items", "Keys in the target's database.", Some(health.items)),
        ("memory_used_bytes", "Memory in use.", Some(health.memory)),
        ("memory_limit_bytes", "The memory limit.", health.memory_limit),
        ("evictions_total", "Keys evicted to make room.", Some(health.evictions)),
        ("connections", "Open connections.", Some(health.connections)),
        ("connections_limit", "The most connections allowed.", health.connection_limit),
        ("connections_accepted_total", "Connections accepted.", Some(health.accepted_connections)),
        ("connections_refused_total", "Connections refused at the limit.", Some(health.refused_connections)),
        ("network_received_bytes_total", "Bytes received.", Some(health.bytes_in)),
        ("network_sent_bytes_total", "Bytes sent.", Some(health.bytes_out)),
    ];
    values.into_iter().filter_map(|(name, help, value)| Some(Metric::new(name, help, value? as f64)))
}

/// The format wants all samples of one name together.
fn exposition(metrics: &[Metric]) -> String {
    let mut families = BTreeMap::new();
    for Metric { name, help, labels, value } in metrics {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        let heading =
            || format!("# HELP {NAMESPACE}_{name} {help}\n# TYPE {NAMESPACE}_{name} {kind}\n");
        let label = |(label, value): &(_, String)| format!("{label}=\"{}\"", label_value(value));
        let labels: Vec<_> = labels.iter().rev().map(label).collect();
        *families.entry(name).or_insert_with(heading) +=
            &format!("{NAMESPACE}_{name}{{{}}} {value}\n", labels.join(","));
    }
    families.into_values().collect()
}

fn label_value(text: &str) -> String {
    escape(text.as_bytes(), is_unsafe).replace('\\', "\\\\").replace('"', "\\\"")
}

fn rows(metrics: &[Metric]) -> Reply {
    let row = |metric: &Metric| {
        let labels = metric.labels.iter().map(|(label, value)| (*label, Reply::text(&**value)));
        let name = Reply::text(format!("{NAMESPACE}_{}", metric.name));
        [name, Reply::record(labels), Reply::Float(metric.value)]
    };
    Reply::rows(&["name", "labels", "value"], metrics.iter().flat_map(row).collect())
}

//! `slow`: the slow logs of all nodes, grouped by command and key pattern.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use super::cells::{count, micros};
use super::each_node::{self, Answers, WITH_REPLICAS};
use super::prefixes::pattern_of;
use super::{Context, Job};
use crate::backend::{DataNode, Observed};
use crate::commands;
use crate::model::{Bytes, Column, Exit, Layout, Priority, Reply, Result, Unit};
use crate::render::{Report, Section};
use crate::syntax::parse_duration;

/// Sum up the slow logs of all nodes by command and key pattern
///
/// The groups that took the most time come first. A command is logged if it takes longer than the
/// server's slowlog-log-slower-than. memcached keeps no such log. The client `cachectl` is this
/// program's own scans and checks.
#[derive(clap::Args)]
pub struct Slow {
    /// Only the commands of the last so long
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    since: Option<Duration>,
    /// Only the first N groups
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(Default)]
struct Group {
    count: u64,
    total: Duration,
    worst: Duration,
    last: Duration,
    clients: BTreeSet<String>,
    nodes: BTreeSet<String>,
}

impl Job for Slow {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let logs = each_node::ask(context.backend, WITH_REPLICAS, DataNode::slow_log)?;
        logs.map(|logs| self.summarize(logs)).print(context.out)
    }
}

impl Slow {
    fn summarize(&self, logs: Answers<Vec<(Observed, Duration)>>) -> Report {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        // The log's times are whole seconds.
        let oldest = self.since.map_or(0, |since| now.saturating_sub(since).as_secs());
        let mut groups = BTreeMap::<_, Group>::new();
        for (node, mut log) in logs {
            log.retain(|(entry, _)| entry.operation.time.as_secs() >= oldest);
            for (entry, took) in log {
                let group = groups.entry(describe(&entry)).or_default();
                group.count += 1;
                group.total += took;
                group.worst = group.worst.max(took);
                group.last = group.last.max(entry.operation.time);
                group.clients.extend(entry.operation.client);
                group.nodes.insert(node.to_string());
            }
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(_, group)| Reverse(group.total));
        groups.truncate(self.limit.unwrap_or(usize::MAX));
        let is_empty = groups.is_empty();
        let joined = |names: BTreeSet<String>| Reply::text(Vec::from_iter(names).join(" "));
        let rows = groups.into_iter().map(|((command, pattern), group)| {
            [
                Reply::Text(command),
                pattern.map_or(Reply::Nil, Reply::Text),
                count(group.count),
                micros(group.total),
                micros(group.worst),
                joined(group.clients),
                joined(group.nodes),
                Reply::quantity(group.last.as_secs(), Unit::UnixSeconds),
                Reply::quantity(now.saturating_sub(group.last).as_secs(), Unit::Seconds),
            ]
        });
        let columns = [
            Column::new("command"),
            Column::new("pattern"),
            Column::new("count"),
            Column::new("total_us").titled("total"),
            Column::new("worst_us").titled("worst"),
            Column::new("clients"),
            Column::new("nodes").with_priority(Priority::Low),
            Column::new("last_time").only_in(Layout::DATA),
            Column::new("ago").with_priority(Priority::Low).only_in(&[Layout::Page]),
        ];
        let report = Report::list(Section::new("slow", &columns, rows));
        if is_empty { report.text("No slow commands are logged.") } else { report }
    }
}

/// The command's name, with any subcommand, and the pattern of its first key or its own glob.
fn describe(entry: &Observed) -> (Bytes, Option<Bytes>) {
    let words = &entry.operation.words;
    let first = words.first().map(|word| word.to_ascii_lowercase()).unwrap_or_default();
    let known = commands::find(&first, words.get(1).map(Vec::as_slice));
    let name = known
        .filter(|command| command.subcommand().is_some())
        .map_or(first, |command| command.name.into());
    let glob = match &name[..] {
        b"keys" => words.get(1),
        b"scan" => words.iter().skip_while(|word| !word.eq_ignore_ascii_case(b"match")).nth(1),
        _ => None,
    };
    (name, entry.keys().next().or(glob).map(|key| pattern_of(key)))
}

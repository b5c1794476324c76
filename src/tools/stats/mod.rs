//! `stats`: a summary, or a section of the server's own statistics.

mod section;

use crate::backend::checkup::{Checkup, NodeStatus, Scope, Severity};
use crate::backend::{Client, Health};
use crate::model::{Exit, Layout, Reply, Result, Unit};
use crate::render::report::Figures;
use crate::render::{Printer, Report, friendly};
use crate::syntax::format_count;
use crate::tools::cells::{self, count, share, size, usage};
use crate::tools::each_node::{self, Partial};
use crate::tools::{Context, Job, findings};

/// Sum up the server's health, or show a section of its own statistics
///
/// The summary adds up all primaries of a cluster or pool, and covers whole servers even under
/// --prefix. Its findings follow the rules of `doctor`. The exit code is 4 if a primary is down.
#[derive(clap::Args)]
pub struct Stats {
    /// all, or one of the server's own: memory, commandstats... on Redis; slabs, items, settings... on memcached
    section: Option<String>,
}

impl Job for Stats {
    fn run(self, context: &mut Context) -> Result<Exit> {
        match &self.section {
            None => summary(context.backend)?.print(context.out),
            Some(name) => {
                section::read(context.backend, name)?.print_with(context.out, Printer::print)
            }
        }
    }
}

fn summary(client: &Client) -> Result<Partial<Report>> {
    let checkup = client.checkup(Scope::Now)?;
    let results = checkup
        .primaries()
        .map(|node| (node.member.address.clone(), node.error().cloned().map_or(Ok(()), Err)));
    Ok(each_node::gather(results)?.map(|answers| {
        Report::default()
            .figures(overview(&total(&checkup), answers.len(), checkup.primaries().count()))
            .only_in(&[Layout::Page])
            .figures(figures(&checkup))
            .only_in(Layout::DATA)
            .section(findings::section(&checkup, Severity::Info))
            .section(findings::unchecked(&checkup))
            .only_in(&[Layout::Page, Layout::Document])
    }))
}

fn total(checkup: &Checkup) -> Health {
    Health::combined(checkup.primaries().filter_map(NodeStatus::health))
}

pub fn figures(checkup: &Checkup) -> Figures {
    let total = total(checkup);
    vec![
        ("server", Reply::text(&*total.software)),
        ("nodes", count(checkup.primaries().count() as u64)),
        ("nodes_down", count(checkup.primaries().filter(|node| node.is_down()).count() as u64)),
        ("hits", count(total.hits)),
        ("misses", count(total.misses)),
        ("hit_ratio", share(total.hits, total.hits.saturating_add(total.misses))),
        ("items", count(total.items)),
        ("memory_bytes", size(total.memory)),
        ("memory_limit_bytes", total.memory_limit.map_or(Reply::Nil, size)),
        ("evictions", count(total.evictions)),
        ("connections", count(total.connections)),
        ("connection_limit", total.connection_limit.map_or(Reply::Nil, count)),
        ("uptime_seconds", cells::seconds(total.uptime)),
        ("status", Reply::text(findings::status(checkup))),
    ]
}

fn overview(total: &Health, answered: usize, nodes: usize) -> Figures {
    let Health { hits, misses, memory, memory_limit, .. } = *total;
    let hit_ratio = match share(hits, hits.saturating_add(misses)) {
        Reply::Nil => "no reads yet".into(),
        ratio => {
            let [hits, misses] = [hits, misses].map(format_count);
            format!("{} (hits {hits}, misses {misses})", friendly(&ratio))
        }
    };

    let fields = [
        Some(("server", Reply::text(&*total.software))),
        (nodes > 1).then(|| ("nodes", Reply::text(format!("{answered} of {nodes} up")))),
        Some(("hit ratio", Reply::text(hit_ratio))),
        Some(("memory", usage(memory, memory_limit, Unit::Bytes))),
        Some(("items", count(total.items))),
        Some(("evictions", count(total.evictions))),
        Some(("connections", usage(total.connections, total.connection_limit, Unit::Count))),
        Some(("uptime", cells::seconds(total.uptime))),
    ];
    fields.into_iter().flatten().collect()
}

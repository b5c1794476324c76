//! `stats`: a summary, or a section of the server's own statistics.

mod findings;
mod section;

use crate::backend::{Client, Health, Node, on_each};
use crate::model::{Error, Exit, Layout, Reply, Result, Unit};
use crate::net::interrupt;
use crate::render::report::{Figures, Shape};
use crate::render::{Report, Section, friendly, message};
use crate::target::Address;
use crate::tools::cells::{self, count, share, size, usage};
use crate::tools::{Context, Job};
use findings::{Finding, findings};
use section::ServerSection;

/// Sum up the server's health, or show a section of its own figures
///
/// The summary adds up all primaries of a cluster or pool, and covers whole servers even under
/// --prefix. The exit code is 4 if a node is down.
#[derive(clap::Args)]
pub struct Stats {
    /// all, or one of the server's own: memory, clients... on Redis; slabs, items, settings... on memcached
    section: Option<String>,
}

impl Job for Stats {
    fn run(self, context: &mut Context) -> Result<Exit> {
        // On a connection that is closed again at once, as the server may have only one to spare.
        let nodes = context.backend.reopen().primaries()?;
        let client = &*context.backend;
        let failures = match &self.section {
            None => {
                let (answers, failures) = ask_all(client, &nodes, |mut node| {
                    let mut health = node.health()?;
                    node.add_details(&mut health).map(|()| health)
                })?;
                context.out.report(summary(&answers, nodes.len()))?;
                failures
            }
            Some(name) => {
                let (answers, failures) =
                    ask_all(client, &nodes, |mut node| node.stats(Some(name)))?;
                let section = ServerSection { names_nodes: nodes.len() > 1, answers };
                let numbering = nodes.first().and_then(|node| client.node(node).numbering(name));
                context.out.print(
                    numbering.map_or_else(
                        || section.by_name(),
                        |numbering| section.by_number(numbering),
                    ),
                )?;
                failures
            }
        };
        context.out.flush()?;
        failures.iter().for_each(|error| message::error(error, None));
        Ok(if failures.is_empty() { Exit::Done } else { Exit::Incomplete })
    }
}

type Answers<'a, T> = Vec<(&'a Address, T)>;

/// The answers, and the failures of the other nodes. It fails if no node answers.
fn ask_all<'a, T: Send>(
    client: &Client,
    nodes: &'a [Address],
    ask: impl Fn(Box<dyn Node>) -> Result<T> + Sync,
) -> Result<(Answers<'a, T>, Vec<Error>)> {
    let (mut answers, mut failures) = (Vec::new(), Vec::new());
    for (node, result) in nodes.iter().zip(on_each(nodes.iter().map(|node| client.node(node)), ask))
    {
        match result {
            Ok(answer) => answers.push((node, answer)),
            Err(error) => failures.push((node, error)),
        }
    }
    interrupt::check()?;
    if answers.is_empty() && !failures.is_empty() {
        return Err(failures.swap_remove(0).1);
    }
    let left_out = |(node, error): (_, Error)| {
        error.reworded(|why| format!("the figures leave out {node}: {why}"))
    };
    Ok((answers, failures.into_iter().map(left_out).collect()))
}

fn summary(answers: &Answers<Health>, nodes: usize) -> Report {
    let total = Health::combined(answers.iter().map(|(_, health)| health));
    let found = answers.iter().flat_map(|(node, health)| {
        findings(health).into_iter().map(move |Finding { kind, message }| {
            [
                Reply::text(kind),
                Reply::text(if nodes > 1 { format!("{node}: {message}") } else { message }),
            ]
        })
    });
    let figures = [
        ("server", Reply::text(&*total.software)),
        ("nodes", count(nodes as u64)),
        ("nodes_down", count((nodes - answers.len()) as u64)),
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
    ];
    let findings = Section::new("findings", &["kind", "message"], found);
    Report::default()
        .figures(overview(&total, answers.len(), nodes))
        .only_in(&[Layout::Page])
        .figures(figures)
        .only_in(Layout::DATA)
        .section(findings.each_called("finding").shaped(Shape::Findings))
}

fn overview(total: &Health, answered: usize, nodes: usize) -> Figures {
    let Health { hits, misses, memory, memory_limit, .. } = *total;
    let hit_ratio = match share(hits, hits.saturating_add(misses)) {
        Reply::Nil => "no reads yet".into(),
        ratio => format!(
            "{} (hits {}, misses {})",
            friendly(&ratio),
            friendly(&count(hits)),
            friendly(&count(misses))
        ),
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

//! `stats`: one summary for both backends, or a section of the server's own figures.

use std::borrow::Cow;

use colored::Colorize;

use super::cells::{self, count, share, size};
use super::drawing::wrapped;
use super::findings::{Finding, findings};
use crate::backend::{self, Figures, Probe, Vitals, on_each};
use crate::model::{Error, Exit, Format, Kind, Reply, Result, Table};
use crate::net::interrupt;
use crate::render::{Printer, friendly, message};
use crate::syntax::printable;
use crate::target::{Address, Target};
use crate::tools::{Context, Job};

/// Of memcached's many figures for each slab class, those that a table has room for.
const LEADING: &[&str] = &[
    "chunk_size",
    "total_pages",
    "used_chunks",
    "free_chunks",
    "get_hits",
    "cmd_set",
    "number",
    "mem_requested",
    "age",
    "evicted",
    "outofmemory",
    "reclaimed",
];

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
        let nodes = context.backend.primaries()?;
        let target = context.backend.target();
        let at = |node: &Address| target.at(node.clone());
        let failures = match &self.section {
            None => {
                let (answers, failures) = ask_all(&nodes, |node| Probe::new(at(node)).examine())?;
                print_summary(&answers, nodes.len(), target, context.out)?;
                failures
            }
            Some(name) => {
                let (answers, failures) =
                    ask_all(&nodes, |node| backend::figures(at(node), Some(name)))?;
                let section =
                    Section { name: name.to_lowercase(), names_nodes: nodes.len() > 1, answers };
                section.print(target.kind, context.out)?;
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
fn ask_all<T: Send>(
    nodes: &[Address],
    ask: impl Fn(&Address) -> Result<T> + Sync,
) -> Result<(Answers<'_, T>, Vec<Error>)> {
    let (mut answers, mut failures) = (Vec::new(), Vec::new());
    for (node, result) in nodes.iter().zip(on_each(nodes, ask)) {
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

/// Several servers as one, which is as old as its youngest and as slow as its slowest.
pub fn combined<'a>(nodes: impl Iterator<Item = &'a Vitals> + Clone) -> Vitals {
    let sum = |figure: fn(&Vitals) -> u64| nodes.clone().map(figure).fold(0, u64::saturating_add);
    let limit = |figure: fn(&Vitals) -> Option<u64>| {
        nodes.clone().try_fold(0, |total: u64, node| Some(total.saturating_add(figure(node)?)))
    };
    let mut software: Vec<_> = nodes.clone().map(|node| node.software.as_str()).collect();
    software.sort_unstable();
    software.dedup();
    Vitals {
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
        ..Vitals::default()
    }
}

/// Such as `12 MB of 64 MB (18.8%)`.
pub fn against_limit(used: u64, limit: Option<u64>, cell: fn(u64) -> Reply) -> String {
    let shown = |amount| friendly(&cell(amount));
    match limit.filter(|limit| *limit > 0) {
        Some(limit) => {
            format!("{} of {} ({})", shown(used), shown(limit), friendly(&share(used, limit)))
        }
        None => shown(used),
    }
}

fn print_summary(
    answers: &Answers<Vitals>,
    nodes: usize,
    target: &Target,
    out: &mut Printer,
) -> Result<()> {
    let total = combined(answers.iter().map(|(_, vitals)| vitals));
    let found = answers.iter().flat_map(|(node, vitals)| {
        findings(vitals, target.kind).into_iter().map(move |Finding { kind, message }| Finding {
            kind,
            message: if nodes > 1 { format!("{node}: {message}") } else { message },
        })
    });
    let mut fields = vec![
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
    match out.format() {
        Format::Table => {
            out.print(overview(&total, answers.len(), nodes))?;
            return found.into_iter().try_for_each(|finding| print_finding(&finding, out));
        }
        Format::Json => {
            let cells = found
                .flat_map(|Finding { kind, message }| [Reply::text(kind), Reply::text(message)]);
            fields.push(("findings", Reply::rows(&["kind", "message"], cells.collect())));
        }
        Format::Plain | Format::Csv => {
            fields.extend(found.map(|finding| ("finding", Reply::text(finding.message))))
        }
    }
    out.print(Reply::record(fields))
}

fn overview(total: &Vitals, answered: usize, nodes: usize) -> Reply {
    let Vitals { hits, misses, memory, memory_limit, .. } = *total;
    let hit_ratio = match share(hits, hits.saturating_add(misses)) {
        Reply::Nil => "no reads yet".into(),
        ratio => format!(
            "{} (hits {}, misses {})",
            friendly(&ratio),
            friendly(&count(hits)),
            friendly(&count(misses))
        ),
    };
    let no_limit = if memory_limit.is_none() { ", no limit" } else { "" };
    let fields = [
        Some(("server", Reply::text(&*total.software))),
        (nodes > 1).then(|| ("nodes", Reply::text(format!("{answered} of {nodes} up")))),
        Some(("hit ratio", Reply::text(hit_ratio))),
        Some(("memory", Reply::text(against_limit(memory, memory_limit, size) + no_limit))),
        Some(("items", count(total.items))),
        Some(("evictions", count(total.evictions))),
        Some((
            "connections",
            Reply::text(against_limit(total.connections, total.connection_limit, count)),
        )),
        Some(("uptime", cells::seconds(total.uptime))),
    ];
    Reply::record(fields.into_iter().flatten())
}

fn print_finding(finding: &Finding, out: &mut Printer) -> Result<()> {
    let text = wrapped(&printable(format!("! {}", finding.message).as_bytes()), out.width(), "  ");
    out.print_text(&format!("{}\n", text.yellow()))
}

struct Section<'a> {
    name: String,
    names_nodes: bool,
    answers: Answers<'a, Figures>,
}

impl Section<'_> {
    fn print(&self, kind: Kind, out: &mut Printer) -> Result<()> {
        let is_table = out.format() == Format::Table;
        match (kind, self.name.as_str()) {
            (Kind::Memcached, "conns") => out.print(self.by_number("fd", |_| true)),
            (Kind::Memcached, "slabs" | "items") => {
                let is_brief = is_table && out.is_terminal();
                out.print(self.by_number("class", |name| !is_brief || LEADING.contains(&name)))?;
                out.flush()?;
                if is_brief {
                    message::note("These are the main columns; --json and --csv have them all.");
                }
                Ok(())
            }
            _ => out.print(self.by_name()),
        }
    }

    fn node_cell(&self, node: &Address) -> Option<Reply> {
        self.names_nodes.then(|| Reply::text(node.to_string()))
    }

    fn by_name(&self) -> Reply {
        let rows = self.answers.iter().flat_map(|(node, figures)| {
            figures.0.iter().flat_map(|(name, value)| {
                self.node_cell(node).into_iter().chain([Reply::text(&**name), figure(value)])
            })
        });
        match self.names_nodes {
            true => Reply::rows(&["node", "name", "value"], rows.collect()),
            false => Reply::map(["name", "value"], rows.collect()),
        }
    }

    /// One row for each slab class or connection.
    fn by_number(&self, title: &'static str, is_shown: impl Fn(&str) -> bool) -> Reply {
        let groups = self.answers.iter().flat_map(|(node, figures)| {
            figures.numbered().into_iter().map(move |(number, figures)| (node, number, figures))
        });
        let groups: Vec<_> = groups.collect();
        let mut names: Vec<&String> = Vec::new();
        for (name, _) in groups.iter().flat_map(|(_, _, figures)| &figures.0) {
            if is_shown(name) && !names.contains(&name) {
                names.push(name);
            }
        }
        let mut cells = Vec::new();
        for (node, number, figures) in &groups {
            cells.extend(self.node_cell(node).into_iter().chain([Reply::Int((*number).into())]));
            let values = names.iter().map(|name| figures.get::<String>(name));
            cells.extend(values.map(|value| value.map_or(Reply::Nil, |value| figure(&value))));
        }
        let leading = self.names_nodes.then_some("node").into_iter().chain([title]).map(Cow::from);
        let columns = leading.chain(names.into_iter().cloned().map(Cow::from)).collect();
        Reply::Rows(Box::new(Table { columns, cells }))
    }
}

/// A number where JSON would take it for one. The exponent is left out, as hashes can look so.
fn figure(value: &str) -> Reply {
    let is_number = value.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'))
        && value.len() <= 20
        && value.parse::<serde_json::Number>().is_ok();
    if is_number { Reply::Number(value.into()) } else { Reply::text(value) }
}

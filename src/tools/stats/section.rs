//! A section of the servers' own statistics, as a table.

use crate::backend::{Client, Numbering, RawStats, StatsTable};
use crate::model::{Column, Priority, Reply, Result, Table};
use crate::target::Address;
use crate::tools::cells;
use crate::tools::each_node::{self, Answers, Partial};

pub fn read(client: &Client, name: &str) -> Result<Partial<Reply>> {
    let nodes = client.reopen().primaries()?;
    let (names_nodes, store) = (nodes.len() > 1, nodes.first().map(|node| client.node(node)));
    let answers =
        each_node::ask(client, nodes, |client, node| client.node(node).stats(Some(name)))?;
    Ok(answers.map(|answers| {
        let section = ServerSection { names_nodes, answers };
        let rows = store.and_then(|store| match store.numbering(name) {
            Some(numbering) => Some(section.by_number(numbering)),
            None => section.as_rows(|stats| store.tabulate(name, stats)),
        });
        rows.unwrap_or_else(|| section.by_name())
    }))
}

struct ServerSection {
    names_nodes: bool,
    answers: Answers<RawStats>,
}

impl ServerSection {
    /// The rows of all nodes in one sorted table.
    fn as_rows(&self, tabulate: impl Fn(&RawStats) -> Option<StatsTable>) -> Option<Reply> {
        let tables = self.answers.iter().map(|(node, stats)| Some((node, tabulate(stats)?)));
        let tables: Vec<_> = tables.collect::<Option<_>>()?;
        let StatsTable { table: Table { columns, .. }, sort_by } =
            &tables.iter().max_by_key(|(_, own)| own.table.columns.len())?.1;
        let mut rows: Vec<Vec<Reply>> = Vec::new();
        for (node, StatsTable { table, .. }) in &tables {
            // Nodes may be set to keep different percentiles.
            let positions: Vec<_> = columns
                .iter()
                .map(|column| table.columns.iter().position(|own| own == column))
                .collect();
            rows.extend(table.rows().map(|row| {
                positions
                    .iter()
                    .map(|at| at.map_or(Reply::Nil, |at| row[at].clone()))
                    .chain(self.node_cell(node))
                    .collect()
            }));
        }
        if let Some(index) = sort_by {
            let value = |row: &[Reply]| cells::number(&row[*index]).unwrap_or(0.0);
            rows.sort_by(|one, other| value(other).total_cmp(&value(one)));
        }
        let node = self.names_nodes.then(|| Column::new("node").with_priority(Priority::High));
        Some(Reply::rows(&Vec::from_iter(columns.iter().cloned().chain(node)), rows.concat()))
    }

    fn node_cell(&self, node: &Address) -> Option<Reply> {
        self.names_nodes.then(|| Reply::text(node.to_string()))
    }

    fn by_name(&self) -> Reply {
        let rows = self.answers.iter().flat_map(|(node, stats)| {
            stats.0.iter().flat_map(|(name, value)| {
                self.node_cell(node).into_iter().chain([Reply::text(&**name), statistic(value)])
            })
        });
        match self.names_nodes {
            true => Reply::rows(&["node", "name", "value"], rows.collect()),
            false => Reply::map(["name", "value"], rows.collect()),
        }
    }

    /// One row for each slab class or connection.
    fn by_number(&self, numbering: Numbering) -> Reply {
        let groups = self.answers.iter().flat_map(|(node, stats)| {
            stats.numbered().into_iter().map(move |(number, stats)| (node, number, stats))
        });
        let groups: Vec<_> = groups.collect();
        let main = |name: &str| numbering.main.iter().find(|main| main.0 == name);
        let mut names: Vec<&str> = Vec::new();
        for (name, _) in groups.iter().flat_map(|(_, _, stats)| &stats.0) {
            if !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
        let mut cells = Vec::new();
        for (node, number, stats) in &groups {
            cells.extend(self.node_cell(node).into_iter().chain([Reply::Int((*number).into())]));
            let values = names.iter().map(|name| match main(name) {
                Some((.., unit)) => stats.get(name).map(|amount| Reply::quantity(amount, *unit)),
                None => stats.get::<String>(name).map(|value| statistic(&value)),
            });
            cells.extend(values.map(Option::unwrap_or_default));
        }
        let named = names.iter().map(|name| match main(name) {
            Some((name, title, _)) => Column::new(*name).titled(title),
            None => Column::new(name.to_string()).with_priority(Priority::Low),
        });
        let columns = self
            .names_nodes
            .then_some("node")
            .into_iter()
            .chain([numbering.name])
            .map(Column::new)
            .chain(named)
            .collect();
        Reply::Rows(Box::new(Table { columns, cells }))
    }
}

/// A number if it is valid as one in JSON. Exponents are not accepted, as a hash can look like one.
fn statistic(value: &str) -> Reply {
    let is_number = value.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'))
        && value.len() <= 20
        && value.parse::<serde_json::Number>().is_ok();
    if is_number { Reply::Number(value.into()) } else { Reply::text(value) }
}

//! A section of the servers' own statistics, as a table.

use crate::backend::{Client, RawStats, StatsTable};
use crate::model::{Column, Priority, Reply, Result};
use crate::target::Address;
use crate::tools::cells;
use crate::tools::each_node::{self, PRIMARIES, Partial};

pub fn read(client: &Client, name: &str) -> Result<Partial<Reply>> {
    let answers = each_node::ask(client, PRIMARIES, |node| {
        let stats = node.server.stats(Some(name))?;
        Ok((node.server.tabulate(name, &stats), stats))
    })?;
    let names_nodes = answers.value.len() + answers.failures.len() > 1;
    Ok(answers.map(|answers| {
        let tables = answers.iter().map(|(node, (table, _))| Some((node, table.as_ref()?)));
        if let Some(tables @ [_, ..]) = tables.collect::<Option<Vec<_>>>().as_deref() {
            return merge(tables, names_nodes);
        }
        let cells = answers.iter().flat_map(|(node, (_, stats))| {
            let node = cells::text(Some(node));
            let rows = stats
                .iter()
                .map(move |(name, value)| [node.clone(), Reply::text(name), RawStats::cell(value)]);
            rows.flat_map(|row| row.into_iter().skip((!names_nodes).into()))
        });
        match names_nodes {
            true => Reply::rows(&["node", "name", "value"], cells.collect()),
            false => Reply::map(["name", "value"], cells.collect()),
        }
    }))
}

/// The rows of all nodes in one sorted table. The nodes' columns may differ, as with percentiles.
fn merge(tables: &[(&Address, &StatsTable)], names_nodes: bool) -> Reply {
    let mut columns = Vec::new();
    for column in tables.iter().flat_map(|(_, own)| &own.table.columns) {
        if !columns.contains(column) {
            columns.push(column.clone());
        }
    }
    let node_at = if tables[0].1.is_numbered { 0 } else { columns.len() };
    let mut rows = Vec::new();
    for (node, StatsTable { table, sort_by, .. }) in tables {
        let position = |column| table.columns.iter().position(|own| own == column);
        let positions: Vec<_> = columns.iter().map(position).collect();
        for own in table.rows() {
            let mut row: Vec<_> =
                positions.iter().map(|at| at.map_or(Reply::Nil, |at| own[at].clone())).collect();
            if names_nodes {
                row.insert(node_at, Reply::text(node.to_string()));
            }
            rows.push((sort_by.and_then(|at| own[at].as_float()).unwrap_or(0.0), row));
        }
    }
    rows.sort_by(|one, other| other.0.total_cmp(&one.0));
    if names_nodes {
        columns.insert(node_at, Column::new("node").with_priority(Priority::High));
    }
    Reply::rows(&columns, rows.into_iter().flat_map(|(_, row)| row).collect())
}

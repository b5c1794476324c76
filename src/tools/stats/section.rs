//! A section of the servers' own statistics, as a table.

use crate::backend::{Numbering, RawStats};
use crate::model::{Column, Priority, Reply, Table};
use crate::target::Address;

pub struct ServerSection<'a> {
    pub names_nodes: bool,
    pub answers: Vec<(&'a Address, RawStats)>,
}

impl ServerSection<'_> {
    fn node_cell(&self, node: &Address) -> Option<Reply> {
        self.names_nodes.then(|| Reply::text(node.to_string()))
    }

    pub fn by_name(&self) -> Reply {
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
    pub fn by_number(&self, numbering: Numbering) -> Reply {
        let groups = self.answers.iter().flat_map(|(node, figures)| {
            figures.numbered().into_iter().map(move |(number, figures)| (node, number, figures))
        });
        let groups: Vec<_> = groups.collect();
        let main = |name: &str| numbering.main.iter().find(|main| main.0 == name);
        let mut names: Vec<&str> = Vec::new();
        for (name, _) in groups.iter().flat_map(|(_, _, figures)| &figures.0) {
            if !names.contains(&name.as_str()) {
                names.push(name);
            }
        }
        let mut cells = Vec::new();
        for (node, number, figures) in &groups {
            cells.extend(self.node_cell(node).into_iter().chain([Reply::Int((*number).into())]));
            let values = names.iter().map(|name| match main(name) {
                Some((.., unit)) => figures.get(name).map(|amount| Reply::quantity(amount, *unit)),
                None => figures.get::<String>(name).map(|value| figure(&value)),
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
fn figure(value: &str) -> Reply {
    let is_number = value.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'))
        && value.len() <= 20
        && value.parse::<serde_json::Number>().is_ok();
    if is_number { Reply::Number(value.into()) } else { Reply::text(value) }
}

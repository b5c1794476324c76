//! A report as one reply, for the formats that programs read.

use itertools::Itertools;

use super::{Part, Report, Section, Shape, leaves};
use crate::model::{Column, Layout, Reply, Table};

impl Report {
    /// One object, with a member for each figure and each section.
    pub fn document(&self) -> Reply {
        if let Some(rows) = self.as_list(Layout::Document) {
            return rows;
        }
        Reply::record(self.parts(Layout::Document).flat_map(|part| match part {
            Part::Figures(figures) => figures.clone(),
            Part::Content(name, content) => vec![(*name, content.clone())],
            Part::Section(section) => {
                vec![(section.name, Reply::Rows(section.in_layout(Layout::Document).into()))]
            }
            Part::Headline(_) | Part::Text(_) | Part::Note(_) => Vec::new(),
        }))
    }

    /// The rows of all sections as one table. A report with no sections but findings gives its
    /// figures instead, as names and values.
    pub fn flat(&self) -> Reply {
        if let Some(rows) = self.as_list(Layout::Flat) {
            return rows;
        }
        let (mut pairs, mut sections) = (Vec::new(), Vec::new());
        for part in self.parts(Layout::Flat) {
            match part {
                Part::Figures(figures) => {
                    pairs.extend(figures.iter().flat_map(|(name, value)| leaves(name, value)))
                }
                Part::Content(name, content) => pairs.push((name.to_string(), content.clone())),
                Part::Section(section) => sections.push(section),
                Part::Headline(_) | Part::Text(_) | Part::Note(_) => {}
            }
        }
        if !sections.iter().all(|section| matches!(section.shape, Shape::Findings)) {
            return joined(&sections);
        }
        for section in sections {
            let messages = section.table.rows().filter_map(|row| section.cell(row, "message"));
            pairs.extend(messages.map(|text| (section.row_name.into(), text.clone())));
        }
        Reply::record(pairs.iter().map(|(name, value)| (name.as_str(), value.clone())))
    }

    fn as_list(&self, layout: Layout) -> Option<Reply> {
        match self.parts(layout).next()? {
            Part::Section(section) if self.is_list => {
                Some(Reply::Rows(section.in_layout(layout).into()))
            }
            _ => None,
        }
    }
}

/// The columns are `section`, `name` for each section's first column, and then all the others.
fn joined(sections: &[&Section]) -> Reply {
    let tables: Vec<_> = sections.iter().map(|section| section.in_layout(Layout::Flat)).collect();
    let others = tables.iter().flat_map(|table| &table.columns[1..]);
    let others: Vec<_> = others.unique_by(|column| &column.name).cloned().collect();
    let mut cells = Vec::new();
    for (section, table) in sections.iter().zip(&tables) {
        let position =
            |wanted: &Column| table.columns.iter().position(|own| own.name == wanted.name);
        for row in table.rows() {
            cells.extend([Reply::text(section.row_name), row[0].clone()]);
            let cell = |column| position(column).map_or(Reply::Nil, |at| row[at].clone());
            cells.extend(others.iter().map(cell));
        }
    }
    let columns = ["section".into(), "name".into()].into_iter().chain(others).collect();
    Reply::Rows(Table { columns, cells }.into())
}

//! The rows of a report: a table, a tree, a histogram or findings.

use unicode_width::UnicodeWidthStr;

use crate::model::{Column, Layout, Priority, Reply, Table};
use crate::render::cell::friendly;
use crate::render::grid::COLUMN_OVERHEAD;
use crate::syntax::quote_if_needed;

const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const LONGEST_BAR: usize = 40;

pub struct Section {
    /// Its name in a document, such as `prefixes`.
    pub name: &'static str,
    /// What one row is called in the flat layout, such as `prefix`.
    pub row_name: &'static str,
    pub title: Option<&'static str>,
    pub shape: Shape,
    /// The first column identifies a row.
    pub table: Table,
}

/// How people see the rows. Programs always get them as they are.
pub enum Shape {
    Rows,
    /// Indented by the column `depth`, which starts at 1. `rest` is a last row for what the
    /// others leave of the total.
    Tree {
        rest: Option<Vec<Reply>>,
    },
    /// With a bar for the number in the named column.
    Bars(&'static str),
    /// As `Bars`, without the rows in which that number is 0.
    Histogram(&'static str),
    /// Each `message` under its `severity`, `kind` and `node`, and with its `fix`.
    Findings,
}

impl Section {
    pub fn new<R: IntoIterator<Item = Reply>>(
        name: &'static str,
        columns: &[impl Clone + Into<Column>],
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        let table = Table::new(columns, rows.into_iter().flatten().collect());
        Self { name, row_name: name, title: None, shape: Shape::Rows, table }
    }

    pub fn each_called(self, row_name: &'static str) -> Self {
        Self { row_name, ..self }
    }

    pub fn titled(self, title: &'static str) -> Self {
        Self { title: Some(title), ..self }
    }

    pub fn shaped(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    /// People are not shown the columns that have no value in any row.
    pub fn hiding_empty_columns(mut self) -> Self {
        for index in 1..self.table.columns.len() {
            let is_empty = self.table.rows().all(|row| row[index] == Reply::Nil);
            let column = &mut self.table.columns[index];
            if is_empty && column.layouts == Layout::ALL {
                column.layouts = Layout::DATA;
            }
        }
        self
    }

    /// The rows with their indentation or bars, for a view that is `width` columns wide.
    pub fn for_people(&self, width: usize) -> Table {
        let mut table = self.in_layout(Layout::Page);
        match &self.shape {
            Shape::Rows | Shape::Findings => {}
            Shape::Tree { rest } => {
                let names = table.cells.iter_mut().step_by(table.columns.len());
                for (name, row) in names.zip(self.table.rows()) {
                    *name = indented(name, self.number(row, "depth") as usize);
                }
                table.cells.extend(rest.iter().flat_map(|row| self.cells_in(row, Layout::Page)));
            }
            Shape::Bars(column) | Shape::Histogram(column) => {
                let spare = width.saturating_sub(boxed_width(&table) + COLUMN_OVERHEAD);
                let longest = spare.clamp(4, LONGEST_BAR);
                let most =
                    self.table.rows().map(|row| self.number(row, column)).fold(0.0, f64::max);
                let has_bar = |row: &&[Reply]| {
                    matches!(self.shape, Shape::Bars(_)) || self.number(row, column) > 0.0
                };
                let with_bar = |row| {
                    self.cells_in(row, Layout::Page)
                        .chain([bar(self.number(row, column) / most, longest)])
                };
                table.cells = self.table.rows().filter(has_bar).flat_map(with_bar).collect();
                let bars = Column::new(format!("by {column}"));
                table.columns.push(bars.with_priority(Priority::Low));
            }
        }
        table
    }

    pub(super) fn in_layout(&self, layout: Layout) -> Table {
        let columns = self.table.columns.iter().filter(|column| column.layouts.contains(&layout));
        let cells = self.table.rows().flat_map(|row| self.cells_in(row, layout));
        Table { columns: columns.cloned().collect(), cells: cells.collect() }
    }

    fn cells_in(&self, row: &[Reply], layout: Layout) -> impl Iterator<Item = Reply> {
        let cells = self.table.columns.iter().zip(row);
        cells
            .filter(move |(column, _)| column.layouts.contains(&layout))
            .map(|(_, cell)| cell.clone())
    }

    pub fn cell<'a>(&self, row: &'a [Reply], name: &str) -> Option<&'a Reply> {
        row.get(self.table.columns.iter().position(|column| column.name == name)?)
    }

    fn number(&self, row: &[Reply], name: &str) -> f64 {
        self.cell(row, name).and_then(Reply::as_float).unwrap_or(0.0)
    }
}

fn indented(name: &Reply, depth: usize) -> Reply {
    let (indent, lead) = ("  ".repeat(depth.saturating_sub(2)), if depth > 1 { "└ " } else { "" });
    Reply::text(format!("{indent}{lead}{}", quote_if_needed(name.as_bytes().unwrap_or_default())))
}

/// The width of a table with its borders, when nothing is wrapped.
fn boxed_width(table: &Table) -> usize {
    let width = |(index, column): (usize, &Column)| {
        let cells = table.rows().map(|row| friendly(&row[index]).width());
        cells.fold(column.title().width(), usize::max) + COLUMN_OVERHEAD
    };
    table.columns.iter().enumerate().map(width).sum::<usize>() + 1
}

/// Any share above 0 is visible, and a bar of 0 is blank.
fn bar(share: f64, longest: usize) -> Reply {
    let eighths = (share * (longest * 8) as f64).ceil() as usize;
    let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
    Reply::text(if bar.is_empty() { " ".into() } else { bar })
}

//! A boxed table, fitted to the terminal's width.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::net::SocketAddr;

use colored::Colorize;
use comfy_table::{
    CellAlignment, ColumnConstraint, ContentLineStyle, LineStyle, TableStyle, Width,
};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::cell::cell;
use super::highlight;
use super::limits::{Limits, ROWS_PER_TABLE, note_cut};
use super::values::text_cell;
use crate::model::{Column, Reply, Table};
use crate::syntax::format_count;

/// A border and the padding on both sides.
pub const COLUMN_OVERHEAD: usize = 3;
/// Columns are dropped before text is wrapped to less than this.
const READABLE_WIDTH: usize = 16;
/// The width of one wide character.
const NARROWEST: usize = 2;
/// So many columns are shown however narrow the terminal is.
const FEWEST_COLUMNS: usize = 2;

const STYLE: TableStyle = TableStyle::new()
    .top_border(LineStyle::new('╭', '─', '┬', '╮'))
    .header_lines(ContentLineStyle::new('│', '│', '│'))
    .header_separator(LineStyle::new('├', '─', '┼', '┤'))
    .content_lines(ContentLineStyle::new('│', '│', '│'))
    .bottom_border(LineStyle::new('╰', '─', '┴', '╯'));

/// A column with the text of its cells.
struct Measured {
    index: usize,
    title: String,
    cells: Vec<String>,
    was_cut: bool,
    is_numeric: bool,
    /// The width of its widest cell, until `fit` narrows it.
    width: usize,
    /// The width of its widest number, time or address.
    unbreakable: usize,
}

impl Measured {
    fn new(index: usize, column: &Column, rows: &[&[Reply]], limits: Limits) -> Self {
        let title = text_cell(column.title().as_bytes(), limits.cell).0;
        let (mut cells, mut was_cut, mut unbreakable) = (Vec::new(), false, 0);
        for reply in rows.iter().map(|row| &row[index]) {
            let (text, cut) = match reply {
                Reply::Highlighted(text) => highlight::marked(text, limits.cell),
                _ => cell(reply, limits.cell),
            };
            let addresses = text.split(' ').filter(|word| is_address(word)).map(str::width);
            let whole = if is_number(reply) { Some(text.width()) } else { addresses.max() };
            unbreakable = unbreakable.max(whole.unwrap_or(0));
            was_cut |= cut;
            cells.push(text);
        }
        let width = cells.iter().chain([&title]).map(|text| text.width()).fold(1, usize::max);
        let is_numeric = rows.iter().all(|row| is_number(&row[index]));
        Self { index, title, cells, was_cut, is_numeric, width, unbreakable }
    }

    fn readable_width(&self) -> usize {
        self.width.min(READABLE_WIDTH.max(self.unbreakable))
    }
}

pub fn write_table(table: &Table, limits: Limits, out: &mut dyn Write) -> io::Result<()> {
    write(&table.columns, &table.cells, table.rows().len(), limits, out)
}

/// Draws as many of the rows in `cells` as the limits allow. `total` counts those not given too.
pub fn write(
    columns: &[Column],
    cells: &[Reply],
    total: usize,
    limits: Limits,
    out: &mut dyn Write,
) -> io::Result<()> {
    if total == 0 {
        return writeln!(out, "{}", "(empty)".dimmed());
    }
    let rows: Vec<_> = cells.chunks_exact(columns.len().max(1)).take(limits.rows).collect();
    let (mut was_cut, mut dropped) = (false, 0);
    for rows in rows.chunks(ROWS_PER_TABLE) {
        let measured = columns.iter().enumerate();
        let mut shown: Vec<_> =
            measured.map(|(index, column)| Measured::new(index, column, rows, limits)).collect();
        if let Some(width) = limits.width {
            fit(&mut shown, columns, width.into());
        }
        dropped = dropped.max(columns.len() - shown.len());
        was_cut |= shown.iter().any(|column| column.was_cut);
        write_painted(&boxed(&shown, rows.len()), out)?;
    }
    let left_out = [
        (total > rows.len())
            .then(|| format!("{} more rows", format_count((total - rows.len()) as u64))),
        (dropped > 0)
            .then(|| format!("{dropped} more column{}", if dropped == 1 { "" } else { "s" })),
        was_cut.then(|| "long cells cut".into()),
    ];
    let left_out = left_out.into_iter().flatten().join(", ");
    note_cut((!left_out.is_empty()).then_some(&left_out), out)
}

/// Drops the least important columns until the rest are readable, then narrows the widest.
fn fit(shown: &mut Vec<Measured>, columns: &[Column], terminal: usize) {
    let overflows = |shown: &[Measured], width: fn(&Measured) -> usize| {
        shown.iter().map(|column| width(column) + COLUMN_OVERHEAD).sum::<usize>() >= terminal
    };
    // The first column identifies the row, so it stays.
    shown.sort_by_key(|column| (column.index > 0, Reverse(columns[column.index].priority)));
    while shown.len() > FEWEST_COLUMNS && overflows(shown, Measured::readable_width) {
        shown.pop();
    }
    shown.sort_by_key(|column| column.index);
    while overflows(shown, |column| column.width) {
        // An unbreakable cell is wrapped only if the terminal would otherwise wrap the whole row.
        let narrowable = shown.iter_mut().filter(|column| column.width > NARROWEST);
        let widest =
            narrowable.max_by_key(|column| (column.width > column.unbreakable, column.width));
        let Some(widest) = widest else { break };
        widest.width -= 1;
    }
}

fn boxed(shown: &[Measured], rows: usize) -> comfy_table::Table {
    let mut table = comfy_table::Table::new();
    table.load_style(STYLE);
    table.set_header(shown.iter().map(|column| &column.title));
    table.add_rows((0..rows).map(|row| shown.iter().map(move |column| &column.cells[row])));
    for (column, measured) in table.column_iter_mut().zip(shown) {
        let padded = (measured.width + 2).try_into().unwrap_or(u16::MAX);
        column.set_constraint(ColumnConstraint::Absolute(Width::Fixed(padded)));
        if measured.is_numeric {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table
}

/// Colour goes on afterwards, as comfy-table would count its codes as text.
fn write_painted(table: &comfy_table::Table, out: &mut dyn Write) -> io::Result<()> {
    let bar = "│".dimmed().to_string();
    let mut in_header = true;
    table.lines().try_for_each(|line| {
        in_header &= !line.starts_with('├');
        match line.starts_with('│') {
            false => writeln!(out, "{}", line.dimmed()),
            true if in_header => {
                writeln!(out, "{}", line.split('│').map(|title| title.cyan().bold()).join(&bar))
            }
            true => writeln!(out, "{}", highlight::paint(&line).replace('│', &bar)),
        }
    })
}

fn is_number(reply: &Reply) -> bool {
    matches!(
        reply,
        Reply::Nil
            | Reply::Int(_)
            | Reply::Float(_)
            | Reply::Number(_)
            | Reply::Quantity(..)
            | Reply::Ratio(_)
            | Reply::Rate(_)
    )
}

/// Such as `10.0.0.1:6379`, `[::1]:6379`, `cache.example.com:11211`, a cluster's `IP:PORT@PORT` or
/// the path of a Unix socket.
fn is_address(word: &str) -> bool {
    let word = word.split_once('@').map_or(word, |(address, _)| address);
    let is_host = |host: &str| {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b".-".contains(&byte);
        // A long word with no dot is more likely a hash in a key.
        host.bytes().all(is_allowed) && (host.contains('.') || host.len() < 32)
    };
    word.parse::<SocketAddr>().is_ok()
        || word.starts_with('/') && (word.ends_with(".sock") || word.ends_with(":0"))
        || word
            .split_once(':')
            .is_some_and(|(host, port)| is_host(host) && port.parse::<u16>().is_ok())
}

//! The format for people: boxed tables that fit the terminal, and trees for nested replies.

use std::io;

use colored::{Color, Colorize};
use itertools::Itertools;
use unicode_width::UnicodeWidthStr;

use super::{Encoder, Sink, Stream};
use crate::decode::ValueView;
use crate::model::{Column, Error, Layout, Reply};
use crate::render::cell::{cell, friendly};
use crate::render::limits::ROWS_PER_TABLE;
use crate::render::report::{Part, Report, Shape};
use crate::render::terminal::{padded, wrap};
use crate::render::{grid, tree, values};
use crate::syntax::escape_controls;

/// One long cell in a feed must not widen its column for good.
const WIDEST_FEED_COLUMN: usize = 40;

pub struct Table;

impl Encoder for Table {
    fn layout(&self) -> Layout {
        Layout::Page
    }

    fn takes_any_text(&self) -> bool {
        true
    }

    fn reply(&self, reply: &Reply, mut sink: Sink) -> io::Result<()> {
        write(reply, &mut sink)
    }

    fn report(&self, report: &Report, mut sink: Sink) -> io::Result<()> {
        let mut parts = report.parts(Layout::Page).enumerate();
        parts.try_for_each(|(index, part)| write_part(part, index == 0, &mut sink))
    }

    fn failure(&self, _: &Error, sink: Sink) -> io::Result<()> {
        sink.out.write_all(b"(error)\n")
    }

    fn listing_row(&self, stream: &mut Stream, row: &mut [Reply], sink: Sink) -> io::Result<()> {
        if stream.rows > sink.limits.rows {
            return Ok(());
        }
        if stream.held.len() == ROWS_PER_TABLE * row.len() {
            let full = std::mem::take(&mut stream.held);
            grid::write(&stream.columns, &full, ROWS_PER_TABLE, sink.limits, sink.out)?;
        }
        stream.held.extend(row.iter_mut().map(std::mem::take));
        Ok(())
    }

    fn listing_end(&self, stream: &mut Stream, sink: Sink) -> io::Result<()> {
        let total = stream.held.len() / stream.columns.len().max(1)
            + stream.rows.saturating_sub(sink.limits.rows);
        grid::write(&stream.columns, &stream.held, total, sink.limits, sink.out)
    }

    fn feed_row(&self, stream: &mut Stream, row: &mut [Reply], sink: Sink) -> io::Result<()> {
        let cells: Vec<_> = row.iter().map(friendly).collect();
        if stream.rows == 1 {
            stream.widths = stream.columns.iter().map(|column| column.title().width()).collect();
        }
        for (width, cell) in stream.widths.iter_mut().zip(&cells) {
            *width = cell.width().min(WIDEST_FEED_COLUMN).max(*width);
        }
        if stream.rows == 1 {
            let titles = aligned(stream.columns.iter().map(Column::title), &stream.widths);
            writeln!(sink.out, "{}", titles.cyan().bold())?;
        }
        writeln!(sink.out, "{}", aligned(cells.iter().map(String::as_str), &stream.widths))
    }

    /// Each cell was escaped as it was drawn, and the colours must stay.
    fn escape_for_terminal(&self, output: Vec<u8>) -> Vec<u8> {
        output
    }
}

fn aligned<'a>(cells: impl Iterator<Item = &'a str>, widths: &[usize]) -> String {
    cells.zip(widths).map(|(cell, width)| padded(cell, *width)).join("  ").trim_end().into()
}

fn write_part(part: &Part, is_first: bool, sink: &mut Sink) -> io::Result<()> {
    let (limits, out) = (sink.limits, &mut *sink.out);
    let width = limits.width.map_or(usize::MAX, usize::from);
    let wrapped = |text: &str, prefix: &str| {
        wrap(&escape_controls(text.as_bytes()), width, prefix, prefix.len())
    };
    let gap = if is_first { "" } else { "\n" };
    match part {
        Part::Headline(text) => writeln!(out, "{gap}{}", wrapped(text, "").bold()),
        Part::Text(text) => writeln!(out, "{}", wrapped(text, "")),
        Part::Note(text) => writeln!(out, "{}", wrapped(text, "").dimmed()),
        Part::Figures(figures) => write(&Reply::record(figures.iter().cloned()), sink),
        Part::Content(_, Reply::Nil) => Ok(()),
        Part::Content(_, content) => write(content, sink),
        Part::Section(section) if matches!(section.shape, Shape::Findings) => {
            section.table.rows().try_for_each(|row| {
                let text = |name| Some(escape_controls(section.cell(row, name)?.as_bytes()?));
                let heading = ["severity", "kind", "node"].into_iter().filter_map(text).join("  ");
                let color = match text("severity").as_deref() {
                    Some("critical") => Color::Red,
                    Some("warning") => Color::Yellow,
                    _ => Color::Cyan,
                };
                writeln!(out, "\n{}", heading.color(color).bold())?;
                writeln!(out, "{}", wrapped(&text("message").unwrap_or_default(), "  "))?;
                // Not wrapped, so that it can be pasted.
                text("fix").map_or(Ok(()), |fix| writeln!(out, "  {} {fix}", "fix:".dimmed()))
            })
        }
        Part::Section(section) => {
            let table = section.for_people(limits.width.unwrap_or(80).into());
            if table.cells.is_empty() {
                return Ok(());
            }
            if let Some(title) = section.title {
                writeln!(out, "{gap}{}", title.bold())?;
            }
            grid::write_table(&table, limits, out)
        }
    }
}

fn write(reply: &Reply, sink: &mut Sink) -> io::Result<()> {
    let (view, limits, out) = (sink.style.view, sink.limits, &mut *sink.out);
    match (reply, reply.items()) {
        (Reply::Text(bytes), _) => values::write_text(bytes, limits, out),
        (Reply::Value(value), _) if matches!(view, Some(ValueView::Hex)) => {
            values::write_hex(value, limits, out)
        }
        (Reply::Value(value), _) => {
            values::write(value, values::decoded(value, ValueView::decoding(view)), limits, out)
        }
        (Reply::Nil, _) => writeln!(out, "{}", "(nil)".dimmed()),
        (Reply::Status(_), _) => writeln!(out, "{}", cell(reply, limits.cell).0.green()),
        (_, None) => writeln!(out, "{}", cell(reply, limits.cell).0.cyan()),
        (Reply::Rows(table), _) => grid::write_table(table, limits, out),
        (_, Some(items)) if items.iter().any(|item| item.items().is_some()) => {
            tree::write(reply, limits, out)
        }
        (Reply::Map(table), _) => grid::write_table(table, limits, out),
        (_, Some(items)) => {
            let (title, first) =
                if let Reply::Slice(first, _) = reply { ("index", *first) } else { ("#", 1) };
            let shown = items.iter().take(limits.rows).zip(first..);
            let cells: Vec<_> =
                shown.flat_map(|(item, at)| [Reply::Int(at), item.clone()]).collect();
            grid::write(&[title, "value"].map(Column::new), &cells, items.len(), limits, out)
        }
    }
}

//! The format for people: boxed tables that fit the terminal, and trees for nested replies.

use std::io::{self, Write};

use colored::{Color, Colorize};
use unicode_width::UnicodeWidthStr;

use super::{Encoder, Sink, Stream};
use crate::decode::ValueView;
use crate::model::{Column, Error, Layout, Reply};
use crate::render::cell::{cell, friendly};
use crate::render::limits::{Limits, ROWS_PER_TABLE, note_cut};
use crate::render::report::{Part, Report, Shape};
use crate::render::terminal::wrap;
use crate::render::{grid, values};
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

    fn reply(&self, reply: &Reply, sink: Sink) -> io::Result<()> {
        write(reply, sink.style.view, sink.limits, sink.out)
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
    let padded = cells
        .zip(widths)
        .map(|(cell, width)| cell.to_owned() + &" ".repeat(width.saturating_sub(cell.width())));
    padded.collect::<Vec<_>>().join("  ").trim_end().into()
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
        Part::Figures(figures) => write(&Reply::record(figures.iter().cloned()), None, limits, out),
        Part::Content(_, Reply::Nil) => Ok(()),
        Part::Content(_, content) => write(content, sink.style.view, limits, out),
        Part::Section(section) if matches!(section.shape, Shape::Findings) => {
            section.table.rows().try_for_each(|row| {
                let text = |name| Some(escape_controls(section.cell(row, name)?.as_bytes()?));
                let heading: Vec<_> =
                    ["severity", "kind", "node"].into_iter().filter_map(text).collect();
                let color = match text("severity").as_deref() {
                    Some("critical") => Color::Red,
                    Some("warning") => Color::Yellow,
                    _ => Color::Cyan,
                };
                writeln!(out, "\n{}", heading.join("  ").color(color).bold())?;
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
            grid::write(&table.columns, &table.cells, table.rows().len(), limits, out)
        }
    }
}

fn write(
    reply: &Reply,
    view: Option<ValueView>,
    limits: Limits,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Some(cells) = reply.items() else {
        return match reply {
            Reply::Text(bytes) => values::write_text(bytes, limits, out),
            Reply::Value(value) => match view {
                Some(ValueView::Hex) => values::write_hex(value, limits, out),
                _ => values::write(
                    value,
                    values::decoded(value, ValueView::decoding(view)),
                    limits,
                    out,
                ),
            },
            Reply::Nil => writeln!(out, "{}", "(nil)".dimmed()),
            Reply::Status(_) => writeln!(out, "{}", cell(reply, limits.cell).0.green()),
            _ => writeln!(out, "{}", cell(reply, limits.cell).0.cyan()),
        };
    };
    let numbered = |title: &'static str, first: i64, out: &mut dyn Write| {
        let shown = cells
            .iter()
            .take(limits.rows)
            .zip(first..)
            .map(|(item, number)| [Reply::Int(number), item.clone()]);
        grid::write(
            &[title, "value"].map(Column::new),
            &shown.flatten().collect::<Vec<_>>(),
            cells.len(),
            limits,
            out,
        )
    };
    match reply {
        Reply::Rows(table) => grid::write(&table.columns, cells, table.rows().len(), limits, out),
        _ if cells.iter().any(|cell| cell.items().is_some()) => write_tree(reply, limits, out),
        Reply::Map(table) => grid::write(&table.columns, cells, table.rows().len(), limits, out),
        Reply::Slice(first, _) => numbered("index", *first, out),
        _ => numbered("#", 1, out),
    }
}

fn write_tree(reply: &Reply, limits: Limits, out: &mut dyn Write) -> io::Result<()> {
    let mut lines = Vec::new();
    let is_whole = push_branch(reply, String::new(), 0, limits, &mut lines).is_some();
    lines.iter().try_for_each(|(line, _)| writeln!(out, "{line}"))?;
    let was_cut = lines.iter().any(|(_, was_cut)| *was_cut);
    note_cut(if is_whole { was_cut.then_some("long values cut") } else { Some("more lines") }, out)
}

/// Adds the lines of `reply`, the first after `prefix` and the others indented. `None` once full.
fn push_branch(
    reply: &Reply,
    mut prefix: String,
    indent: usize,
    limits: Limits,
    lines: &mut Vec<(String, bool)>,
) -> Option<()> {
    let mut push = |prefix: &str, (text, was_cut)| {
        (lines.len() < limits.rows).then(|| lines.push((format!("{prefix}{text}"), was_cut)))
    };
    let Some(items) = reply.items().filter(|items| !items.is_empty()) else {
        return push(&prefix, cell(reply, limits.cell));
    };
    let mut next_prefix = || std::mem::replace(&mut prefix, " ".repeat(indent));
    let name = |name: &Reply| format!("{}:", cell(name, limits.cell).0).cyan();
    let (columns, first) = match reply {
        Reply::Map(table) => {
            return table.rows().try_for_each(|pair| match pair[1].items() {
                Some([_, ..]) => {
                    (lines.len() < limits.rows).then(|| {
                        lines.push((format!("{}{}", next_prefix(), name(&pair[0])), false))
                    })?;
                    push_branch(&pair[1], " ".repeat(indent + 2), indent + 2, limits, lines)
                }
                _ => push_branch(
                    &pair[1],
                    format!("{}{} ", next_prefix(), name(&pair[0])),
                    indent,
                    limits,
                    lines,
                ),
            });
        }
        Reply::Rows(table) => (&table.columns[..], 1),
        Reply::Slice(first, _) => (&[][..], *first),
        _ => (&[][..], 1),
    };
    let rows = items.chunks(columns.len().max(1));
    let digits = (first + rows.len() as i64 - 1).to_string().len().max(first.to_string().len());
    rows.zip(first..).try_for_each(|(row, number)| {
        let prefix = format!("{}{} ", next_prefix(), format!("{number:>digits$})").dimmed());
        let record = (!columns.is_empty())
            .then(|| Reply::record(columns.iter().map(AsRef::as_ref).zip(row.iter().cloned())));
        push_branch(record.as_ref().unwrap_or(&row[0]), prefix, indent + digits + 2, limits, lines)
    })
}

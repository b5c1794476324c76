//! The format for people: boxed tables that fit the terminal, and trees for nested replies.

use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use colored::Colorize;
use comfy_table::{CellAlignment, ContentArrangement, ContentLineStyle, LineStyle, TableStyle};

use super::{scalar, values};
use crate::model::{Reply, Unit};
use crate::syntax::{format_count, format_duration, format_size};

/// comfy-table lays out a whole table at once, so an endless one is drawn in pieces.
pub const ROWS_PER_TABLE: usize = 500;
/// A column narrower than this, borders included, is not worth showing.
const NARROWEST_COLUMN: usize = 9;

const STYLE: TableStyle = TableStyle::new()
    .top_border(LineStyle::new('╭', '─', '┬', '╮'))
    .header_lines(ContentLineStyle::new('│', '│', '│'))
    .header_separator(LineStyle::new('├', '─', '┼', '┤'))
    .content_lines(ContentLineStyle::new('│', '│', '│'))
    .bottom_border(LineStyle::new('╰', '─', '┴', '╯'));

/// How much of a reply is shown.
#[derive(Clone, Copy)]
pub struct Room {
    /// `None` off a terminal.
    pub width: Option<u16>,
    pub rows: usize,
    pub cell: usize,
}

impl Room {
    pub fn new(width: Option<u16>) -> Self {
        match width {
            Some(_) => Self { width, rows: ROWS_PER_TABLE, cell: 240 },
            None => Self { width, rows: usize::MAX, cell: 4000 },
        }
    }
}

pub fn write(reply: &Reply, room: Room, out: &mut dyn Write) -> io::Result<()> {
    let Some(cells) = reply.items() else {
        return match reply {
            Reply::Text(bytes) => values::write_text(bytes, room, out),
            Reply::Value(value) => values::write(value, values::decoded(value, None), room, out),
            Reply::Nil => writeln!(out, "{}", "(nil)".dimmed()),
            Reply::Status(_) => writeln!(out, "{}", cell(reply, room.cell).0.green()),
            _ => writeln!(out, "{}", cell(reply, room.cell).0.cyan()),
        };
    };
    let numbered = |title, first: i64, out: &mut dyn Write| {
        let shown = cells
            .iter()
            .take(room.rows)
            .zip(first..)
            .map(|(item, number)| [Reply::Int(number), item.clone()]);
        write_rows(&[title, "value"], &shown.flatten().collect::<Vec<_>>(), cells.len(), room, out)
    };
    match reply {
        Reply::Rows(table) => write_rows(&table.columns, cells, table.rows().len(), room, out),
        _ if cells.iter().any(|cell| cell.items().is_some()) => write_tree(reply, room, out),
        Reply::Map(table) => write_rows(&table.columns, cells, table.rows().len(), room, out),
        Reply::Slice(first, _) => numbered("index", *first, out),
        _ => numbered("#", 1, out),
    }
}

/// Draws the rows in `cells`, as many as there is room for, of `total` rows in all.
pub fn write_rows(
    columns: &[impl AsRef<str>],
    cells: &[Reply],
    total: usize,
    room: Room,
    out: &mut dyn Write,
) -> io::Result<()> {
    if total == 0 {
        return writeln!(out, "{}", "(empty)".dimmed());
    }
    let fitting = room
        .width
        .map_or(usize::MAX, |width| (usize::from(width) / NARROWEST_COLUMN).max(2))
        .min(columns.len());
    let rows: Vec<_> = cells.chunks(columns.len().max(1)).take(room.rows).collect();
    let mut was_cut = false;
    for rows in rows.chunks(ROWS_PER_TABLE) {
        let mut table = comfy_table::Table::new();
        table.load_style(STYLE);
        table.set_header(
            columns[..fitting]
                .iter()
                .map(|name| values::text_cell(name.as_ref().as_bytes(), room.cell).0),
        );
        for row in rows {
            table.add_row(row.iter().take(fitting).map(|reply| cell(reply, room.cell)).map(
                |(text, cut)| {
                    was_cut |= cut;
                    text
                },
            ));
        }
        for (index, column) in table.column_iter_mut().enumerate() {
            if rows.iter().all(|row| row.get(index).is_none_or(is_figure)) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        if let Some(width) = room.width {
            table.set_content_arrangement(ContentArrangement::Dynamic).set_width(width);
        }
        write_painted(&table, out)?;
    }
    let left_out = [
        (total > rows.len())
            .then(|| format!("{} more rows", format_count((total - rows.len()) as u64))),
        (fitting < columns.len()).then(|| format!("{} more columns", columns.len() - fitting)),
        was_cut.then(|| "long cells cut".into()),
    ];
    note_cut(
        Some(left_out.into_iter().flatten().collect::<Vec<_>>().join(", ").as_str())
            .filter(|what| !what.is_empty()),
        out,
    )
}

/// Colour goes on afterwards, as comfy-table would count its codes as text.
fn write_painted(table: &comfy_table::Table, out: &mut dyn Write) -> io::Result<()> {
    let bar = "│".dimmed().to_string();
    let mut in_header = true;
    table.lines().try_for_each(|line| {
        in_header &= !line.starts_with('├');
        match line.starts_with('│') {
            false => writeln!(out, "{}", line.dimmed()),
            true if in_header => writeln!(
                out,
                "{}",
                line.split('│')
                    .map(|name| name.cyan().bold().to_string())
                    .collect::<Vec<_>>()
                    .join(&bar)
            ),
            true => writeln!(out, "{}", line.replace('│', &bar)),
        }
    })
}

pub fn note_cut(left_out: Option<&str>, out: &mut dyn Write) -> io::Result<()> {
    left_out.map_or(Ok(()), |what| {
        writeln!(out, "{}", format!("… {what}; --raw or --json shows everything").dimmed())
    })
}

fn write_tree(reply: &Reply, room: Room, out: &mut dyn Write) -> io::Result<()> {
    let mut lines = Vec::new();
    let is_whole = push_branch(reply, String::new(), 0, room, &mut lines).is_some();
    lines.iter().try_for_each(|(line, _)| writeln!(out, "{line}"))?;
    let was_cut = lines.iter().any(|(_, was_cut)| *was_cut);
    note_cut(if is_whole { was_cut.then_some("long values cut") } else { Some("more lines") }, out)
}

/// Adds the lines of `reply`, the first behind `lead` and the others indented. `None` once full.
fn push_branch(
    reply: &Reply,
    mut lead: String,
    indent: usize,
    room: Room,
    lines: &mut Vec<(String, bool)>,
) -> Option<()> {
    let mut push = |lead: &str, (text, was_cut)| {
        (lines.len() < room.rows).then(|| lines.push((format!("{lead}{text}"), was_cut)))
    };
    let Some(items) = reply.items().filter(|items| !items.is_empty()) else {
        return push(&lead, cell(reply, room.cell));
    };
    let mut next_lead = || std::mem::replace(&mut lead, " ".repeat(indent));
    let name = |name: &Reply| format!("{}:", cell(name, room.cell).0).cyan();
    let (columns, first) = match reply {
        Reply::Map(table) => {
            return table.rows().try_for_each(|pair| match pair[1].items() {
                Some([_, ..]) => {
                    (lines.len() < room.rows).then(|| {
                        lines.push((format!("{}{}", next_lead(), name(&pair[0])), false))
                    })?;
                    push_branch(&pair[1], " ".repeat(indent + 2), indent + 2, room, lines)
                }
                _ => push_branch(
                    &pair[1],
                    format!("{}{} ", next_lead(), name(&pair[0])),
                    indent,
                    room,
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
        let lead = format!("{}{} ", next_lead(), format!("{number:>digits$})").dimmed());
        let record = (!columns.is_empty())
            .then(|| Reply::record(columns.iter().map(AsRef::as_ref).zip(row.iter().cloned())));
        push_branch(record.as_ref().unwrap_or(&row[0]), lead, indent + digits + 2, room, lines)
    })
}

fn is_figure(reply: &Reply) -> bool {
    matches!(
        reply,
        Reply::Nil
            | Reply::Int(_)
            | Reply::Float(_)
            | Reply::Number(_)
            | Reply::Quantity(..)
            | Reply::Ratio(_)
    )
}

/// A reply as a table's cell shows it: on one line, safe for a terminal, in friendly units.
pub fn friendly(reply: &Reply) -> String {
    cell(reply, Room::new(None).cell).0
}

fn cell(reply: &Reply, width: usize) -> (String, bool) {
    let whole = |text: String| (text, false);
    match reply {
        Reply::Nil => whole("(nil)".into()),
        Reply::Value(value) => values::cell(value, width),
        Reply::Quantity(amount, unit) => whole(quantity(*amount, *unit)),
        Reply::Ratio(share) => whole(format!("{:.1}%", share * 100.0)),
        _ => match reply.items() {
            None => values::text_cell(&scalar(reply).unwrap_or_default(), width),
            Some([]) => whole("(empty)".into()),
            Some(items) => nested_cell(items, matches!(reply, Reply::Map(_)), width),
        },
    }
}

fn nested_cell(items: &[Reply], is_map: bool, width: usize) -> (String, bool) {
    let (mut line, mut was_cut) = (String::new(), false);
    for (index, item) in items.iter().enumerate() {
        if line.len() > width {
            return (line + " …", true);
        }
        let (text, cut) = cell(item, width);
        line += if index == 0 {
            ""
        } else if is_map && index % 2 == 1 {
            "="
        } else {
            " "
        };
        line += &text;
        was_cut |= cut;
    }
    (line, was_cut)
}

fn quantity(amount: i64, unit: Unit) -> String {
    let size = amount.unsigned_abs();
    let sign = if amount < 0 { "-" } else { "" };
    let date = |since_1970: Duration| match since_1970.as_secs() {
        // The formatter stops at the year 9999.
        253_402_300_800.. => amount.to_string(),
        _ => humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + since_1970).to_string(),
    };
    match (unit, amount) {
        (Unit::Count, _) => format!("{sign}{}", format_count(size)),
        (Unit::Bytes, _) => format!("{sign}{}", format_size(size)),
        (_, -1) => "no expiry".into(),
        (_, -2) => "not found".into(),
        (_, ..0) => amount.to_string(),
        (Unit::Seconds, _) => format_duration(Duration::from_secs(size)),
        (Unit::Millis, _) => format_duration(Duration::from_millis(size)),
        (Unit::Micros, _) => format_duration(Duration::from_micros(size)),
        (Unit::UnixSeconds, _) => date(Duration::from_secs(size)),
        (Unit::UnixMillis, _) => date(Duration::from_millis(size)),
    }
}

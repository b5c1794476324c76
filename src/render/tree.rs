//! A nested reply as indented lines.

use std::io::{self, Write};

use colored::Colorize;

use super::cell::cell;
use super::limits::{Limits, note_cut};
use crate::model::Reply;

struct Tree {
    limits: Limits,
    lines: Vec<String>,
    has_cut_value: bool,
}

pub fn write(reply: &Reply, limits: Limits, out: &mut dyn Write) -> io::Result<()> {
    let mut tree = Tree { limits, lines: Vec::new(), has_cut_value: false };
    let left_out = match tree.add(reply, String::new(), 0) {
        Some(()) => tree.has_cut_value.then_some("long values cut"),
        None => Some("more lines"),
    };
    tree.lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    note_cut(left_out, out)
}

impl Tree {
    /// `None` once the tree has all the lines that it may.
    fn push(&mut self, line: String) -> Option<()> {
        (self.lines.len() < self.limits.rows).then(|| self.lines.push(line))
    }

    /// Adds the lines of `reply`, the first after `prefix` and the others indented.
    fn add(&mut self, reply: &Reply, mut prefix: String, indent: usize) -> Option<()> {
        let Some(items) = reply.items().filter(|items| !items.is_empty()) else {
            let (text, was_cut) = cell(reply, self.limits.cell);
            self.has_cut_value |= was_cut;
            return self.push(prefix + &text);
        };
        let mut next_prefix = || std::mem::replace(&mut prefix, " ".repeat(indent));
        let (columns, first) = match reply {
            Reply::Map(table) => {
                return table.rows().try_for_each(|pair| {
                    let name = (cell(&pair[0], self.limits.cell).0 + ":").cyan();
                    let lead = format!("{}{name}", next_prefix());
                    if pair[1].items().is_none_or(<[_]>::is_empty) {
                        return self.add(&pair[1], lead + " ", indent);
                    }
                    self.push(lead)?;
                    self.add(&pair[1], " ".repeat(indent + 2), indent + 2)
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
            let fields = columns.iter().map(AsRef::as_ref).zip(row.iter().cloned());
            let record = (!columns.is_empty()).then(|| Reply::record(fields));
            self.add(record.as_ref().unwrap_or(&row[0]), prefix, indent + digits + 2)
        })
    }
}

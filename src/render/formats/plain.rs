//! The format for pipes: exact bytes for one value, otherwise tab-separated lines.

use std::io::{self, Write};

use super::{Encoder, Sink, Stream};
use crate::model::{Error, Layout, Reply};
use crate::render::report::Report;
use crate::render::scalar::scalar;
use crate::render::style::Style;
use crate::syntax::{escape_controls, needs_quotes, quote};

pub struct Plain;

impl Encoder for Plain {
    fn layout(&self) -> Layout {
        Layout::Flat
    }

    fn takes_any_text(&self) -> bool {
        true
    }

    fn reply(&self, reply: &Reply, sink: Sink) -> io::Result<()> {
        write(reply, sink.style, sink.out)
    }

    fn report(&self, report: &Report, sink: Sink) -> io::Result<()> {
        self.reply(&report.flat(), sink)
    }

    fn failure(&self, _: &Error, sink: Sink) -> io::Result<()> {
        sink.out.write_all(if sink.style.null { b"(error)\0" } else { b"(error)\n" })
    }

    fn listing_row(&self, _: &mut Stream, row: &mut [Reply], sink: Sink) -> io::Result<()> {
        write_row(row, sink.style, sink.out)
    }

    fn escape_for_terminal(&self, output: Vec<u8>) -> Vec<u8> {
        let end = if matches!(output.last(), None | Some(b'\n')) { "" } else { "\n" };
        (escape_controls(&output) + end).into()
    }
}

fn write(reply: &Reply, style: Style, out: &mut dyn Write) -> io::Result<()> {
    let exact = !style.one_line && !style.null;
    match reply {
        Reply::Nil if !style.one_line => Ok(()),
        Reply::Value(value) if exact => out.write_all(&value.bytes),
        Reply::Map(table) | Reply::Rows(table) => {
            table.rows().try_for_each(|row| write_row(row, style, out))
        }
        _ => {
            let items = reply.items().unwrap_or(std::slice::from_ref(reply));
            items.chunks(1).try_for_each(|item| write_row(item, style, out))
        }
    }
}

/// One line, with whatever is nested in the cells spread over further cells.
fn write_row(cells: &[Reply], style: Style, out: &mut dyn Write) -> io::Result<()> {
    let mut separator: &[u8] = b"";
    let mut write_cell = |cell: &Reply| {
        out.write_all(std::mem::replace(&mut separator, if style.null { b"\0" } else { b"\t" }))?;
        match scalar(cell) {
            None => Ok(()),
            Some(bytes)
                if style.null || matches!(cell, Reply::Json(_)) || !needs_quotes(&bytes) =>
            {
                out.write_all(&bytes)
            }
            Some(bytes) => out.write_all(quote(&bytes).as_bytes()),
        }
    };
    cells.iter().try_for_each(|cell| each_leaf(cell, &mut write_cell))?;
    out.write_all(if style.null { b"\0" } else { b"\n" })
}

/// Calls `visit` with each scalar in `reply`, in order.
fn each_leaf<E>(reply: &Reply, visit: &mut impl FnMut(&Reply) -> Result<(), E>) -> Result<(), E> {
    match reply.items() {
        Some(items) => items.iter().try_for_each(|item| each_leaf(item, visit)),
        None => visit(reply),
    }
}

//! JSON that is valid whatever the bytes.

use std::io::{self, Write};

use super::{Encoder, Sink, Stream};
use crate::model::{Error, Layout, Reply, Table, Unit};
use crate::render::report::Report;
use crate::render::scalar::scalar;

use crate::syntax::json::{write_bytes, write_joined};
use crate::syntax::{is_unsafe, mask_passwords};

pub struct Json;

impl Encoder for Json {
    fn layout(&self) -> Layout {
        Layout::Document
    }

    fn reply(&self, reply: &Reply, sink: Sink) -> io::Result<()> {
        write(reply, sink.out)?;
        writeln!(sink.out)
    }

    fn report(&self, report: &Report, sink: Sink) -> io::Result<()> {
        self.reply(&report.document(), sink)
    }

    fn failure(&self, error: &Error, sink: Sink) -> io::Result<()> {
        self.reply(&Reply::Error(error.clone()), sink)
    }

    fn listing_row(&self, stream: &mut Stream, row: &mut [Reply], sink: Sink) -> io::Result<()> {
        sink.out.write_all(if stream.rows == 1 { b"[" } else { b"," })?;
        match row {
            [item] => write(item, sink.out),
            _ => write_object(&stream.columns, row, sink.out),
        }
    }

    fn listing_end(&self, stream: &mut Stream, sink: Sink) -> io::Result<()> {
        sink.out.write_all(if stream.rows == 0 { b"[]\n" } else { b"]\n" })
    }

    fn feed_row(&self, stream: &mut Stream, row: &mut [Reply], sink: Sink) -> io::Result<()> {
        write_object(&stream.columns, row, sink.out)?;
        writeln!(sink.out)
    }

    fn escape_for_terminal(&self, output: Vec<u8>) -> Vec<u8> {
        let escaped = |character| {
            if is_unsafe(character) && character != '\n' {
                format!("\\u{:04x}", character as u32)
            } else {
                character.into()
            }
        };
        String::from_utf8_lossy(&output).chars().map(escaped).collect::<String>().into()
    }
}

/// One document, with no newline.
pub(super) fn write(reply: &Reply, out: &mut (dyn Write + '_)) -> io::Result<()> {
    match reply {
        Reply::Nil | Reply::Quantity(-1, Unit::Ttl) => out.write_all(b"null"),
        Reply::List(items) => write_joined(*b"[]", items, out, write),
        Reply::Slice(_, items) => write_joined(*b"[]", items, out, write),
        Reply::Rows(table) => write_joined(*b"[]", table.rows(), out, |row, out| {
            write_object(&table.columns, row, out)
        }),
        Reply::Map(table) => write_map(table, out),
        Reply::Error(error) => {
            write_object(&["error"], &[Reply::text(mask_passwords(error.message()))], out)
        }
        Reply::Float(number) | Reply::Ratio(number) | Reply::Rate(number)
            if !number.is_finite() =>
        {
            write_bytes(&scalar(reply).unwrap_or_default(), out)
        }
        Reply::Status(_)
        | Reply::Text(_)
        | Reply::Highlighted(_)
        | Reply::Value(_)
        | Reply::Item(_) => write_bytes(&scalar(reply).unwrap_or_default(), out),
        _ => out.write_all(&scalar(reply).unwrap_or_default()),
    }
}

fn write_object(
    names: &[impl AsRef<str>],
    values: &[Reply],
    out: &mut dyn Write,
) -> io::Result<()> {
    write_joined(*b"{}", names.iter().zip(values), out, |(name, value), out| {
        write_member(name.as_ref().as_bytes(), value, out)
    })
}

fn write_map(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    if table.rows().all(|pair| scalar(&pair[0]).is_some_and(|name| str::from_utf8(&name).is_ok())) {
        write_joined(*b"{}", table.rows(), out, |pair, out| {
            write_member(&scalar(&pair[0]).unwrap_or_default(), &pair[1], out)
        })
    } else {
        write_joined(*b"[]", table.rows(), out, |pair, out| write_joined(*b"[]", pair, out, write))
    }
}

fn write_member(name: &[u8], value: &Reply, out: &mut dyn Write) -> io::Result<()> {
    write_bytes(name, out)?;
    out.write_all(b":")?;
    write(value, out)
}

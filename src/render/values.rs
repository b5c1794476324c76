//! Stored values: decoded for a terminal, or on request.

use std::io::{self, Write};

use colored::Colorize;

use super::limits::{Limits, note_cut};
use crate::decode::{self, Decoded, Decoding, JsonAllowance, ValueView};
use crate::model::{Error, ErrorKind, Reply, Result, Value};
use crate::syntax::{escape_controls, format_size, quote_if_needed};

/// Only values up to this size are decoded for a cell, which shows little of them anyway.
const LARGEST_DECODED_CELL: usize = 256 << 10;

/// Replaces every stored value with its hex or decoded form.
pub fn apply(view: ValueView, reply: &mut Reply) -> Result<()> {
    apply_within(&mut JsonAllowance::new(reply.weight()), view, reply)
}

fn apply_within(allowance: &mut JsonAllowance, view: ValueView, reply: &mut Reply) -> Result<()> {
    *reply = match (&*reply, view) {
        (Reply::Value(value), ValueView::Hex) => Reply::text(hex(&value.bytes)),
        (Reply::Value(value), ValueView::Decoded(decoding)) => {
            let json = allowance.json_of(&decoded(value, decoding)?);
            Reply::Json(json.ok_or_else(|| undecodable("it is larger than 256 MB as JSON"))?)
        }
        (Reply::Text(name), ValueView::Decoded(_))
            if let Some(name) = decode::decode_name(name) =>
        {
            Reply::text(name)
        }
        _ => {
            let mut items = reply.items_mut().iter_mut();
            return items.try_for_each(|item| apply_within(allowance, view, item));
        }
    };
    Ok(())
}

pub fn decoded(value: &Value, decoding: Decoding) -> Result<Decoded> {
    decoding.decode(&value.bytes, value.flags).map_err(undecodable)
}

fn undecodable(reason: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Local, format!("cannot decode the value: {reason}"))
        .try_this("--decode=FORMAT overrides the guess; --raw and --hex show the bytes")
}

fn hex(bytes: &[u8]) -> Vec<u8> {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| b"0123456789abcdef"[usize::from(digit)]).collect()
}

/// A value by itself: text as it is, anything else under a line that says what it is.
pub fn write(
    value: &Value,
    decoded: Result<Decoded>,
    limits: Limits,
    out: &mut dyn Write,
) -> io::Result<()> {
    match decoded {
        Ok(decoded) if decoded.is_plain_text() => write_text(&value.bytes, limits, out),
        Ok(decoded) => {
            writeln!(out, "{}", decoded.headline().dimmed())?;
            let was_cut = decoded.write_tree(&mut &mut *out, limits.rows)?;
            note_cut(was_cut.then_some("more lines"), out)
        }
        Err(reason) => {
            writeln!(out, "{}", escape_controls(reason.message().as_bytes()).yellow())?;
            if str::from_utf8(&value.bytes).is_ok() {
                write_text(&value.bytes, limits, out)
            } else {
                write_hex(value, limits, out)
            }
        }
    }
}

pub fn write_hex(value: &Value, limits: Limits, out: &mut dyn Write) -> io::Result<()> {
    let was_cut = decode::write_hex_dump(&value.bytes, &mut &mut *out, limits.rows)?;
    note_cut(was_cut.then_some("more lines"), out)
}

pub fn write_text(bytes: &[u8], limits: Limits, out: &mut dyn Write) -> io::Result<()> {
    if bytes.is_empty() {
        return writeln!(out, "\"\"");
    }
    let lines =
        memchr::memchr_iter(b'\n', bytes).nth(limits.rows - 1).map_or(bytes.len(), |end| end + 1);
    let (start, rest) = split_between_characters(bytes, lines.min(limits.rows.saturating_mul(100)));
    for line in start.split_inclusive(|byte| *byte == b'\n') {
        let line = line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line);
        writeln!(out, "{}", escape_controls(line))?;
    }
    let left_out = (!rest.is_empty()).then(|| format_size(rest.len() as u64) + " more");
    note_cut(left_out.as_deref(), out)
}

/// A value on one line, and whether it was cut to `width` characters.
pub fn cell(value: &Value, width: usize) -> (String, bool) {
    let decoded = (value.bytes.len() <= LARGEST_DECODED_CELL)
        .then(|| decode::decode_preview(&value.bytes, value.flags))
        .flatten();
    match decoded.filter(|decoded| !decoded.is_plain_text() && !decoded.is_opaque()) {
        Some(decoded) => {
            let line = decoded.one_line(width);
            let was_cut = line.ends_with('…');
            (line, was_cut)
        }
        None => text_cell(&value.bytes, width),
    }
}

/// A key or field name. One that is serialized is decoded, and marked as such.
pub fn name_cell(name: &[u8], width: usize) -> (String, bool) {
    match decode::decode_name(name) {
        Some(name) => text_cell(format!("{name} (Java)").as_bytes(), width),
        None => text_cell(name, width),
    }
}

pub fn text_cell(bytes: &[u8], width: usize) -> (String, bool) {
    let (start, rest) = split_between_characters(bytes, width * 4);
    let mut text = quote_if_needed(start).into_owned();
    let end = text.char_indices().nth(width).map(|(end, _)| end);
    let end = end.or((!rest.is_empty()).then_some(text.len()));
    if let Some(end) = end {
        text.replace_range(end.., "…");
    }
    (text, end.is_some())
}

pub fn split_between_characters(bytes: &[u8], most: usize) -> (&[u8], &[u8]) {
    let starts_character = |at: &usize| bytes.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
    let end = most.min(bytes.len());
    bytes.split_at((end.saturating_sub(3)..=end).rev().find(starts_character).unwrap_or(end))
}

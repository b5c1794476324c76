//! A value or a page of members, made ready to draw.

use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::decode::{ValueView, write_hex_dump};
use crate::frontend::browse::widgets::page::Page;
use crate::model::{Bytes, Reply, Value};
use crate::render::{friendly, styled};
use crate::syntax::escape_controls;

/// Together they bound the time that wrapping a value takes at a key press.
const MAX_LINES: usize = 10_000;
const MAX_TEXT_BYTES: usize = 500_000;

/// Offsets in the lines that are shown need five of the dump's eight digits. Without the others it
/// fits a pane of 80 columns.
const UNUSED_DIGITS: usize = 3;

#[derive(Default)]
pub struct Document {
    /// Such as `zlib → PHP serialize, 1.2 kB → 6.0 kB`.
    pub headline: Option<String>,
    pub page: Page,
}

impl Document {
    /// A value that cannot be decoded is shown as it is, under the reason.
    pub fn of(value: &Value, view: ValueView) -> Self {
        let ValueView::Decoded(decoding) = view else {
            return Self { headline: None, page: hex(&value.bytes) };
        };
        let (headline, page) = match decoding.decode(&value.bytes, value.flags) {
            Ok(decoded) if decoded.is_plain_text() => (None, plain(&value.bytes)),
            Ok(decoded) if decoded.is_opaque() => (Some(decoded.headline()), hex(&value.bytes)),
            Ok(decoded) => {
                let mut text = Vec::new();
                let was_cut = decoded.write_tree(&mut text, MAX_LINES).unwrap_or(true);
                (Some(decoded.headline()), Page::new(lines(&text, was_cut)))
            }
            Err(reason) => {
                let page = if str::from_utf8(&value.bytes).is_ok() { plain } else { hex };
                (Some(format!("not decoded: {reason}")), page(&value.bytes))
            }
        };
        Self { headline: headline.map(|text| escape_controls(text.as_bytes())), page }
    }

    pub fn from_lines(lines: Vec<Line<'static>>) -> Self {
        Self { headline: None, page: Page::new(lines) }
    }
}

fn plain(bytes: &[u8]) -> Page {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_TEXT_BYTES)]);
    let text = escape_controls(start.replace("\r\n", "\n").as_bytes());
    Page::new(lines(text.as_bytes(), bytes.len() > MAX_TEXT_BYTES))
}

fn hex(bytes: &[u8]) -> Page {
    let mut dump = Vec::new();
    let was_cut = write_hex_dump(bytes, &mut dump, MAX_LINES).unwrap_or(true);
    let rows = dump.split_inclusive(|byte| *byte == b'\n').flat_map(|row| &row[UNUSED_DIGITS..]);
    Page::unwrapped(lines(&rows.copied().collect::<Vec<_>>(), was_cut))
}

fn lines(text: &[u8], was_cut: bool) -> Vec<Line<'static>> {
    let mut lines =
        styled::lines(&String::from_utf8_lossy(&text[..text.len().min(MAX_TEXT_BYTES)]));
    if was_cut || text.len() > MAX_TEXT_BYTES || lines.len() > MAX_LINES {
        lines.truncate(MAX_LINES);
        lines.push("… the rest is not shown; `get KEY --out FILE` saves it all".dim().into());
    }
    lines
}

pub struct Member {
    pub cells: Vec<String>,
    /// What `edit` calls it, if it can be edited by itself.
    pub field: Option<Bytes>,
    pub content: Reply,
}

pub struct MemberPage {
    pub titles: Vec<String>,
    pub members: Vec<Member>,
    pub is_last: bool,
}

impl MemberPage {
    pub fn of(page: Reply, is_last: bool) -> Self {
        let member = |row: &[Reply], field: Option<Bytes>| {
            // The stored bytes, or else a stream entry's fields.
            let content = row.iter().find(|cell| matches!(cell, Reply::Value(_))).or(row.last());
            let content = content.cloned().unwrap_or_default();
            Member { cells: row.iter().map(friendly).collect(), field, content }
        };
        let (titles, members) = match &page {
            Reply::Map(table) | Reply::Rows(table) => {
                let field = |row: &[Reply]| {
                    row[0].as_bytes().filter(|_| matches!(page, Reply::Map(_))).map(Bytes::from)
                };
                let titles = table.columns.iter().map(|column| column.title().into());
                (titles.collect(), table.rows().map(|row| member(row, field(row))).collect())
            }
            Reply::Slice(first, items) => {
                let members = items.iter().zip(*first..).map(|(item, index)| {
                    member(&[Reply::Int(index), item.clone()], Some(index.to_string().into()))
                });
                (vec!["index".into(), "value".into()], members.collect())
            }
            _ => {
                let items = page.items().unwrap_or_default().chunks(1);
                (vec!["member".into()], items.map(|item| member(item, None)).collect())
            }
        };
        Self { titles, members, is_last }
    }
}

impl Member {
    pub fn document(content: &Reply, view: ValueView) -> Document {
        let fields = match content {
            Reply::Value(value) => return Document::of(value, view),
            fields => fields.items().unwrap_or_default().chunks_exact(2),
        };
        let lines = fields.flat_map(|field| {
            let mut value = Self::document(&field[1], view).page.into_lines();
            value.iter_mut().for_each(|line| line.spans.insert(0, "  ".into()));
            [friendly(&field[0]).blue().into()].into_iter().chain(value)
        });
        Document::from_lines(lines.take(MAX_LINES).collect())
    }
}

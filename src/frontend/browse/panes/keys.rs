//! The keys of the selected prefix.

use std::time::Instant;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Span;
use ratatui::widgets::Widget;

use crate::frontend::browse::data::ScanState;
use crate::frontend::browse::data::inventory::Keys;
use crate::frontend::browse::data::key_list::{Order, Query};
use crate::frontend::browse::widgets::list::{Column, List, Motion};
use crate::frontend::browse::widgets::{Focus, distinct_name, frame, name, type_label};
use crate::model::{Bytes, Ttl};
use crate::render::friendly;

use crate::syntax::{format_count, format_keys, format_size};
use crate::tools::cells;
use crate::tools::prefixes::segments::parts;
use crate::tools::prefixes::tree::DEEPEST;

/// The columns beside the name, with their gaps.
const DETAILS_WIDTH: u16 = 24;
/// The rows this close to the selection decide how names are shortened.
const NEARBY: usize = 100;

#[derive(Default)]
pub struct KeysPane {
    pub query: Query,
    pub list: List,
    keys: Keys,
    /// The selection follows it as the scan adds keys above it.
    chosen: Option<Bytes>,
}

impl KeysPane {
    /// Empties the list until the keys for `query` arrive.
    pub fn ask(&mut self, query: Query) {
        *self = Self { query, ..Self::default() };
    }

    pub fn replace(&mut self, keys: Keys) {
        if keys.query != self.query {
            return;
        }
        self.keys = keys;
        let Some(chosen) = &self.chosen else { return };
        match self.keys.entries.iter().position(|entry| entry.info.key == *chosen) {
            Some(row) => self.list.selected = row,
            None => self.go(Motion::Rows(0)),
        }
    }

    pub fn len(&self) -> usize {
        self.keys.entries.len()
    }

    pub fn state(&self) -> &ScanState {
        &self.keys.state
    }

    pub fn selected(&self) -> Option<&[u8]> {
        self.keys.entries.get(self.list.selected).map(|entry| &entry.info.key[..])
    }

    pub fn go(&mut self, motion: Motion) {
        self.list.go(motion, self.len());
        self.chosen = self.selected().map(Bytes::from).or(self.chosen.take());
    }

    pub fn draw(&mut self, area: Rect, screen: &mut Buffer, prefix: Option<&[u8]>, focus: Focus) {
        let Keys { entries, matched, state, .. } = &self.keys;
        let total = match state {
            ScanState::Complete => format_keys(*matched),
            _ => format!("{}+ keys", format_count(*matched)),
        };
        let footer = match *matched > entries.len() as u64 {
            true => format!("the first {} of {total}", format_count(entries.len() as u64)),
            false => total,
        };
        let area = frame(area, screen, &prefix.map_or("all keys".into(), name), &footer, focus);
        if entries.is_empty() {
            let text = if *state == ScanState::Running { "Scanning…" } else { "No keys." };
            return text.dim().render(area, screen);
        }
        let title = |text: &str, order| {
            let arrow =
                if (order == Order::Size) == self.query.is_reversed { '↑' } else { '↓' };
            if self.query.order == order { format!("{text} {arrow}") } else { text.to_owned() }
        };
        let columns = [
            Column::wide(title("key", Order::Name), 1),
            Column::text(title("type", Order::Type), 6),
            Column::number(title("size", Order::Size), 8),
            Column::number(title("TTL", Order::Ttl), 7),
        ];
        let (now, name_width) = (Instant::now(), area.width.saturating_sub(DETAILS_WIDTH).into());
        let near = &entries[self.list.selected.min(entries.len()).saturating_sub(NEARBY)..];
        let near: Vec<_> = near.iter().take(2 * NEARBY).map(|entry| &entry.info.key[..]).collect();
        // Where a prefix's names do not fit, the parts that they all start with are left out.
        let is_narrow = prefix.is_some() && near.iter().any(|key| key.len() > name_width);
        let start = if is_narrow { shared_parts(&near) } else { b"" };
        let short_name = |row: usize| match entries[row].info.key.strip_prefix(start) {
            Some(rest @ [_, ..]) if start.len() > 1 => format!("…{}", name(rest)),
            _ => name(&entries[row].info.key),
        };
        self.list.draw((area, screen), &columns, entries.len(), focus, |row| {
            let info = &entries[row].info;
            vec![
                distinct_name(row, entries.len(), name_width, short_name).into(),
                type_label(info.key_type.as_ref()),
                info.bytes.map_or("?".dim(), |bytes| format_size(bytes).into()),
                ttl_label(entries[row].ttl_at(now)),
            ]
        });
    }
}

fn shared_parts<'a>(keys: &[&'a [u8]]) -> &'a [u8] {
    let Some(&first) = keys.first() else { return b"" };
    let ends = parts(first).take(DEEPEST.into()).scan(0, |end, (part, separator)| {
        *end += part.len() + separator.len();
        (!separator.is_empty()).then_some(&first[..*end])
    });
    ends.take_while(|start| keys.iter().all(|key| key.starts_with(start)))
        .last()
        .unwrap_or_default()
}

pub fn ttl_label(ttl: Option<Ttl>) -> Span<'static> {
    match ttl {
        None => "?".dim(),
        Some(Ttl::Persistent) => "none".dim(),
        Some(Ttl::Left(left)) if left.is_zero() => "expired".red(),
        left => friendly(&cells::ttl(left)).into(),
    }
}

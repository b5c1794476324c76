//! The prefixes, with their keys and memory.

use std::collections::HashSet;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use crate::frontend::browse::data::ScanState;
use crate::frontend::browse::data::inventory::Tree;
use crate::frontend::browse::widgets::list::{Column, List, Motion};
use crate::frontend::browse::widgets::{Focus, frame, name};
use crate::model::Bytes;
use crate::render::friendly;
use crate::syntax::{Glob, format_count, format_size};
use crate::tools::cells::share;
use crate::tools::prefixes::tree::{Prefix, Tally};

#[derive(Default)]
pub struct TreePane {
    /// Its first prefix stands for all keys.
    tree: Tree,
    pub list: List,
    /// The indexes of the prefixes that are not folded away.
    rows: Vec<usize>,
    unfolded: HashSet<Bytes>,
    /// It stays while a new scan has not come to it, and follows it when the order changes.
    chosen: Option<Bytes>,
}

impl TreePane {
    pub fn replace(&mut self, mut tree: Tree) {
        // A key with no separator or id is listed as a prefix of its own.
        tree.prefixes.retain(|prefix| prefix.pattern.contains(&b'*'));
        tree.prefixes.insert(0, Prefix { pattern: b"*".into(), depth: 0, tally: tree.total });
        self.tree = tree;
        self.arrange();
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn total(&self) -> Tally {
        self.tree.total
    }

    pub fn state(&self) -> &ScanState {
        &self.tree.state
    }

    /// `None` for all keys.
    pub fn chosen(&self) -> Option<&[u8]> {
        self.chosen.as_deref()
    }

    /// Only the `*` of a prefix is special.
    pub fn pattern(&self) -> Glob {
        let pieces = self.chosen().unwrap_or(b"*").split(|byte| *byte == b'*');
        let pieces: Vec<_> =
            pieces.map(|piece| Glob::new("").behind(piece).as_bytes().to_vec()).collect();
        Glob::new(pieces.join(&b'*'))
    }

    pub fn go(&mut self, motion: Motion) {
        self.list.go(motion, self.len());
        self.choose(self.list.selected);
    }

    pub fn choose(&mut self, row: usize) {
        self.list.selected = row;
        self.chosen = self.selected().filter(|_| row > 0).map(|prefix| prefix.pattern.clone());
    }

    pub fn can_unfold(&self) -> bool {
        self.rows.get(self.list.selected).is_some_and(|&index| {
            self.has_children(index) && !self.unfolded.contains(&self.tree.prefixes[index].pattern)
        })
    }

    pub fn unfold(&mut self) {
        self.unfolded.extend(self.chosen.clone());
        self.arrange();
    }

    /// Folds the selected prefix, or else goes to the one above it.
    pub fn fold(&mut self) {
        let Some((chosen, depth)) =
            self.chosen.clone().zip(self.selected().map(|prefix| prefix.depth))
        else {
            return;
        };
        if !self.unfolded.remove(&chosen) {
            let above = &self.rows[..self.list.selected];
            self.choose(
                above
                    .iter()
                    .rposition(|&index| self.tree.prefixes[index].depth < depth)
                    .unwrap_or(0),
            );
        }
        self.arrange();
    }

    fn selected(&self) -> Option<&Prefix> {
        self.rows.get(self.list.selected).map(|&index| &self.tree.prefixes[index])
    }

    fn has_children(&self, index: usize) -> bool {
        matches!(&self.tree.prefixes[index..], [this, next, ..] if this.depth > 0 && next.depth > this.depth)
    }

    fn arrange(&mut self) {
        let (prefixes, mut deepest) = (&self.tree.prefixes, 1);
        let is_visible = |&index: &usize| {
            let Prefix { pattern, depth, .. } = &prefixes[index];
            let is_visible = *depth <= deepest;
            if is_visible {
                deepest = depth + u8::from(*depth == 0 || self.unfolded.contains(pattern));
            }
            is_visible
        };
        self.rows = (0..prefixes.len()).filter(is_visible).collect();
        let row = self
            .rows
            .iter()
            .position(|&index| Some(&prefixes[index].pattern) == self.chosen.as_ref());
        self.list.selected = row.unwrap_or(0);
        if row.is_none() && self.tree.state != ScanState::Running {
            self.chosen = None;
        }
    }

    /// `+` marks a figure that may be too low.
    fn figures(&self, prefix: &Prefix, count: fn(u64) -> String) -> [String; 2] {
        let is_partial =
            self.tree.state != ScanState::Complete || self.tree.was_pruned && prefix.depth > 0;
        let mark = |is_partial| if is_partial { "+" } else { "" };
        let memory = match prefix.tally.weight {
            0 if self.tree.lacks_sizes => "?".into(),
            bytes => format_size(bytes) + mark(is_partial || self.tree.lacks_sizes),
        };
        [count(prefix.tally.keys) + mark(is_partial), memory]
    }

    /// The selected prefix in words.
    pub fn summary(&self) -> Vec<Line<'static>> {
        let Some(prefix) = self.selected().filter(|prefix| prefix.tally.keys > 0) else {
            return Vec::new();
        };
        let (Tally { keys, weight, marked }, total) = (prefix.tally, self.tree.total);
        let [count, memory] = self.figures(prefix, format_count);
        let line = |label: &str, figure: String, part, whole| {
            let share = if whole == 0 { String::new() } else { friendly(&share(part, whole)) };
            let filled = (part as f64 / whole as f64 * 12.0).ceil() as usize;
            let (done, rest) = ("━".repeat(filled), "─".repeat(12_usize.saturating_sub(filled)));
            Line::from_iter([
                format!("{label:9}").dim(),
                format!("{figure:>11} ").bold(),
                done.cyan(),
                rest.dim(),
                format!(" {share:>6}").into(),
            ])
        };
        let mut lines = vec![
            line("keys", count, keys, total.keys),
            line("memory", memory, weight, total.weight),
            line("no expiry", format_count(marked), marked, keys),
        ];
        if !self.tree.lacks_sizes {
            lines.push(Line::from_iter([
                "mean size".dim(),
                format!("{:>11}", format_size(weight / keys)).bold(),
            ]));
        }
        lines
    }

    pub fn draw(&mut self, area: Rect, screen: &mut Buffer, focus: Focus) {
        let footer = if self.tree.state == ScanState::Complete { "" } else { "+ partial" };
        let area = frame(area, screen, "Prefixes", footer, focus);
        let [count, memory] = self
            .tree
            .prefixes
            .first()
            .map(|all| self.figures(all, short_count))
            .unwrap_or_default();
        let extra = u16::from(self.tree.was_pruned);
        let columns = [
            Column::wide("prefix", 1),
            Column::number("keys", (count.len() as u16 + extra).max(4)),
            Column::number("memory", 8 + extra.max(memory.ends_with('+').into())),
        ];
        let mut list = std::mem::take(&mut self.list);
        list.draw((area, screen), &columns, self.len(), focus, |row| {
            let [count, memory] = self.figures(&self.tree.prefixes[self.rows[row]], short_count);
            vec![self.label(self.rows[row]), count.into(), memory.into()]
        });
        self.list = list;
    }

    /// A prefix is shown without the start that it has from the one above it.
    fn label(&self, index: usize) -> Span<'static> {
        let Prefix { pattern, depth, .. } = &self.tree.prefixes[index];
        let Some(level) = depth.checked_sub(1) else { return "all keys".into() };
        let parent = self.tree.prefixes[..index].iter().rfind(|above| above.depth < *depth);
        let own =
            parent.and_then(|parent| pattern.strip_prefix(parent.pattern.strip_suffix(b"*")?));
        let mark = match (self.has_children(index), self.unfolded.contains(pattern)) {
            (false, _) => ' ',
            (true, false) => '▸',
            (true, true) => '▾',
        };
        format!("{}{mark} {}", "  ".repeat(level.into()), name(own.unwrap_or(pattern))).into()
    }
}

fn short_count(count: u64) -> String {
    match count {
        ..100_000 => format_count(count),
        100_000..1_000_000 => format!("{:>5}k", count / 1000),
        _ => format!("{:>5.1}M", (count / 100_000) as f64 / 10.0),
    }
}

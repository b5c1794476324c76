//! The prefixes, with their keys and memory.

use std::collections::HashSet;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::frontend::browse::data::ScanState;
use crate::frontend::browse::data::inventory::Tree;
use crate::frontend::browse::widgets::list::{Column, List, Motion};
use crate::frontend::browse::widgets::{Focus, distinct_name, frame, name};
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
        let pieces = pieces.map(|piece| Glob::new("").behind(piece).as_bytes().to_vec());
        Glob::new(Vec::from_iter(pieces).join(&b'*'))
    }

    pub fn go(&mut self, motion: Motion) {
        self.list.go(motion, self.len());
        self.choose(self.list.selected);
    }

    fn choose(&mut self, row: usize) {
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
        let (Some(chosen), Some(&Prefix { depth, .. })) = (self.chosen.clone(), self.selected())
        else {
            return;
        };
        if !self.unfolded.remove(&chosen) {
            let is_above = |&index: &usize| self.tree.prefixes[index].depth < depth;
            self.choose(self.rows[..self.list.selected].iter().rposition(is_above).unwrap_or(0));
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
        let is_chosen = |&index: &usize| Some(&prefixes[index].pattern) == self.chosen.as_ref();
        let row = self.rows.iter().position(is_chosen);
        self.list.selected = row.unwrap_or(0);
        if row.is_none() && self.tree.state != ScanState::Running {
            self.chosen = None;
        }
    }

    /// The number of keys and their memory. `+` marks one that may be too low.
    fn totals(&self, prefix: &Prefix, count: fn(u64) -> String) -> [String; 2] {
        let is_partial =
            self.tree.state != ScanState::Complete || self.tree.was_pruned && prefix.depth > 0;
        let mark = |is_partial| if is_partial { "+" } else { "" };
        let memory = match prefix.tally.weight {
            0 if self.tree.lacks_sizes => "?".into(),
            bytes => format_size(bytes) + mark(is_partial || self.tree.lacks_sizes),
        };
        [count(prefix.tally.keys) + mark(is_partial), memory]
    }

    /// The selected prefix's share of the keys and the memory.
    pub fn summary(&self) -> Vec<Line<'static>> {
        let Some(prefix) = self.selected().filter(|prefix| prefix.tally.keys > 0) else {
            return Vec::new();
        };
        let (Tally { keys, weight, marked }, total) = (prefix.tally, self.tree.total);
        let [count, memory] = self.totals(prefix, format_count);
        let line = |label: &str, total: String, part, whole| {
            let share = if whole == 0 { String::new() } else { friendly(&share(part, whole)) };
            let filled = (part as f64 / whole as f64 * 12.0).ceil() as usize;
            let (done, rest) = ("━".repeat(filled), "─".repeat(12_usize.saturating_sub(filled)));
            Line::from_iter([
                format!("{label:9}").dim(),
                format!("{total:>11} ").bold(),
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
            let mean = format!("{:>11}", format_size(weight / keys));
            lines.push(Line::from_iter(["mean size".dim(), mean.bold()]));
        }
        lines
    }

    pub fn draw(&mut self, area: Rect, screen: &mut Buffer, focus: Focus) {
        let footer = if self.tree.state == ScanState::Complete { "" } else { "+ partial" };
        let area = frame(area, screen, "Prefixes", footer, focus);
        let all = self.tree.prefixes.first().map(|all| self.totals(all, short_count));
        let [count, memory] = all.unwrap_or_default();
        let extra = u16::from(self.tree.was_pruned);
        let count_width = (count.len() as u16 + extra).max(4);
        let memory_width = 8 + extra.max(memory.ends_with('+').into());
        let name_width = area.width.saturating_sub(count_width + memory_width + 2);
        let columns = [
            Column::wide("prefix", 1),
            Column::number("keys", count_width),
            Column::number("memory", memory_width),
        ];
        let mut list = std::mem::take(&mut self.list);
        list.draw((area, screen), &columns, self.len(), focus, |row| {
            let [count, memory] = self.totals(&self.tree.prefixes[self.rows[row]], short_count);
            vec![self.label(row, name_width.into()).into(), count.into(), memory.into()]
        });
        self.list = list;
    }

    /// A prefix is shown without the start that it has from the one above it.
    fn own_name(&self, row: usize) -> String {
        let Prefix { pattern, depth, .. } = &self.tree.prefixes[self.rows[row]];
        let parent =
            self.tree.prefixes[..self.rows[row]].iter().rfind(|above| above.depth < *depth);
        let own =
            parent.and_then(|parent| pattern.strip_prefix(parent.pattern.strip_suffix(b"*")?));
        name(own.unwrap_or(pattern))
    }

    fn label(&self, row: usize, width: usize) -> String {
        let index = self.rows[row];
        let Prefix { pattern, depth, .. } = &self.tree.prefixes[index];
        let Some(level) = depth.checked_sub(1) else { return "all keys".into() };
        let width = width.saturating_sub(2 * usize::from(*depth));
        let own = distinct_name(row, self.len(), width, |row| self.own_name(row));
        let mark = match (self.has_children(index), self.unfolded.contains(pattern)) {
            (false, _) => ' ',
            (true, false) => '▸',
            (true, true) => '▾',
        };
        format!("{}{mark} {own}", "  ".repeat(level.into()))
    }
}

fn short_count(count: u64) -> String {
    match count {
        ..100_000 => format_count(count),
        100_000..1_000_000 => format!("{:>5}k", count / 1000),
        _ => format!("{:>5.1}M", (count / 100_000) as f64 / 10.0),
    }
}

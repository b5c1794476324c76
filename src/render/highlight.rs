//! Text with highlighted parts, in a table's cell.
//!
//! A table is laid out without colours. Until then, each highlighted character is followed by a
//! mark that has no width, and that is escaped wherever data has it.

use colored::Colorize;

use super::values::split_between_characters;
use crate::model::Highlighted;
use crate::syntax::{escape, is_unsafe};

const MARK: char = '\u{2069}';
/// A long text is shown from this many bytes before its first highlight.
const LEAD: usize = 30;

/// About `width` bytes around the first highlight, with marks, and whether anything was cut.
pub fn marked(Highlighted { text, ranges }: &Highlighted, width: usize) -> (String, bool) {
    let first = ranges.first().filter(|_| text.len() > width).map_or(0, |range| range.start);
    let (before, rest) = split_between_characters(text, first.saturating_sub(LEAD));
    let (shown, after) = split_between_characters(rest, width);
    let within = |at: usize| at.saturating_sub(before.len()).min(shown.len());
    let (mut cell, mut done) = (String::from(if before.is_empty() { "" } else { "…" }), 0);
    for range in ranges {
        cell += &escape(&shown[done..within(range.start)], is_unsafe);
        done = within(range.end);
        for character in escape(&shown[within(range.start)..done], is_unsafe).chars() {
            // Lines are wrapped at spaces, which would part one from its mark.
            cell.extend([character].into_iter().chain((character != ' ').then_some(MARK)));
        }
    }
    cell += &escape(&shown[done..], is_unsafe);
    cell += if after.is_empty() { "" } else { "…" };
    (cell, shown.len() < text.len())
}

pub fn unmarked(text: &Highlighted, width: usize) -> (String, bool) {
    let (cell, was_cut) = marked(text, width);
    (cell.replace(MARK, ""), was_cut)
}

/// Replaces the marks in a line with colour.
pub fn paint(line: &str) -> String {
    let (mut painted, mut run) = (String::new(), String::new());
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        let is_marked = characters.next_if_eq(&MARK).is_some();
        if is_marked {
            run.push(character);
        }
        if !run.is_empty() && (!is_marked || characters.peek().is_none()) {
            painted += &std::mem::take(&mut run).red().bold().to_string();
        }
        if !is_marked {
            painted.push(character);
        }
    }
    painted
}

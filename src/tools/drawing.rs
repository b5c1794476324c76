//! The parts of a report that only a terminal shows.

use colored::Colorize;
use unicode_width::UnicodeWidthStr;

use crate::model::{Reply, Result};
use crate::render::Printer;
use crate::syntax::quote_if_needed;
use crate::tools::prefixes::tree::Prefix;

const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// One column for each value, on a scale from zero to the highest, with a gap for an unknown one.
pub fn sparkline(values: &[Option<f64>]) -> String {
    let highest =
        values.iter().flatten().fold(f64::MIN_POSITIVE, |highest, value| value.max(highest));
    let column = |value: f64| HEIGHTS[((value / highest * 7.0).round() as usize).min(7)];
    values.iter().map(|value| value.map_or(' ', column)).collect()
}

pub fn indented(prefix: &Prefix) -> Reply {
    let lead = if prefix.depth == 1 { "" } else { "└ " };
    let indent = "  ".repeat(prefix.depth.saturating_sub(2).into());
    Reply::text(format!("{indent}{lead}{}", quote_if_needed(&prefix.pattern)))
}

pub fn print_section(out: &mut Printer, title: &str, rows: Reply) -> Result<()> {
    out.print_text(&format!("\n{}\n", title.bold()))?;
    out.print(rows)
}

/// Running text that is safe for a terminal, broken between words, with `indent` before its later lines.
pub fn wrapped(text: &str, width: Option<u16>, indent: &str) -> String {
    let room = width.map_or(usize::MAX, usize::from);
    let (mut lines, mut column) = (String::new(), 0);
    for word in text.split(' ') {
        if column > 0 {
            let fits = column + 1 + word.width() <= room;
            lines.extend(if fits { [" ", ""] } else { ["\n", indent] });
            column = if fits { column + 1 } else { indent.len() };
        }
        lines += word;
        column += word.width();
    }
    lines
}

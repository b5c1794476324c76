//! A live view: a few lines of status, and gauges with their recent history.

use colored::Colorize;

use super::cell::friendly;
use super::terminal::{Size, wrap};
use super::{grid, limits::Limits};
use crate::model::{Reply, Table};
use crate::syntax::escape_controls;

const NAME_WIDTH: usize = 12;
const VALUE_WIDTH: usize = 11;
/// The status always takes this many lines, so that the gauges do not move.
const STATUS_LINES: usize = 3;
/// Its borders, heading and note, and the footer below it.
const TABLE_OVERHEAD: usize = 6;
const TALLEST_SPARKLINE: usize = 4;
const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

pub struct Dashboard {
    pub title: String,
    /// Lines of text, or what has gone wrong.
    pub status: Result<String, String>,
    pub gauges: Vec<Gauge>,
    /// Rows below the gauges, as many as fit.
    pub table: Option<Table>,
    pub footer: String,
}

pub struct Gauge {
    pub name: &'static str,
    pub latest: Option<Reply>,
    /// Oldest first, with `None` where a value is unknown.
    pub history: Vec<Option<f64>>,
}

impl Dashboard {
    pub fn lines(&self, size: Size) -> Vec<String> {
        let (width, escaped) = (size.columns.into(), |text: &str| escape_controls(text.as_bytes()));
        let mut lines = vec![escaped(&self.title).bold().to_string()];
        match &self.status {
            Ok(status) => lines.extend(status.lines().map(escaped)),
            Err(problem) => {
                let problem = wrap(&escaped(problem), width, "", 0);
                lines.extend(problem.lines().map(|line| line.red().to_string()));
            }
        }
        lines.resize(1 + STATUS_LINES, String::new());
        // Sparklines that touch are hard to tell apart.
        let has_gaps = self.table.is_none()
            && usize::from(size.rows) >= lines.len() + 2 * self.gauges.len() + 2;
        let rows_each =
            usize::from(size.rows).saturating_sub(lines.len() + 2) / self.gauges.len().max(1);
        let height = if has_gaps { (rows_each - 1).min(TALLEST_SPARKLINE) } else { 1 };
        for (index, gauge) in self.gauges.iter().enumerate() {
            lines.extend((has_gaps || index == 0).then(String::new));
            lines.extend(gauge.lines(width, height));
        }
        if let Some(table) = &self.table {
            let rows = usize::from(size.rows).saturating_sub(lines.len() + TABLE_OVERHEAD).max(1);
            let (limits, mut drawn) =
                (Limits { rows, ..Limits::new(Some(size.columns)) }, Vec::new());
            // Writing to memory cannot fail.
            let _ = grid::write_table(table, limits, &mut drawn);
            lines.extend(String::from_utf8_lossy(&drawn).lines().map(String::from));
        }
        lines.extend(self.table.is_none().then(String::new));
        lines.push(escaped(&self.footer).dimmed().to_string());
        lines
    }
}

impl Gauge {
    /// The name and the latest value stand beside the sparkline's last row.
    fn lines(&self, width: usize, height: usize) -> impl Iterator<Item = String> {
        let shown = width.saturating_sub(NAME_WIDTH + VALUE_WIDTH + 3);
        let recent = &self.history[self.history.len().saturating_sub(shown)..];
        let latest = self.latest.as_ref().map_or("-".into(), friendly);
        (0..height).rev().map(move |row| {
            let (name, latest) = if row == 0 { (self.name, &*latest) } else { ("", "") };
            format!(
                "{name:NAME_WIDTH$}{:>VALUE_WIDTH$}  {}",
                latest.bold(),
                sparkline(recent, row, height).cyan()
            )
        })
    }
}

/// One column for each value, on a scale from zero to the highest, with a gap for an unknown one.
/// `row` counts from the bottom.
fn sparkline(values: &[Option<f64>], row: usize, height: usize) -> String {
    let highest =
        values.iter().flatten().fold(f64::MIN_POSITIVE, |highest, value| value.max(highest));
    let column = |value: f64| {
        let level = (value / highest * (HEIGHTS.len() * height - 1) as f64).round() as usize;
        level.checked_sub(HEIGHTS.len() * row).map(|level| HEIGHTS[level.min(HEIGHTS.len() - 1)])
    };
    values.iter().map(|value| value.and_then(column).unwrap_or(' ')).collect()
}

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
        for (index, gauge) in self.gauges.iter().enumerate() {
            lines.extend((has_gaps || index == 0).then(String::new));
            lines.push(gauge.line(width));
        }
        if let Some(table) = &self.table {
            let rows = usize::from(size.rows).saturating_sub(lines.len() + TABLE_OVERHEAD).max(1);
            let (limits, mut drawn) =
                (Limits { rows, ..Limits::new(Some(size.columns)) }, Vec::new());
            // Writing to memory cannot fail.
            let _ =
                grid::write(&table.columns, &table.cells, table.rows().len(), limits, &mut drawn);
            lines.extend(String::from_utf8_lossy(&drawn).lines().map(String::from));
        }
        lines.extend(self.table.is_none().then(String::new));
        lines.push(escaped(&self.footer).dimmed().to_string());
        lines
    }
}

impl Gauge {
    fn line(&self, width: usize) -> String {
        let shown = width.saturating_sub(NAME_WIDTH + VALUE_WIDTH + 3);
        let recent = &self.history[self.history.len().saturating_sub(shown)..];
        let latest = self.latest.as_ref().map_or("-".into(), friendly);
        format!(
            "{:NAME_WIDTH$}{:>VALUE_WIDTH$}  {}",
            self.name,
            latest.bold(),
            sparkline(recent).cyan()
        )
    }
}

/// One column for each value, on a scale from zero to the highest, with a gap for an unknown one.
fn sparkline(values: &[Option<f64>]) -> String {
    let highest =
        values.iter().flatten().fold(f64::MIN_POSITIVE, |highest, value| value.max(highest));
    let column = |value: f64| HEIGHTS[((value / highest * 7.0).round() as usize).min(7)];
    values.iter().map(|value| value.map_or(' ', column)).collect()
}

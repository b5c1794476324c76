//! Notices that a file ends in rows that are no data: totals, or a footer.

use itertools::Itertools;

use super::header::Header;
use super::rows::Row;
use super::template::Template;

const TOTALS: &str = "the last row looks like totals; remove it, or move it up if it is data";
const FOOTER: &str =
    "the row looks like a footer; remove it, or the blank row above it if it is data";

/// What the rows so far would be, if the file ended here.
#[derive(Default)]
pub struct Ending {
    totals_line: Option<u64>,
    footer_line: Option<u64>,
    /// A blank row came before the latest one. Some files have one before each.
    is_spaced: bool,
}

impl Ending {
    pub fn follow(&mut self, row: &Row, header: &Header, key: &Template<usize>) {
        // A spreadsheet labels its totals in the first cell.
        let in_key = key.columns().filter_map(|&index| row.cells.get(index)).map(Vec::as_slice);
        let is_totals = row.filled_cells().take(1).chain(in_key).any(is_total);
        self.totals_line = is_totals.then_some(row.line);

        // A footer is set apart, starts with several words, and has one cell in each row.
        let is_apart = row.follows_blank_row && !self.is_spaced;
        self.footer_line = match row.filled_cells().exactly_one() {
            Ok(cell) if header.width() > 1 => {
                self.footer_line.or((is_apart && cell.contains(&b' ')).then_some(row.line))
            }
            _ => None,
        };
        self.is_spaced = row.follows_blank_row;
    }

    /// For a line that has an error already.
    pub fn forget(&mut self, line: u64) {
        self.totals_line.take_if(|totals| *totals == line);
        self.footer_line.take_if(|footer| *footer == line);
    }

    /// The line at fault, and why.
    pub fn fault(&self) -> Option<(u64, &'static str)> {
        let totals = self.totals_line.map(|line| (line, TOTALS));
        totals.or(self.footer_line.map(|line| (line, FOOTER)))
    }
}

fn is_total(cell: &[u8]) -> bool {
    const LABELS: [&str; 9] = [
        "total",
        "totals",
        "grand total",
        "sum",
        "summe",
        "gesamtergebnis",
        "total général",
        "total general",
        "totale",
    ];
    let cell = cell.trim_ascii();
    let cell = cell.strip_suffix(b":").unwrap_or(cell);
    LABELS.iter().any(|label| cell.eq_ignore_ascii_case(label.as_bytes()))
}

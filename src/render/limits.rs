//! How much of a reply is shown to people.

use std::io::{self, Write};

use colored::Colorize;

/// comfy-table lays out a whole table at once, so a long one is drawn in pieces.
pub const ROWS_PER_TABLE: usize = 500;

#[derive(Clone, Copy)]
pub struct Limits {
    /// `None` off a terminal.
    pub width: Option<u16>,
    pub rows: usize,
    pub cell: usize,
}

impl Limits {
    pub fn new(width: Option<u16>) -> Self {
        match width {
            Some(_) => Self { width, rows: ROWS_PER_TABLE, cell: 240 },
            None => Self { width, rows: usize::MAX, cell: 4000 },
        }
    }
}

pub fn note_cut(left_out: Option<&str>, out: &mut dyn Write) -> io::Result<()> {
    left_out.map_or(Ok(()), |what| {
        writeln!(out, "{}", format!("… {what}; --raw or --json shows everything").dimmed())
    })
}

//! The output formats. Each is one file that implements `Encoder`.

mod csv;
mod json;
mod plain;
mod table;

use std::io::{self, Write};

use super::limits::Limits;
use super::report::Report;
use super::style::Style;
use crate::model::{Column, Error, Format, Layout, Reply};

pub fn encoder(format: Format) -> &'static dyn Encoder {
    match format {
        Format::Table => &table::Table,
        Format::Plain => &plain::Plain,
        Format::Json => &json::Json,
        Format::Csv => &csv::Csv,
    }
}

/// Where an encoder writes, and with which options.
pub struct Sink<'a> {
    pub out: &'a mut dyn Write,
    pub style: Style,
    pub limits: Limits,
}

pub trait Encoder {
    fn layout(&self) -> Layout;

    /// Whether it has no syntax that text in another format, such as Prometheus's, would break.
    fn takes_any_text(&self) -> bool {
        false
    }

    fn reply(&self, reply: &Reply, sink: Sink) -> io::Result<()>;

    fn report(&self, report: &Report, sink: Sink) -> io::Result<()>;

    /// What stands for a failed command among a script's replies.
    fn failure(&self, error: &Error, sink: Sink) -> io::Result<()>;

    /// The latest row of a listing. An encoder that needs more rows first moves it to `held`.
    fn listing_row(&self, stream: &mut Stream, row: &mut [Reply], sink: Sink) -> io::Result<()>;

    fn listing_end(&self, _stream: &mut Stream, _sink: Sink) -> io::Result<()> {
        Ok(())
    }

    /// The latest row of a feed, which has no end and holds nothing back.
    fn feed_row(&self, stream: &mut Stream, row: &mut [Reply], sink: Sink) -> io::Result<()> {
        self.listing_row(stream, row, sink)
    }

    /// Its output, with nothing in it that a terminal would act on.
    fn escape_for_terminal(&self, output: Vec<u8>) -> Vec<u8>;
}

/// The state of a listing or feed.
#[derive(Default)]
pub struct Stream {
    pub columns: Vec<Column>,
    /// How many rows there have been, the latest included.
    pub rows: usize,
    held: Vec<Reply>,
    /// The widest cell so far in each column.
    widths: Vec<usize>,
}

impl Stream {
    pub fn new(columns: Vec<Column>) -> Self {
        Self { columns, ..Self::default() }
    }
}

//! The ways in which a reply can be shown.

use super::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Table,
    Plain,
    Json,
    Csv,
}

impl Format {
    const ALL: [Self; 4] = [Self::Table, Self::Plain, Self::Json, Self::Csv];
    pub const NAMES: &[&str] = &["table", "plain", "json", "csv"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn named(name: &[u8]) -> Result<Self> {
        let found = Self::ALL
            .into_iter()
            .find(|format| name.eq_ignore_ascii_case(format.name().as_bytes()));
        found.ok_or_else(|| {
            Error::usage(format!("`{}` is not table, plain, json or csv", name.escape_ascii()))
        })
    }
}

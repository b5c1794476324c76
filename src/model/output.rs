//! The ways in which a reply can be shown.

use super::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    Table,
    #[default]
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
        let found =
            Self::NAMES.iter().position(|known| name.eq_ignore_ascii_case(known.as_bytes()));
        found.map(|at| Self::ALL[at]).ok_or_else(|| {
            Error::usage(format!(
                "`{}` is not one of {}",
                name.escape_ascii(),
                Self::NAMES.join(", ")
            ))
        })
    }
}

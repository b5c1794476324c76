//! The export file: a header, key records and a trailer, each one line of JSON.
//! `docs/moving-data.md` defines the format.

mod compression;
mod line;
mod reader;
mod scalars;
mod stream;
mod writer;

use serde::{Deserialize, Serialize};

pub use compression::Compression;
pub use reader::Reader;
pub use writer::Writer;

use crate::model::record::Timestamp;
use scalars::Whole;

const FORMAT: &str = "cachectl-archive";
/// Raised for any change that an older release would misread or refuse.
const VERSION: u64 = 1;

/// What an archive says about the export that made it.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub created_at: Timestamp,
    /// The source's non-empty databases that are not in the archive.
    pub other_databases: Vec<u32>,
}

/// Unknown fields are let through, so that a newer version is reported as such.
#[derive(Serialize, Deserialize)]
struct HeaderLine {
    format: String,
    version: Whole,
    created_at: Option<Whole>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    other_databases: Vec<Whole>,
}

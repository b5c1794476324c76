//! The export file: a header, key records and a trailer, each one line of JSON.
//! `docs/archive-format.md` defines the format.

mod compression;
mod header;
mod line;
mod objects;
mod reader;
mod scalars;
mod stream;
mod writer;

pub use compression::{Compression, Encoder, decompressed};
pub use header::{Databases, Header};
pub use objects::LONGEST_RECORD;
pub use reader::ArchiveReader;
pub use scalars::Blob;
pub use writer::Writer;

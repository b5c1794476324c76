//! Reads the RDB files of Redis and Valkey in one pass, in memory that does not grow with the file.
//!
//! The path from key to key is `inline(always)`, since copying its results from call to call
//! would take longer than the parsing.

mod header;
mod held_stream;
mod input;
mod layout;
mod lzf;
mod measure;
mod memory;
mod opaque;
mod packed;
mod reader;
mod record_memory;
mod records;
mod stream;

pub use header::{Family, Header, Software};
pub use measure::Measure;
pub use memory::Estimator;
pub use reader::{Entry, Purpose, RdbReader};
pub use records::{Deliver, with_dump_trailer};

/// Whether a file with these first bytes is an RDB file, or is cut off within its signature.
pub fn is_rdb(start: &[u8]) -> bool {
    let agrees = |signature: &[u8]| signature.iter().zip(start).all(|(one, other)| one == other);
    !start.is_empty() && (agrees(b"REDIS") || agrees(b"VALKEY"))
}

//! Reads and writes whole keys as records, on any backend.

mod draft_name;
mod failure;
mod place;
mod read;
mod write;

pub use place::{other_databases, share_a_server};
pub use read::{Batch, Outbox, read};
pub use write::{Policy, Tally, Writer};

//! What reading and writing whole keys as records takes on any store.

mod batcher;
mod failure;
mod writer;

pub use batcher::{BATCH_WEIGHT, Batch, Batcher};
pub use writer::{Policy, Tally, Writer};

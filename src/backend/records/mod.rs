//! What reading and writing whole keys as records takes on any store.

mod batcher;
mod clock;
mod destination;
mod eviction;
mod failure;
mod feed;
mod importer;
mod key_reader;

mod policy;
mod writer;

pub use batcher::{BATCH_KEYS, BATCH_WEIGHT, Batch, Batcher};
pub(super) use clock::Clock;
pub use destination::Tally;
pub(super) use destination::{Destination, Outcome};
pub use failure::reason_for_one_key;
pub use feed::{ChangeFeed, Changes};
pub(super) use feed::{Inbox, Listener, Listeners};
pub(super) use importer::{Importer, Progress};
pub use key_reader::KeyReader;
pub(super) use key_reader::ReadKeys;
pub use policy::Policy;

pub use writer::Writer;

//! The part of an import that differs by store.

use super::destination::{Destination, Outcome};

use crate::model::Result;
use crate::model::record::{Record, Timestamp};

/// Turns records into one store's requests. Keys have their prefix, and have not expired.
pub trait Importer: Send {
    /// Stores a key or one part of it. An error that concerns only this key leaves it out.
    /// The importer may take the record's content, and takes its key only for `Progress::Sent`.
    fn put(&mut self, record: &mut Record, destination: &mut Destination) -> Result<Progress>;

    /// The time of each primary, if the store takes an expiry as a time.
    fn server_times(&self, destination: &mut Destination) -> Option<Vec<Timestamp>>;

    /// Removes the parts that have been stored of a key that will not be completed.
    fn discard_parts(&mut self, _destination: &mut Destination) {}

    /// Fails if acknowledged writes may have been lost, as in a failover.
    fn confirm(&mut self, _destination: &mut Destination) -> Result<()> {
        Ok(())
    }
}

pub enum Progress {
    /// The key's further parts are needed.
    Partial,
    /// The key is in the pipeline, and is counted when its reply comes.
    Sent,
    Done(Outcome),
}

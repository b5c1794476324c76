//! The commands of a rename, and their replies.

use std::time::Instant;

use crate::backend::{Rename, Renamed};
use crate::model::{Bytes, Effect, Keys, Reply, Request, Result, ServerError};
use crate::words;

pub fn name(rename: &Rename) -> &'static str {
    if rename.replace { "RENAME" } else { "RENAMENX" }
}

pub fn request(rename: &Rename) -> Request {
    Request::native(Effect::Write, Keys::ALL, words![name(rename), rename.from, rename.to])
}

/// From the reply to `RENAME` or `RENAMENX`, or the `Nil` of a script that ran neither.
pub fn outcome(reply: Result<Reply>) -> Result<Renamed> {
    match reply {
        Err(error) if error.is(ServerError::NoSuchKey) => Ok(Renamed::Skipped),
        Ok(Reply::Nil) => Ok(Renamed::Skipped),
        Ok(Reply::Int(0)) => Ok(Renamed::Existing),
        reply => reply.map(|_| Renamed::Done),
    }
}

/// A key as `DUMP` and `PTTL` gave it.
pub struct Dumped {
    pub payload: Bytes,
    /// In milliseconds. Negative for none.
    pub ttl: i64,
    pub read_at: Instant,
}

impl Dumped {
    /// What follows the key in `RESTORE`.
    pub fn restore_arguments(&self, replace: bool) -> Vec<Bytes> {
        let left = |ttl: u128| ttl.saturating_sub(self.read_at.elapsed().as_millis()).max(1);
        let mut words = words![u128::try_from(self.ttl).map_or(0, left), self.payload];
        words.extend(replace.then(|| b"REPLACE".into()));
        words
    }
}

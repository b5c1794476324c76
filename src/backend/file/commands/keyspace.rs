//! One database of a file, as commands see it.

use crate::backend::file::dataset::Dataset;
use crate::backend::file::index::{Found, Index};
use crate::backend::file::reader::Metadata;
use crate::model::record::{Content, Timestamp};
use crate::model::{Error, KeyType, Reply, Result, ServerError};

pub struct Keyspace<'a> {
    pub dataset: &'a Dataset,
    pub index: &'a Index,
    pub database: u32,
}

impl<'a> Keyspace<'a> {
    pub fn find(&self, key: &[u8]) -> Result<Option<Found<'a>>> {
        self.index.find(self.dataset, self.database, key)
    }

    /// A missing key has no parts.
    pub fn each_part(
        &self,
        key: &[u8],
        wanted: KeyType,
        mut take: impl FnMut(Content),
    ) -> Result<()> {
        let Some(found) = self.find(key)? else { return Ok(()) };
        if found.measure.key_type != wanted {
            let message = "WRONGTYPE Operation against a key holding the wrong kind of value";
            return Err(Error::server(message).caused_by(ServerError::WrongType));
        }
        let mut is_payload = false;
        found.each_part(|part| match part {
            Content::Dump { .. } => is_payload = true,
            part => take(part),
        })?;
        if is_payload {
            return Err(Error::incomplete("the archive has this key as a DUMP payload")
                .try_this("`import` it into a server to read it"));
        }
        Ok(())
    }

    pub fn length(&self, key: &[u8], wanted: KeyType) -> Result<Reply> {
        let mut length = 0;
        self.each_part(key, wanted, |part| length += part.length() as u64)?;
        Ok(Reply::unsigned(length))
    }
}

/// The TTL of a key or a field, in units of this many milliseconds.
pub fn ttl(key: &Metadata, expires_at: Option<Timestamp>, unit: u64) -> Reply {
    expires_at.map_or(Reply::Int(-1), |at| rounded(key.left_until(at).as_millis() as u64, unit))
}

pub fn rounded(millis: u64, unit: u64) -> Reply {
    Reply::unsigned(millis.saturating_add(unit / 2) / unit)
}

pub fn syntax_error() -> Error {
    Error::server("ERR syntax error").caused_by(ServerError::Syntax)
}

//! Parses the replies that the reader gets, and names the ways in which a read can fail.

use std::time::Duration;

use crate::model::record::Timestamp;
use crate::model::{Bytes, Error, KeyType, Reply, Result, ServerError, parse};

/// Why one attempt to read a key gave no record.
pub enum Failure {
    /// The key changed, or nothing proves that it did not. Another attempt may succeed.
    Changed,
    Error(Error),
}

pub type Attempt<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        use ServerError::{NoSuchGroup, NoSuchKey, WrongType};
        match error.server_error() {
            Some(WrongType | NoSuchGroup | NoSuchKey) => Self::Changed,
            _ => Self::Error(error),
        }
    }
}

/// What the TTL of a key or field says.
#[derive(Clone, Copy)]
pub enum Presence {
    Absent,
    Present { expires_at: Option<Timestamp> },
}

impl Presence {
    /// `asked_at` is from before the request was sent, so the TTL never grows.
    pub fn from_ttl(ttl: &Reply, unit: fn(u64) -> Duration, asked_at: Timestamp) -> Result<Self> {
        Ok(match ttl.as_int().ok_or_else(malformed)? {
            -1 => Self::Present { expires_at: None },
            ..-1 => Self::Absent,
            left => Self::Present { expires_at: Some(asked_at.after(unit(left.unsigned_abs()))) },
        })
    }

    pub fn from_pttl(ttl: &Reply, asked_at: Timestamp) -> Result<Self> {
        Self::from_ttl(ttl, Duration::from_millis, asked_at)
    }

    /// For a key that was there a moment ago.
    pub fn expiry(self) -> Attempt<Option<Timestamp>> {
        match self {
            Self::Absent => Err(Failure::Changed),
            Self::Present { expires_at } => Ok(expires_at),
        }
    }
}

/// Whether two replies are equal, except that TTLs and idle times may have run on for `elapsed`.
pub fn agree(first: &Reply, second: &Reply, elapsed: Duration) -> bool {
    match (first, second) {
        (Reply::Int(first @ 0..), Reply::Int(second @ 0..)) => {
            u128::from(first.abs_diff(*second)) <= elapsed.as_millis() + 1
        }
        (Reply::List(first), Reply::List(second)) => {
            first.len() == second.len()
                && first.iter().zip(second).all(|(first, second)| agree(first, second, elapsed))
        }
        _ => first == second,
    }
}

/// The reply to `TYPE`. `None` if there is no such key.
pub fn key_type(reply: &Reply) -> Result<Option<KeyType>> {
    reply.as_bytes().map(KeyType::named).ok_or_else(malformed)
}

pub fn tuple<T, const N: usize>(items: Vec<T>) -> Result<[T; N]> {
    items.try_into().map_err(|_| malformed())
}

pub fn strings(items: Vec<Reply>) -> Result<Vec<Bytes>> {
    items.into_iter().map(|item| item.into_bytes().ok_or_else(malformed)).collect()
}

/// A number or a stream ID that comes as a string.
pub fn parsed<T: std::str::FromStr>(reply: &Reply) -> Result<T> {
    reply.as_bytes().and_then(parse).ok_or_else(malformed)
}

/// `None` for nil or a negative number.
pub fn unsigned<T: TryFrom<i64>>(reply: &Reply) -> Option<T> {
    reply.as_int()?.try_into().ok()
}

pub fn malformed() -> Error {
    Error::server("the server's reply does not have the form that Redis gives it")
}

//! How the reports spell a figure.

use std::time::Duration;

use crate::model::{Format, KeyType, Reply, Unit};

pub fn count(count: u64) -> Reply {
    Reply::quantity(count, Unit::Count)
}

pub fn size(bytes: u64) -> Reply {
    Reply::quantity(bytes, Unit::Bytes)
}

pub fn seconds(duration: Duration) -> Reply {
    Reply::quantity(duration.as_secs(), Unit::Seconds)
}

/// Unknown where the whole is nothing.
pub fn share(part: u64, whole: u64) -> Reply {
    if whole == 0 { Reply::Nil } else { Reply::Ratio(part as f64 / whole as f64) }
}

pub fn key_type(key_type: Option<&KeyType>) -> Reply {
    key_type.map_or(Reply::Nil, |key_type| Reply::text(key_type.name()))
}

/// Seconds, rounded up. No expiry is null in JSON, and otherwise -1, as the `ttl` command has it.
pub fn ttl(ttl: Option<Option<Duration>>, format: Format) -> Reply {
    match ttl {
        Some(Some(left)) => Reply::quantity(left.as_millis().div_ceil(1000) as u64, Unit::Seconds),
        Some(None) if format != Format::Json => Reply::Quantity(-1, Unit::Seconds),
        _ => Reply::Nil,
    }
}

//! Constructors for the cells of reports.

use std::num::NonZeroU64;
use std::time::Duration;

use crate::model::{KeyType, Reply, Ttl, Unit};

pub fn count(count: u64) -> Reply {
    Reply::quantity(count, Unit::Count)
}

pub fn size(bytes: u64) -> Reply {
    Reply::quantity(bytes, Unit::Bytes)
}

pub fn seconds(duration: Duration) -> Reply {
    Reply::quantity(duration.as_secs(), Unit::Seconds)
}

/// Nil if `whole` is 0.
pub fn share(part: u64, whole: u64) -> Reply {
    if whole == 0 { Reply::Nil } else { Reply::Ratio(part as f64 / whole as f64) }
}

pub fn key_type(key_type: Option<&KeyType>) -> Reply {
    key_type.map_or(Reply::Nil, |key_type| Reply::text(key_type.name()))
}

/// Seconds, rounded up.
pub fn ttl(ttl: Option<Ttl>) -> Reply {
    match ttl {
        Some(Ttl::Left(left)) => Reply::quantity(left.as_millis().div_ceil(1000) as u64, Unit::Ttl),
        Some(Ttl::Persistent) => Reply::Quantity(-1, Unit::Ttl),
        _ => Reply::Nil,
    }
}

/// A rate under 100 keeps a decimal. Nil if no time has passed.
pub fn rate(per_second: f64) -> Reply {
    match per_second {
        _ if !per_second.is_finite() => Reply::Nil,
        ..100.0 => Reply::Float((per_second * 10.0).round() / 10.0),
        _ => count(per_second.round() as u64),
    }
}

pub fn timestamp(since_1970: Duration) -> Reply {
    Reply::quantity(since_1970.as_micros() as u64, Unit::Timestamp)
}

pub fn usage(used: u64, limit: Option<u64>, unit: Unit) -> Reply {
    Reply::Usage { used, limit: limit.and_then(NonZeroU64::new), unit }
}

pub fn text(text: Option<impl ToString>) -> Reply {
    text.map_or(Reply::Nil, |text| Reply::text(text.to_string()))
}

pub fn micros(duration: Duration) -> Reply {
    Reply::quantity(duration.as_micros() as u64, Unit::Micros)
}

/// With a fraction.
pub fn millis(duration: Duration) -> Reply {
    Reply::Float(duration.as_micros() as f64 / 1000.0)
}

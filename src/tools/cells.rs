//! How the reports spell a figure.

use std::time::Duration;

use crate::model::{Format, KeyType, Reply, Ttl, Unit};
use crate::render::friendly;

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
pub fn ttl(ttl: Option<Ttl>, format: Format) -> Reply {
    match ttl {
        Some(Ttl::Left(left)) => {
            Reply::quantity(left.as_millis().div_ceil(1000) as u64, Unit::Seconds)
        }
        Some(Ttl::Persistent) if format != Format::Json => Reply::Quantity(-1, Unit::Seconds),
        _ => Reply::Nil,
    }
}

/// A low one has a decimal. No time at all gives no rate.
pub fn rate(per_second: f64) -> Reply {
    match per_second {
        _ if !per_second.is_finite() => Reply::Nil,
        ..100.0 => Reply::Float((per_second * 10.0).round() / 10.0),
        _ => count(per_second.round() as u64),
    }
}

/// The time of day in UTC for a table, and otherwise seconds since 1970.
pub fn moment(since_1970: Duration, format: Format) -> Reply {
    let (seconds, micros) = (since_1970.as_secs(), since_1970.subsec_micros());
    if format != Format::Table {
        return Reply::Number(format!("{seconds}.{micros:06}"));
    }
    let (hour, minute) = (seconds / 3600 % 24, seconds / 60 % 60);
    Reply::text(format!("{hour:02}:{minute:02}:{:02}.{:03}Z", seconds % 60, micros / 1000))
}

/// Such as `12 MB of 64 MB (18.8%)`.
pub fn against_limit(used: u64, limit: Option<u64>, cell: fn(u64) -> Reply) -> String {
    let shown = |amount| friendly(&cell(amount));
    match limit.filter(|limit| *limit > 0) {
        Some(limit) => {
            format!("{} of {} ({})", shown(used), shown(limit), friendly(&share(used, limit)))
        }
        None => shown(used),
    }
}

//! How long a key has left, as exactly as each server can tell.

use std::time::Duration;

use crate::model::{Kind, Reply, Request};
use crate::words;

/// The step of the clock by which a server expires keys. A key may go up to one step early.
pub fn tick(kind: Kind) -> Duration {
    match kind {
        Kind::Redis => Duration::from_millis(1),
        Kind::Memcached => Duration::from_secs(1),
    }
}

/// The request whose reply `at_least` reads.
pub fn ask(kind: Kind, key: &[u8]) -> Request {
    match kind {
        Kind::Redis => Request::read(words!["PTTL", key]),
        Kind::Memcached => Request::Ttl(key.to_vec()),
    }
}

/// The time that the key is sure to stay: none if it is absent, `Duration::MAX` if it never expires.
pub fn at_least(kind: Kind, reply: &Reply) -> Duration {
    match reply.as_int() {
        Some(-1) => Duration::MAX,
        Some(ticks @ 1..) => match kind {
            Kind::Redis => Duration::from_millis(ticks.unsigned_abs() - 1),
            Kind::Memcached => Duration::from_secs(ticks.unsigned_abs() - 1),
        },
        _ => Duration::ZERO,
    }
}

/// The longest TTL that a server can store without outlasting `limit`.
pub fn within(kind: Kind, limit: Duration) -> Duration {
    limit - Duration::from_nanos((limit.as_nanos() % tick(kind).as_nanos()) as u64)
}

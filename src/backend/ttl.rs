//! How long a key has left, as exactly as each store can tell.

use std::time::Duration;

use super::Capabilities;
use crate::model::{Bytes, Expiry, Reply, Request, Store, StoreMode, Value};

/// The time that a key is sure to stay, from the reply to `Request::TtlMillis`: none if it is
/// absent, `Duration::MAX` if it never expires.
pub fn at_least(store: &Capabilities, reply: &Reply) -> Duration {
    match reply.as_int() {
        Some(-1) => Duration::MAX,
        Some(millis @ 1..) => {
            Duration::from_millis(millis.unsigned_abs()).saturating_sub(store.ttl_resolution)
        }
        _ => Duration::ZERO,
    }
}

/// The request that keeps a value from any server for `ttl`, but never past `limit`; `None` where
/// this store cannot count so short a time.
pub fn copy(
    store: &Capabilities,
    key: Bytes,
    value: &Value,
    ttl: Duration,
    limit: Duration,
) -> Option<Request> {
    let limit =
        limit - Duration::from_nanos((limit.as_nanos() % store.ttl_resolution.as_nanos()) as u64);
    (!limit.is_zero()).then(|| {
        Request::Store(Store {
            flags: value.flags.filter(|_| store.flags).unwrap_or(0),
            ..Store::new(StoreMode::Set, key, value.bytes.clone(), Expiry::After(ttl.min(limit)))
        })
    })
}

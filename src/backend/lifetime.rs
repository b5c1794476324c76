//! How long a key has left: read and set as exactly as each server can.

use std::time::Duration;

use super::Backend;
use crate::model::{
    Bytes, Effect, ErrorKind, Expiry, Keys, Kind, Reply, Request, Result, Store, StoreMode, Value,
};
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

/// The request that keeps a value from any server for `ttl`, but never past `limit`; `None` where
/// this server cannot count so short a time.
pub fn copy(
    kind: Kind,
    key: Bytes,
    value: &Value,
    ttl: Duration,
    limit: Duration,
) -> Option<Request> {
    let limit = limit - Duration::from_nanos((limit.as_nanos() % tick(kind).as_nanos()) as u64);
    (!limit.is_zero()).then(|| {
        Request::Store(Store {
            flags: value.flags.filter(|_| kind == Kind::Memcached).unwrap_or(0),
            ..Store::new(StoreMode::Set, key, value.bytes.clone(), Expiry::After(ttl.min(limit)))
        })
    })
}

/// Gives the key this `ttl` only while it holds `value`, and says whether it did. Nothing may be
/// in flight.
pub fn expire_if_holds(
    backend: &mut dyn Backend,
    key: &[u8],
    value: &[u8],
    ttl: Duration,
) -> Result<bool> {
    match backend.call(Request::ExpireIfHolds { key: key.into(), value: value.into(), ttl }) {
        // On Redis that is a script, which many users are denied. Proxies in turn lack transactions.
        Err(error) if error.kind() == ErrorKind::Server && backend.kind() == Kind::Redis => {
            expire_in_transaction(backend, key, value, ttl).inspect_err(|_| backend.disconnect())
        }
        reply => Ok(reply? == Reply::Int(1)),
    }
}

/// One step at a time, since after a denied MULTI the expiry would run unguarded.
fn expire_in_transaction(
    backend: &mut dyn Backend,
    key: &[u8],
    value: &[u8],
    ttl: Duration,
) -> Result<bool> {
    let step = |keys, words| Request::native(Effect::Transaction, keys, words);
    backend.call(step(Keys::FIRST, words!["WATCH", key]))?;
    if backend.call(Request::Get(key.into()))?.as_bytes() != Some(value) {
        return backend.call(step(Keys::None, words!["UNWATCH"])).map(|_| false);
    }
    backend.call(step(Keys::None, words!["MULTI"]))?;
    backend.call(Request::Expire { key: key.into(), ttl, conditions: Vec::new() })?;
    Ok(backend.call(step(Keys::None, words!["EXEC"]))? == Reply::List(vec![Reply::Int(1)]))
}

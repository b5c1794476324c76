//! Spells each request as one Redis command, so that any of them can stand in a transaction.

use std::time::Duration;

use redis::Cmd;

use crate::model::{Count, Error, Expiry, Request, Result, Store, StoreMode};

const PREPEND: &str = "local old = redis.pcall('GET', KEYS[1])
if type(old) == 'table' then return old end
local new = ARGV[1] .. (old or '')
redis.call('SET', KEYS[1], new, 'KEEPTTL')
return #new";

const COUNT_OR_CREATE: &str =
    "if redis.call('SET', KEYS[1], ARGV[2], 'NX', unpack(ARGV, 3)) then return ARGV[2] end
local counted = redis.pcall('INCRBY', KEYS[1], ARGV[1])
if type(counted) == 'table' then return counted end
return redis.call('GET', KEYS[1])";

const EXPIRE_IF_HOLDS: &str = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])";

/// Fills the empty `command`.
pub fn encode(request: &Request, command: &mut Cmd) -> Result<()> {
    match request {
        Request::Native(native) => command.arg(&native.words),
        Request::Get(key) => command.arg("GET").arg(key),
        Request::GetMany(keys) => command.arg("MGET").arg(keys),
        Request::Delete(keys) => command.arg("DEL").arg(keys),
        Request::Unlink(keys) => command.arg("UNLINK").arg(keys),
        Request::Exists(keys) => command.arg("EXISTS").arg(keys),
        Request::Ttl(key) => command.arg("TTL").arg(key),
        Request::TtlMillis(key) => command.arg("PTTL").arg(key),
        Request::Persist(key) => command.arg("PERSIST").arg(key),
        Request::Ping => command.arg("PING"),
        Request::Flush { all_databases } => {
            command.arg(if *all_databases { "FLUSHALL" } else { "FLUSHDB" })
        }
        Request::Expire { key, ttl, conditions } => match ttl.subsec_nanos() {
            0 => command.arg("EXPIRE").arg(key).arg(ttl.as_secs()).arg(conditions),
            _ => command.arg("PEXPIRE").arg(key).arg(millis(*ttl)).arg(conditions),
        },
        Request::ExpireIfHolds { key, value, ttl } => {
            script(command, EXPIRE_IF_HOLDS, key).arg(value).arg(millis(*ttl))
        }
        Request::Store(store) => encode_store(store, command)?,
        Request::Count(count) => encode_count(count, command)?,
        Request::Peek { .. } | Request::Gets(_) | Request::Admin(_) => {
            return Err(memcached_only("reading an item's token"));
        }
    };
    Ok(())
}

fn encode_store<'a>(store: &Store, command: &'a mut Cmd) -> Result<&'a mut Cmd> {
    let Store { mode, key, value, expiry, flags, modifiers } = store;
    if *flags != 0 {
        return Err(memcached_only("--flags"));
    }
    let condition = match mode {
        StoreMode::Set => None,
        StoreMode::Add => Some("NX"),
        StoreMode::Replace => Some("XX"),
        StoreMode::Append => return Ok(command.arg("APPEND").arg(key).arg(value)),
        StoreMode::Prepend => return Ok(script(command, PREPEND, key).arg(value)),
        StoreMode::Swap(_) => return Err(memcached_only("`cas`")),
    };
    Ok(with_expiry(command.arg("SET").arg(key).arg(value).arg(modifiers).arg(condition), *expiry))
}

fn encode_count<'a>(
    Count { key, delta, initial }: &Count,
    command: &'a mut Cmd,
) -> Result<&'a mut Cmd> {
    let fit = |number: i128| {
        i64::try_from(number).map_err(|_| {
            Error::usage(format!("{number} does not fit Redis's signed 64-bit counters"))
        })
    };
    Ok(match (delta, initial) {
        (1, None) => command.arg("INCR").arg(key),
        (-1, None) => command.arg("DECR").arg(key),
        (_, None) => command.arg("INCRBY").arg(key).arg(fit(*delta)?),
        (_, Some(initial)) => with_expiry(
            script(command, COUNT_OR_CREATE, key).arg(fit(*delta)?).arg(fit(initial.value)?),
            initial.expiry,
        ),
    })
}

fn script<'a>(command: &'a mut Cmd, source: &str, key: &[u8]) -> &'a mut Cmd {
    command.arg("EVAL").arg(source).arg(1).arg(key)
}

fn with_expiry(command: &mut Cmd, expiry: Expiry) -> &mut Cmd {
    match expiry {
        Expiry::Never => command,
        Expiry::Keep => command.arg("KEEPTTL"),
        Expiry::At(time) => command.arg("PXAT").arg(time.0),
        Expiry::After(ttl) => command.arg("PX").arg(millis(ttl).max(1)),
    }
}

fn millis(duration: Duration) -> u64 {
    duration.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX)
}

fn memcached_only(what: &str) -> Error {
    Error::usage(format!("{what} is only for memcached, and this is Redis"))
}

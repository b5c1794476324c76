//! Stores values so that a failure leaves the old value in place.
//!
//! When memcached cannot allocate an item, because it is too large or the server is full and runs
//! with `-M`, a `set` deletes the old value. So does a meta store in any mode. The other classic
//! storage commands do not.

use std::time::Duration;

use super::capacity::item_size;
use super::error;
use super::server::{Progress, Server, before_sending};
use super::wire::{self, Exptime, Op, PROBE_KEY, Response};
use crate::model::{Expiry, Item, Reply, Result, Store, StoreMode};

/// No server takes more. Far past it the header is rejected, and the value run as commands.
const LARGEST_ITEM: u64 = 1 << 30;
pub const MOST_ATTEMPTS: usize = 32;

pub fn send(server: &mut Server, store: &Store) -> Result<Progress> {
    let Store { mode, key, value, flags, expiry, modifiers } = store;
    if !modifiers.is_empty() {
        return Err(error::redis_only("a word after the value")
            .try_this("use --ttl, `add` or `replace`, and put quotes around a value with spaces"));
    }
    wire::check_key(key)?;
    let size = item_size(key, value, *flags);
    if size > LARGEST_ITEM {
        return Err(error::too_large());
    }
    if *expiry == Expiry::Keep && *mode != StoreMode::Add {
        return Ok(Progress::Done(store_keeping_ttl(server, store)));
    }
    let exptime = server.exptime(*expiry)?;
    let in_mode = |mode| Some(Op::Store { mode, value, flags: *flags, exptime });
    check_meta_store(server, key, value, *flags)?;
    // The first store does without the settings, which keeps a one-shot to one round trip.
    let allocates =
        (server.is_used && server.settings()?.always_allocates(size)) || !wire::is_classic(key);
    let commands = match mode {
        StoreMode::Set if !allocates => [in_mode(StoreMode::Replace), in_mode(StoreMode::Add)],
        // Their failure looks like a miss, so a second command tests whether the key exists.
        StoreMode::Append | StoreMode::Prepend => [in_mode(*mode), Some(existence_test(key))],
        mode => [in_mode(*mode), None],
    };
    server.connect()?;
    // Redis would run the value's lines as commands, so the probe first makes it hang up.
    let probe = (!server.link.expecting(0)?.has_answered())
        .then_some((PROBE_KEY, Op::Touch(Exptime::NEVER)));
    server
        .transmit(probe.into_iter().chain(commands.into_iter().flatten().map(|op| (&key[..], op))))
}

/// Proxies pass no meta command, but an `add` of an expired item is declined just when the key exists.
fn existence_test(key: &[u8]) -> Op<'static> {
    match wire::is_classic(key) {
        true => Op::Store { mode: StoreMode::Add, value: b"", flags: 0, exptime: Exptime::PAST },
        false => Op::Peek { with_value: false },
    }
}

/// A binary key needs a meta store. If that could fail, an item of the same size is first tried
/// with a `replace` of the probe key, which allocates it and stores nothing.
pub fn check_meta_store(server: &mut Server, key: &[u8], value: &[u8], flags: u32) -> Result<()> {
    if wire::is_classic(key) || server.settings()?.always_allocates(item_size(key, value, flags)) {
        return Ok(());
    }
    let value = &vec![0; (key.len() + value.len()).saturating_sub(PROBE_KEY.len())];
    let trial = Op::Store { mode: StoreMode::Replace, value, flags, exptime: Exptime::PAST };
    server.ask(PROBE_KEY, trial).map(drop).map_err(before_sending)
}

/// One store and its response: whether it was stored. `mode` must not be `Set`.
fn store_now(
    server: &mut Server,
    key: &[u8],
    mode: StoreMode,
    value: &[u8],
    flags: u32,
    exptime: Exptime,
) -> Result<bool> {
    check_meta_store(server, key, value, flags)?;
    Ok(matches!(server.ask(key, Op::Store { mode, value, flags, exptime })?, Response::Done))
}

/// Gives an item another value and expiry, unless it has changed since it was read.
pub fn swap(
    server: &mut Server,
    key: &[u8],
    item: &Item,
    value: &[u8],
    exptime: Exptime,
) -> Result<bool> {
    let flags = item.value.flags.unwrap_or(0);
    store_now(server, key, StoreMode::Swap(item.token), value, flags, exptime)
}

pub fn remaining(server: &mut Server, item: &Item) -> Result<Exptime> {
    server.exptime(item.ttl.map_or(Expiry::Never, Expiry::After))
}

fn store_keeping_ttl(server: &mut Server, store: &Store) -> Result<Reply> {
    for _ in 0..MOST_ATTEMPTS {
        let (mode, exptime) = match (server.peek(&store.key, false)?, store.mode) {
            (None, StoreMode::Set) => (StoreMode::Add, Exptime::NEVER),
            (None, _) => return Ok(Reply::Nil),
            (Some(item), StoreMode::Swap(token)) if token != item.token => return Ok(Reply::Nil),
            (Some(item), _) => (StoreMode::Swap(item.token), remaining(server, &item)?),
        };
        if store_now(server, &store.key, mode, &store.value, store.flags, exptime)? {
            return Ok(Reply::OK);
        }
    }
    Err(error::contended())
}

pub fn expire_if_holds(
    server: &mut Server,
    key: &[u8],
    value: &[u8],
    ttl: Duration,
) -> Result<Reply> {
    let exptime = if ttl.is_zero() { Exptime::PAST } else { server.exptime(Expiry::After(ttl))? };
    let is_changed = match server.ask(key, Op::Gets)? {
        Response::Item { item, .. } if item.value.bytes == value => {
            swap(server, key, &item, value, exptime)?
        }
        _ => false,
    };
    Ok(Reply::Int(is_changed.into()))
}

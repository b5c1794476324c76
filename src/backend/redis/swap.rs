//! Reads a small key whole, and replaces its contents only if they are still the same.

use std::collections::BTreeMap;

use super::denied::unless_denied;
use super::describe::{amount, length_request, memory_request};
use super::multi;
use crate::backend::description::LARGEST_FETCH;
use crate::backend::{Backend, Swap};
use crate::model::{
    Bytes, Contents, Error, ErrorKind, KeyType, Location, Reply, Request, Result, ServerError,
    Value, parse,
};
use crate::words;

const MOST_MEMBERS: u64 = 1000;
const LONGEST_STRING: u64 = 16_000_000;
/// WATCH also fails on a change to another field or to the TTL, after which the swap is tried again.
const ATTEMPTS: usize = 32;

pub fn read(backend: &mut dyn Backend, location: &Location) -> Result<Option<Contents>> {
    let Some(key_type) = type_of(backend, &location.key)? else { return Ok(None) };
    read_as(backend, location, &key_type)
}

/// `backend` must be a connection of its own, which is closed afterwards: it may be left in a transaction.
pub fn compare_and_swap(backend: &mut dyn Backend, swap: &Swap) -> Result<bool> {
    let Swap { location, old, .. } = swap;
    for _ in 0..ATTEMPTS {
        multi::watch(backend, std::slice::from_ref(&location.key))?;
        let Some(key_type) = type_of(backend, &location.key)? else { return Ok(false) };
        match read_as(backend, location, &key_type) {
            Ok(Some(current)) if current == **old => {}
            // A key that can no longer be read whole has changed too.
            Err(error) if error.kind() != ErrorKind::Usage && !error.is(ServerError::WrongType) => {
                return Err(error);
            }
            _ => return Ok(false),
        }
        let writes = writes(backend, swap, &key_type)?.into_iter().map(Request::write);
        if multi::run(backend, writes.collect())?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn type_of(backend: &mut dyn Backend, key: &[u8]) -> Result<Option<KeyType>> {
    Ok(backend.call(Request::read(words!["TYPE", key]))?.as_bytes().and_then(KeyType::named))
}

fn read_as(
    backend: &mut dyn Backend,
    location: &Location,
    key_type: &KeyType,
) -> Result<Option<Contents>> {
    let (key, type_name) = (&location.key, key_type.name());
    let words = match (key_type, &location.field) {
        (KeyType::Hash, Some(field)) => words!["HGET", key, field],
        (KeyType::List, Some(index)) if parse::<i64>(index).is_some() => {
            words!["LINDEX", key, index]
        }
        (KeyType::List, Some(_)) => {
            return Err(Error::usage("the key is a list, so FIELD must be an index"));
        }
        (KeyType::Stream | KeyType::Other(_), _) => {
            return Err(Error::usage(format!("a key of type {type_name} cannot be edited")));
        }
        (_, Some(_)) => {
            return Err(Error::usage(format!("the key is a {type_name}, which has no fields")));
        }
        (KeyType::String, None) => words!["GET", key],
        (KeyType::Hash, None) => words!["HGETALL", key],
        (KeyType::List, None) => words!["LRANGE", key, 0, -1],
        (KeyType::Set, None) => words!["SMEMBERS", key],
        (KeyType::SortedSet, None) => words!["ZRANGE", key, 0, -1, "WITHSCORES"],
    };
    if location.field.is_none() {
        check_size(backend, key, key_type)?;
    }
    let reply = backend.call(Request::read(words))?;
    if reply.items().is_none() {
        return Ok(reply.into_bytes().map(|bytes| Contents::String(Value { bytes, flags: None })));
    }
    let items = flatten(reply);
    let pairs = || items.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone()));
    Ok(Some(match key_type {
        _ if items.is_empty() => return Ok(None),
        KeyType::Hash => Contents::Hash(pairs().collect()),
        KeyType::Set => Contents::Set(items.into_iter().collect()),
        KeyType::SortedSet => {
            let scores = pairs().map(|(member, score)| Some((member, parse(&score)?)));
            let invalid = || Error::server("the server sent a score that is not a number");
            Contents::SortedSet(scores.collect::<Option<_>>().ok_or_else(invalid)?)
        }
        _ => Contents::List(items),
    }))
}

/// RESP3 nests each member with its score, and sends the score as a number.
fn flatten(reply: Reply) -> Vec<Bytes> {
    match reply {
        Reply::Float(score) => vec![score.to_string().into()],
        _ if reply.items().is_some() => reply.into_items().into_iter().flat_map(flatten).collect(),
        _ => vec![reply.into_bytes().unwrap_or_default()],
    }
}

fn check_size(backend: &mut dyn Backend, key: &[u8], key_type: &KeyType) -> Result<()> {
    let mut ask =
        |request| Ok::<_, Error>(unless_denied(backend.call(request))?.as_ref().and_then(amount));
    let length = length_request(key, key_type).map_or(Ok(None), &mut ask)?;
    if *key_type == KeyType::String {
        if length > Some(LONGEST_STRING) {
            return Err(Error::usage("the value is larger than 16 MB, the limit for editing"));
        }
    } else if length.is_none_or(|length| length > MOST_MEMBERS)
        || ask(memory_request(key))? > Some(LARGEST_FETCH)
    {
        let type_name = key_type.name();
        let has_fields = matches!(key_type, KeyType::Hash | KeyType::List);
        let why = format!("a {type_name} is edited whole only up to 1,000 members and 4 MB");
        return Err(
            Error::usage(why).with_hint(has_fields.then(|| "name one field or index".into()))
        );
    }
    Ok(())
}

/// The commands that turn `old` into `new`. They add before they remove, so that the key is never
/// empty and keeps its TTL.
fn writes(backend: &mut dyn Backend, swap: &Swap, key_type: &KeyType) -> Result<Vec<Vec<Bytes>>> {
    let Swap { location: Location { key, field }, old, new } = swap;
    Ok(match (old, new, field) {
        (_, Contents::String(new), None) => vec![words!["SET", key, new.bytes, "KEEPTTL"]],
        (_, Contents::String(new), Some(index)) if *key_type == KeyType::List => {
            vec![words!["LSET", key, index, new.bytes]]
        }
        (_, Contents::String(new), Some(field)) => {
            set_fields(backend, key, vec![(field, &new.bytes)])?
        }
        (Contents::Hash(old), Contents::Hash(new), _) => {
            let mut writes = set_fields(backend, key, changed(old, new).collect())?;
            writes.extend(removed(old, new).map(|field| words!["HDEL", key, field]));
            writes
        }
        (Contents::List(old), Contents::List(new), _) => {
            vec![[words!["RPUSH", key], new.clone()].concat(), words!["LTRIM", key, old.len(), -1]]
        }
        (Contents::Set(old), Contents::Set(new), _) => {
            let added = new.difference(old).map(|member| words!["SADD", key, member]);
            added.chain(old.difference(new).map(|member| words!["SREM", key, member])).collect()
        }
        (Contents::SortedSet(old), Contents::SortedSet(new), _) => {
            let added = changed(old, new)
                .map(|(member, score)| words!["ZADD", key, format!("{score:?}"), member]);
            added.chain(removed(old, new).map(|member| words!["ZREM", key, member])).collect()
        }
        _ => return Err(Error::usage("an edit cannot change the type of a key")),
    })
}

/// HSET removes a field's TTL, so it is set again on servers that have field TTLs.
fn set_fields(
    backend: &mut dyn Backend,
    key: &[u8],
    fields: Vec<(&Bytes, &Bytes)>,
) -> Result<Vec<Vec<Bytes>>> {
    let questions = fields
        .iter()
        .map(|(field, _)| Request::read(words!["HPEXPIRETIME", key, "FIELDS", 1, field]));
    let mut writes = Vec::new();
    for (expiry, (field, value)) in backend.call_all(questions).into_iter().zip(fields) {
        let expiry = match expiry {
            Err(error) if error.is(ServerError::UnknownCommand) => None,
            expiry => expiry?.into_items().first().and_then(amount),
        };
        writes.push(words!["HSET", key, field, value]);
        writes.extend(expiry.map(|time| words!["HPEXPIREAT", key, time, "FIELDS", 1, field]));
    }
    Ok(writes)
}

fn changed<'a, V: PartialEq>(
    old: &BTreeMap<Bytes, V>,
    new: &'a BTreeMap<Bytes, V>,
) -> impl Iterator<Item = (&'a Bytes, &'a V)> {
    new.iter().filter(|(name, value)| old.get(*name) != Some(value))
}

fn removed<'a, V>(
    old: &'a BTreeMap<Bytes, V>,
    new: &BTreeMap<Bytes, V>,
) -> impl Iterator<Item = &'a Bytes> {
    old.keys().filter(|name| !new.contains_key(*name))
}

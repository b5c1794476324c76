//! Answers Redis's reads from a file, as its server would have.

mod collections;
mod keyspace;
mod ranges;

pub use keyspace::Keyspace;
use keyspace::syntax_error;

use super::describe::string;
use crate::model::record::Content;
use crate::model::{Bytes, Error, KeyType, Reply, Request, Result, ServerError};
use crate::syntax::quote_if_needed;

pub fn answer(keyspace: &Keyspace, request: &Request) -> Result<Reply> {
    match request {
        Request::Get(key) => get(keyspace, key),
        Request::GetMany(keys) => get_many(keyspace, keys),
        Request::Exists(keys) => exists(keyspace, keys),
        Request::Ttl(key) => ttl(keyspace, key, 1000),
        Request::TtlMillis(key) => ttl(keyspace, key, 1),
        Request::Ping => Ok(Reply::Status("PONG".into())),
        Request::Native(native) => match native.words.split_first() {
            Some((name, arguments)) => command(keyspace, &name.to_ascii_lowercase(), arguments),
            None => Err(syntax_error()),
        },
        _ => Err(unsupported("this")),
    }
}

fn command(keyspace: &Keyspace, name: &[u8], arguments: &[Bytes]) -> Result<Reply> {
    let is = |word: &Bytes, wanted: &str| word.eq_ignore_ascii_case(wanted.as_bytes());
    match (name, arguments) {
        (b"ping", []) => answer(keyspace, &Request::Ping),
        (b"dbsize", []) => {
            Ok(Reply::unsigned(*keyspace.dataset.counts()?.get(&keyspace.database).unwrap_or(&0)))
        }
        (b"get", [key]) => get(keyspace, key),
        (b"mget", keys @ [_, ..]) => get_many(keyspace, keys),
        (b"exists", keys @ [_, ..]) => exists(keyspace, keys),
        (b"ttl", [key]) => ttl(keyspace, key, 1000),
        (b"pttl", [key]) => ttl(keyspace, key, 1),
        (b"expiretime", [key]) => expiry(keyspace, key, 1000),
        (b"pexpiretime", [key]) => expiry(keyspace, key, 1),
        (b"type", [key]) => {
            let name = keyspace.find(key)?.map(|found| found.measure.key_type.name().to_owned());
            Ok(Reply::Status(name.map_or("none".into(), Into::into)))
        }
        (b"memory", [what, key, ..]) if is(what, "usage") => {
            Ok(keyspace.find(key)?.map_or(Reply::Nil, |found| Reply::unsigned(found.measure.bytes)))
        }
        (b"strlen", [key]) => keyspace.length(key, KeyType::String),
        (b"getrange" | b"substr", [key, start, end]) => {
            let value = get(keyspace, key)?.into_bytes().unwrap_or_default();
            Ok(Reply::value(&value[ranges::indexes(start, end, value.len())?]))
        }
        _ => collections::command(keyspace, name, arguments)?
            .ok_or_else(|| unsupported(&format!("`{}` in this form", quote_if_needed(name)))),
    }
}

fn get(keyspace: &Keyspace, key: &[u8]) -> Result<Reply> {
    let mut reply = Reply::Nil;
    keyspace.each_part(key, KeyType::String, |part| {
        if let Content::String { value, flags } = part {
            reply = string(value, flags);
        }
    })?;
    Ok(reply)
}

/// A key of another type is a miss.
fn get_many(keyspace: &Keyspace, keys: &[Bytes]) -> Result<Reply> {
    let values = keys.iter().map(|key| match get(keyspace, key) {
        Err(error) if error.is(ServerError::WrongType) => Ok(Reply::Nil),
        value => value,
    });
    values.collect::<Result<_>>().map(Reply::List)
}

fn exists(keyspace: &Keyspace, keys: &[Bytes]) -> Result<Reply> {
    let counts = keys.iter().map(|key| Ok(i64::from(keyspace.find(key)?.is_some())));
    counts.sum::<Result<_>>().map(Reply::Int)
}

/// In units of this many milliseconds.
fn ttl(keyspace: &Keyspace, key: &[u8], unit: u64) -> Result<Reply> {
    let Some(found) = keyspace.find(key)? else { return Ok(Reply::Int(-2)) };
    Ok(keyspace::ttl(&found.metadata, found.metadata.expires_at, unit))
}

fn expiry(keyspace: &Keyspace, key: &[u8], unit: u64) -> Result<Reply> {
    let Some(found) = keyspace.find(key)? else { return Ok(Reply::Int(-2)) };
    Ok(found.metadata.expires_at.map_or(Reply::Int(-1), |at| keyspace::rounded(at.0, unit)))
}

fn unsupported(what: &str) -> Error {
    Error::usage(format!("a file cannot answer {what}")).try_this(
        "it answers `keys`, `analyze`, `inspect` and the plain reads of each type; `import` loads it into a server",
    )
}

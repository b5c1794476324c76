//! Describes a Redis key of any type, with commands whose cost does not grow with the key.

use std::time::Duration;

use crate::backend::Backend;
use crate::backend::description::{
    Description, Form, LARGEST_FETCH, WHOLE_STRING, shorten, shorten_string,
};
use crate::model::{
    Bytes, Effect, Error, KeyInfo, KeyType, Keys, Reply, Request, Result, ServerError, parse,
};
use crate::words;

const LONGEST_MEMBER: usize = 2 << 10;
/// The members that MEMORY USAGE weighs. All of them could hold the server for seconds.
const SAMPLES: u32 = 1000;
/// A key that changes its type under us is looked at afresh.
const ATTEMPTS: usize = 3;

pub fn describe(
    backend: &mut dyn Backend,
    key: &[u8],
    members: u64,
) -> Result<Option<Description>> {
    for _ in 0..ATTEMPTS {
        let Some(mut description) = read_metadata(backend, key)? else { return Ok(None) };
        match read_content(backend, &mut description, members) {
            Err(error) if error.is(ServerError::WrongType) => {}
            read => return read.map(|()| Some(description)),
        }
    }
    Err(Error::incomplete("the key keeps changing its type").try_this("try again"))
}

/// Reading the content resets the idle time, so all of this comes first.
fn read_metadata(backend: &mut dyn Backend, key: &[u8]) -> Result<Option<Description>> {
    let subcommand = |words| Request::native(Effect::Read, Keys::at(2), words);
    let mut answers = backend.call_all([
        subcommand(words!["OBJECT", "IDLETIME", key]),
        subcommand(words!["OBJECT", "ENCODING", key]),
        subcommand(words!["MEMORY", "USAGE", key, "SAMPLES", SAMPLES]),
        Request::read(words!["PTTL", key]),
        Request::read(words!["TYPE", key]),
    ]);
    let key_type = answers.pop().transpose()?.and_then(|name| KeyType::named(name.as_bytes()?));
    let mut answers = answers.into_iter().map(unless_denied);
    let mut next = || answers.next().unwrap_or(Ok(Reply::Nil));
    let (idle, encoding, bytes, ttl) = (next()?, next()?, next()?, next()?);
    let info = KeyInfo {
        key: key.into(),
        key_type,
        ttl: ttl.as_int().map(|_| amount(&ttl).map(Duration::from_millis).into()),
        bytes: amount(&bytes),
        idle: amount(&idle).map(Duration::from_secs),
    };
    let exists = info.key_type.is_some() && ttl != Reply::Int(-2);
    Ok(exists.then(|| Description {
        info,
        length: None,
        form: Form::Encoding(encoding.into_bytes()),
        preview: Reply::Nil,
        is_cut: true,
    }))
}

fn read_content(backend: &mut dyn Backend, found: &mut Description, members: u64) -> Result<()> {
    let KeyInfo { key, key_type: Some(key_type), bytes, .. } = &found.info else { return Ok(()) };
    let (measure, read_preview): (_, ReadPreview) = match key_type {
        KeyType::String => ("STRLEN", string_start),
        KeyType::Hash => ("HLEN", hash_start),
        KeyType::List => ("LLEN", list_start),
        KeyType::Set => ("SCARD", set_start),
        KeyType::SortedSet => ("ZCARD", sorted_set_start),
        KeyType::Stream => ("XLEN", stream_start),
        KeyType::Other(_) => return Ok(()),
    };
    found.length = amount(&ask(backend, words![measure, key])?);
    let length = found.length.unwrap_or(u64::MAX);
    let member_size = bytes.unwrap_or(0) / length.max(1);
    let count = members.min(LARGEST_FETCH / member_size.max(1)).max(1);
    found.preview = read_preview(backend, key, count)?;
    found.is_cut = match key_type {
        KeyType::String => shorten_string(&mut found.preview),
        _ => shorten_collection(&mut found.preview, length),
    };
    Ok(())
}

/// Cuts long members, and says whether anything of a collection of this `length` is missing.
fn shorten_collection(preview: &mut Reply, length: u64) -> bool {
    let shown = match &*preview {
        Reply::Map(table) | Reply::Rows(table) => table.rows().len(),
        list => list.items().map_or(0, <[Reply]>::len),
    };
    shorten(preview, LONGEST_MEMBER, LONGEST_MEMBER) || (shown as u64) < length
}

/// Reads the start of a key, up to a number of members.
type ReadPreview = fn(&mut dyn Backend, &[u8], u64) -> Result<Reply>;

fn string_start(backend: &mut dyn Backend, key: &[u8], _count: u64) -> Result<Reply> {
    ask(backend, words!["GETRANGE", key, 0, WHOLE_STRING])
}

fn hash_start(backend: &mut dyn Backend, key: &[u8], count: u64) -> Result<Reply> {
    scan_start(backend, "HSCAN", key, count, 2).map(fields)
}

fn list_start(backend: &mut dyn Backend, key: &[u8], count: u64) -> Result<Reply> {
    Ok(Reply::Slice(0, ask(backend, words!["LRANGE", key, 0, count - 1])?.into_items().into()))
}

fn set_start(backend: &mut dyn Backend, key: &[u8], count: u64) -> Result<Reply> {
    scan_start(backend, "SSCAN", key, count, 1).map(Reply::List)
}

fn sorted_set_start(backend: &mut dyn Backend, key: &[u8], count: u64) -> Result<Reply> {
    let items = ask(backend, words!["ZRANGE", key, 0, count - 1, "WITHSCORES"])?.into_items();
    let mut cells: Vec<_> = items.into_iter().flat_map(flattened).collect();
    for score in cells.iter_mut().skip(1).step_by(2) {
        *score = score.as_bytes().and_then(parse).map_or(score.clone(), Reply::Float);
    }
    Ok(Reply::rows(&["member", "score"], cells))
}

fn stream_start(backend: &mut dyn Backend, key: &[u8], count: u64) -> Result<Reply> {
    let entries = ask(backend, words!["XRANGE", key, "-", "+", "COUNT", count])?.into_items();
    let entries = entries.into_iter().filter_map(|entry| entry.into_items().try_into().ok());
    let cells =
        entries.flat_map(|[id, pairs]: [Reply; 2]| [as_name(&id), fields(pairs.into_items())]);
    Ok(Reply::rows(&["id", "fields"], cells.collect()))
}

fn fields(mut items: Vec<Reply>) -> Reply {
    items.iter_mut().step_by(2).for_each(|item| *item = as_name(item));
    Reply::map(["field", "value"], items)
}

/// The first `count` members that HSCAN or SSCAN finds, of `width` items each.
fn scan_start(
    backend: &mut dyn Backend,
    command: &str,
    key: &[u8],
    count: u64,
    width: usize,
) -> Result<Vec<Reply>> {
    let (mut position, mut items, wanted) = (b"0".to_vec(), Vec::new(), count as usize * width);
    while let Ok([next, page]) = <[Reply; 2]>::try_from(
        ask(backend, words![command, key, position, "COUNT", count])?.into_items(),
    ) {
        items.extend(page.into_items());
        position = next.into_bytes().unwrap_or_default();
        if position == b"0" || items.len() >= wanted {
            break;
        }
    }
    items.truncate(wanted);
    Ok(items)
}

/// RESP3 pairs up what RESP2 lists in one run.
fn flattened(item: Reply) -> Vec<Reply> {
    if item.items().is_some() { item.into_items() } else { vec![item] }
}

fn as_name(reply: &Reply) -> Reply {
    Reply::text(reply.as_bytes().unwrap_or_default())
}

fn ask(backend: &mut dyn Backend, words: Vec<Bytes>) -> Result<Reply> {
    unless_denied(backend.call(Request::read(words)))
}

fn unless_denied(answer: Result<Reply>) -> Result<Reply> {
    match answer {
        Err(error)
            if error.server_error().is_some_and(|reply| {
                reply.denies_command() || *reply == ServerError::KeyDenied
            }) =>
        {
            Ok(Reply::Nil)
        }
        answer => answer,
    }
}

fn amount(reply: &Reply) -> Option<u64> {
    reply.as_int()?.try_into().ok()
}

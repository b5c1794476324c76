//! All that can be told about one key, with no more of its content than a preview needs.

use std::time::Duration;

use super::Backend;
use crate::model::{
    Effect, Error, Item, KeyInfo, KeyType, Keys, Kind, Reply, Request, Result, Value, parse,
};
use crate::words;

/// A string up to this size is shown whole, so that it can be decoded.
const WHOLE_STRING: usize = 64 << 10;
const START_OF_STRING: usize = 1 << 10;
const LONGEST_MEMBER: usize = 2 << 10;
/// No more than about this is fetched for a preview.
const LARGEST_FETCH: u64 = 4 << 20;
/// The members that MEMORY USAGE weighs. All of them could hold the server for seconds.
const SAMPLES: u32 = 1000;
/// A key that changes its type under us is looked at afresh.
const ATTEMPTS: usize = 3;

/// What the server denies, or does not have, is `None`.
#[derive(Default)]
pub struct Description {
    pub info: KeyInfo,
    /// Bytes for a string, members for a collection.
    pub length: Option<u64>,
    pub encoding: Option<Vec<u8>>,
    pub flags: Option<u32>,
    pub preview: Reply,
    /// The preview is not the whole content.
    pub is_cut: bool,
}

/// `None` if there is no such key. The preview has at most `members` members.
pub fn describe(
    backend: &mut dyn Backend,
    key: &[u8],
    members: u64,
) -> Result<Option<Description>> {
    if backend.kind() == Kind::Memcached {
        return describe_item(backend, key);
    }
    for _ in 0..ATTEMPTS {
        let Some(mut description) = read_metadata(backend, key)? else { return Ok(None) };
        match read_content(backend, &mut description, members) {
            Err(error) if error.code() == Some("WRONGTYPE") => {}
            read => return read.map(|()| Some(description)),
        }
    }
    Err(Error::incomplete("the key keeps changing its type").try_this("try again"))
}

fn describe_item(backend: &mut dyn Backend, key: &[u8]) -> Result<Option<Description>> {
    let stored_key = backend.target().prefix.len() + key.len();
    let mut peek = |with_value| match backend.call(Request::Peek { key: key.into(), with_value })? {
        Reply::Item(item) => Ok::<_, Error>(Some(*item)),
        _ => Ok(None),
    };
    let Some(item) = peek(false)? else { return Ok(None) };
    let fetched = if item.length <= LARGEST_FETCH { peek(true)? } else { None };
    let mut preview = fetched.map_or(Reply::Nil, |item| Reply::Value(item.value));
    Ok(Some(Description {
        info: KeyInfo {
            key: key.into(),
            key_type: Some(KeyType::String),
            ttl: Some(item.ttl),
            bytes: Some(item_size(&item, stored_key)),
            idle: item.idle,
        },
        length: Some(item.length),
        encoding: None,
        flags: item.value.flags,
        is_cut: preview == Reply::Nil || shorten(&mut preview, WHOLE_STRING, START_OF_STRING),
        preview,
    }))
}

/// As memcached counts it in a listing: a header and terminators, and the token and flags if any.
fn item_size(item: &Item, key_length: usize) -> u64 {
    let token = if item.token == 0 { 0 } else { 8 };
    let flags = if item.value.flags.unwrap_or(0) == 0 { 0 } else { 4 };
    (51 + token + flags + key_length as u64).saturating_add(item.length)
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
        ttl: ttl.as_int().map(|_| amount(&ttl).map(Duration::from_millis)),
        bytes: amount(&bytes),
        idle: amount(&idle).map(Duration::from_secs),
    };
    let exists = info.key_type.is_some() && ttl != Reply::Int(-2);
    Ok(exists.then(|| Description {
        info,
        encoding: encoding.into_bytes(),
        ..Description::default()
    }))
}

fn read_content(backend: &mut dyn Backend, found: &mut Description, members: u64) -> Result<()> {
    let KeyInfo { key, key_type, bytes, .. } = &found.info;
    let mut ask = |words| unless_denied(backend.call(Request::read(words)));
    found.is_cut = true;
    let measure = match key_type {
        Some(KeyType::String) => "STRLEN",
        Some(KeyType::Hash) => "HLEN",
        Some(KeyType::List) => "LLEN",
        Some(KeyType::Set) => "SCARD",
        Some(KeyType::SortedSet) => "ZCARD",
        Some(KeyType::Stream) => "XLEN",
        Some(KeyType::Other(_)) | None => return Ok(()),
    };
    found.length = amount(&ask(words![measure, key])?);
    let length = found.length.unwrap_or(u64::MAX);
    if *key_type == Some(KeyType::String) {
        found.preview = ask(words!["GETRANGE", key, 0, WHOLE_STRING])?;
        found.is_cut = found.preview == Reply::Nil
            || shorten(&mut found.preview, WHOLE_STRING, START_OF_STRING);
        return Ok(());
    }
    let member_size = bytes.unwrap_or(0) / length.max(1);
    let count = members.min(LARGEST_FETCH / member_size.max(1)).max(1);
    let names = |mut items: Vec<Reply>| {
        items.iter_mut().step_by(2).for_each(|item| *item = as_name(item));
        items
    };
    found.preview = match key_type {
        Some(KeyType::Hash) => {
            Reply::map(["field", "value"], names(scan_start(&mut ask, "HSCAN", key, count, 2)?))
        }
        Some(KeyType::Set) => Reply::List(scan_start(&mut ask, "SSCAN", key, count, 1)?),
        Some(KeyType::List) => {
            Reply::Slice(0, ask(words!["LRANGE", key, 0, count - 1])?.into_items().into())
        }
        Some(KeyType::SortedSet) => {
            let mut cells = ask(words!["ZRANGE", key, 0, count - 1, "WITHSCORES"])?.into_items();
            cells = cells.into_iter().flat_map(flattened).collect();
            for score in cells.iter_mut().skip(1).step_by(2) {
                *score = score.as_bytes().and_then(parse).map_or(score.clone(), Reply::Float);
            }
            Reply::rows(&["member", "score"], cells)
        }
        _ => {
            let entries = ask(words!["XRANGE", key, "-", "+", "COUNT", count])?.into_items();
            let entries =
                entries.into_iter().filter_map(|entry| entry.into_items().try_into().ok());
            let cells = entries.flat_map(|[id, fields]: [Reply; 2]| {
                [as_name(&id), Reply::map(["field", "value"], names(fields.into_items()))]
            });
            Reply::rows(&["id", "fields"], cells.collect())
        }
    };
    let shown = match &found.preview {
        Reply::Map(table) | Reply::Rows(table) => table.rows().len(),
        list => list.items().map_or(0, <[Reply]>::len),
    };
    found.is_cut =
        shorten(&mut found.preview, LONGEST_MEMBER, LONGEST_MEMBER) || (shown as u64) < length;
    Ok(())
}

/// The first `count` members that HSCAN or SSCAN finds, of `width` items each.
fn scan_start(
    ask: &mut impl FnMut(Vec<Vec<u8>>) -> Result<Reply>,
    command: &str,
    key: &[u8],
    count: u64,
    width: usize,
) -> Result<Vec<Reply>> {
    let (mut position, mut items, wanted) = (b"0".to_vec(), Vec::new(), count as usize * width);
    while let Ok([next, page]) =
        <[Reply; 2]>::try_from(ask(words![command, key, position, "COUNT", count])?.into_items())
    {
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

/// Cuts all that is longer than `longest` to its first `kept` bytes, and says whether any was.
fn shorten(reply: &mut Reply, longest: usize, kept: usize) -> bool {
    match reply {
        Reply::Text(bytes) | Reply::Value(Value { bytes, .. }) if bytes.len() > longest => {
            bytes.truncate(kept);
            // Text that ends in half a character would pass for binary.
            if let Err(error) = str::from_utf8(bytes)
                && error.error_len().is_none()
            {
                bytes.truncate(error.valid_up_to());
            }
            true
        }
        _ => {
            reply.items_mut().iter_mut().fold(false, |cut, item| shorten(item, longest, kept) | cut)
        }
    }
}

fn unless_denied(answer: Result<Reply>) -> Result<Reply> {
    match answer {
        Err(error) if matches!(error.code(), Some("NOPERM" | "ERR")) => Ok(Reply::Nil),
        answer => answer,
    }
}

fn amount(reply: &Reply) -> Option<u64> {
    reply.as_int()?.try_into().ok()
}

//! Describes a memcached item without making it recently used.

use crate::backend::Backend;
use crate::backend::description::{Description, Form, LARGEST_FETCH, shorten_string};
use crate::model::{Error, Item, KeyInfo, KeyType, Reply, Request, Result};

pub fn describe(backend: &mut dyn Backend, key: &[u8]) -> Result<Option<Description>> {
    let mut peek = |with_value| match backend.call(Request::Peek { key: key.into(), with_value })? {
        Reply::Item(item) => Ok::<_, Error>(Some(*item)),
        _ => Ok(None),
    };
    let Some(item) = peek(false)? else { return Ok(None) };
    let fetched = if item.length <= LARGEST_FETCH { peek(true)? } else { None };
    let mut preview = fetched.map_or(Reply::Nil, |item| Reply::Value(item.value));
    Ok(Some(Description {
        info: key_info(key, &item),
        length: Some(item.length),
        form: Form::Flags(item.value.flags),
        is_cut: shorten_string(&mut preview),
        preview,
    }))
}

pub fn key_info(key: &[u8], item: &Item) -> KeyInfo {
    KeyInfo {
        key: key.into(),
        key_type: Some(KeyType::String),
        ttl: Some(item.ttl.into()),
        bytes: Some(item_size(item, key.len())),
        idle: item.idle,
        idle_doubt: None,
    }
}

/// As memcached counts it in a listing: a header and terminators, and the token and flags if any.
fn item_size(item: &Item, key_length: usize) -> u64 {
    let token = if item.token == 0 { 0 } else { 8 };
    let flags = if item.value.flags.unwrap_or(0) == 0 { 0 } else { 4 };
    (51 + token + flags + key_length as u64).saturating_add(item.length)
}

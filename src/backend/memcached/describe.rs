//! Describes a memcached item without making it recently used.

use super::capacity::item_size;
use super::replies::item_in;
use crate::backend::Backend;
use crate::backend::description::{Description, Form, LARGEST_FETCH, shorten_string};
use crate::model::{Bytes, Item, KeyInfo, KeyType, Reply, Request, Result};

pub fn describe(backend: &mut dyn Backend, key: &[u8]) -> Result<Option<Description>> {
    let mut peek =
        |with_value| backend.call(Request::Peek { key: key.into(), with_value }).map(item_in);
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

pub fn sizes(backend: &mut dyn Backend, keys: &[Bytes]) -> Vec<Option<u64>> {
    let peeks = keys.iter().map(|key| Request::Peek { key: key.clone(), with_value: false });
    let items = backend.call_all(peeks).into_iter().map(|answer| item_in(answer.ok()?));
    keys.iter().zip(items).map(|(key, item)| item.map(|item| listed_size(key, &item))).collect()
}

pub fn key_info(key: &[u8], item: &Item) -> KeyInfo {
    KeyInfo {
        key: key.into(),
        key_type: Some(KeyType::String),
        ttl: Some(item.ttl.into()),
        bytes: Some(listed_size(key, item)),
        idle: item.idle,
        idle_doubt: None,
    }
}

/// As a listing counts it. A server that runs with `-C` keeps no CAS token, and reports 0.
fn listed_size(key: &[u8], item: &Item) -> u64 {
    let absent_token = if item.token == 0 { size_of_val(&item.token) as u64 } else { 0 };
    (item_size(key, b"", item.value.flags.unwrap_or(0)) - absent_token).saturating_add(item.length)
}

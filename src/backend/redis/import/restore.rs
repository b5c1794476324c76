//! Stores a small collection with one `RESTORE`, which is atomic and costs the server less than
//! half of what a script does. The payload uses the plain RDB types, which every version loads.

use itertools::Itertools;

use crate::backend::Backend;
use crate::backend::records::BATCH_WEIGHT;
use crate::backend::redis::staging_key;
use crate::model::record::{Content, Timestamp};
use crate::model::{Bytes, ErrorKind, Expiry, Request, Result, ToWord};
use crate::{rdb, words};

/// More would block the server too long.
const MOST_ELEMENTS: usize = 2000;
/// `RESTORE` adds the TTL to its clock without checking for overflow.
const LATEST_EXPIRY: Timestamp = Timestamp(1 << 62);

/// The version of Redis 5 and 6.
const RDB_VERSION: u16 = 9;
const RDB_LIST: u8 = 1;
const RDB_SET: u8 = 2;
const RDB_HASH: u8 = 4;
const RDB_ZSET_2: u8 = 5;

/// Tries it next to `key`, with an expiry in 1970, so that nothing is stored.
pub fn is_allowed(store: &mut dyn Backend, key: &[u8]) -> Result<bool> {
    let payload = payload(&Content::List(vec![Bytes::new()]), None).unwrap_or_default();
    let probe = words!["RESTORE", staging_key::for_key(key), 1, payload, "ABSTTL"];
    match store.call(Request::write(probe)) {
        Err(error) if error.kind() != ErrorKind::Server => Err(error),
        reply => Ok(reply.is_ok()),
    }
}

pub fn request(key: Bytes, payload: Bytes, expiry: Expiry, replace: bool) -> Request {
    let (time, modifier) = match expiry {
        Expiry::At(time) => (time.0.into(), Some("ABSTTL")),
        Expiry::After(ttl) => (ttl.as_millis(), None),
        Expiry::Never | Expiry::Keep => (0, None),
    };
    let mut words = vec![b"RESTORE".into(), key, time.to_word(), payload];
    words.extend(modifier.map(Bytes::from));
    words.extend(replace.then(|| b"REPLACE".into()));
    Request::write(words)
}

/// `None` if the key has to be built with commands.
pub fn payload(content: &Content, expires_at: Option<Timestamp>) -> Option<Bytes> {
    let (length, weight) = (content.length(), content.weight());
    let is_large = length > MOST_ELEMENTS || weight > BATCH_WEIGHT;
    if is_large || expires_at > Some(LATEST_EXPIRY) || content.has_field_ttls() {
        return None;
    }
    let mut out = Bytes::new();
    let start = |out: &mut Bytes, rdb_type| {
        out.reserve(weight);
        out.push(rdb_type);
        push_length(out, length);
    };
    match content {
        Content::List(items) => {
            start(&mut out, RDB_LIST);
            items.iter().for_each(|item| push_string(&mut out, item));
        }
        Content::Set(members) if are_distinct(members.iter()) => {
            start(&mut out, RDB_SET);
            members.iter().for_each(|member| push_string(&mut out, member));
        }
        Content::SortedSet(members) if are_distinct(members.iter().map(|pair| &pair.0)) => {
            start(&mut out, RDB_ZSET_2);
            for (member, score) in members {
                push_string(&mut out, member);
                out.extend(score.to_le_bytes());
            }
        }
        Content::Hash(fields) if are_distinct(fields.iter().map(|field| &field.name)) => {
            start(&mut out, RDB_HASH);
            for field in fields {
                push_string(&mut out, &field.name);
                push_string(&mut out, &field.value);
            }
        }
        _ => return None,
    }
    Some(rdb::with_dump_trailer(out, RDB_VERSION))
}

/// A scan or an edited archive can repeat a member, and `RESTORE` would store it twice.
fn are_distinct<'a>(members: impl Iterator<Item = &'a Bytes>) -> bool {
    members.sorted_unstable().is_sorted_by(|one, next| one != next)
}

fn push_string(out: &mut Bytes, bytes: &[u8]) {
    push_length(out, bytes.len());
    out.extend_from_slice(bytes);
}

/// The first two bits tell whether the length has 6, 14 or 32 bits.
fn push_length(out: &mut Bytes, length: usize) {
    match length {
        ..0x40 => out.push(length as u8),
        0x40..0x4000 => out.extend((length as u16 | 0x4000).to_be_bytes()),
        _ => {
            out.push(0x80);
            out.extend((length as u32).to_be_bytes());
        }
    }
}

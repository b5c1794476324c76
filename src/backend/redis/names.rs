//! The names that the REPL completes: those of a collection's members, and of the settings.

use super::cursor::Cursor;
use super::denied::unless_denied;
use super::describe::{amount, length_request, memory_request};
use crate::backend::{Backend, Names};
use crate::model::{Bytes, KeyType, Reply, Request, Result};
use crate::syntax::Glob;
use crate::words;

/// A page of a hash brings its values along, so the size of the members limits their number.
const PAGE_BYTES: u64 = 256 << 10;
const LONGEST_PAGE: u64 = 200;
const PAGE_OF_UNKNOWN_SIZES: u64 = 8;

pub fn of_settings(backend: &mut dyn Backend, pattern: &Glob) -> Result<Vec<Bytes>> {
    let pairs = backend.call(Request::query(words!["CONFIG", "GET", pattern.as_bytes()]))?;
    Ok(every_nth(pairs.into_items(), 2))
}

pub fn of_members(
    mut backend: Box<dyn Backend>,
    key: Bytes,
    key_type: &KeyType,
    pattern: Glob,
) -> Result<Names> {
    let Some(mut cursor) = Cursor::new(key_type) else { return Ok(Box::new(std::iter::empty())) };
    let count = page_length(&mut *backend, &key, key_type).unwrap_or_else(|_| {
        // A proxy hangs up on commands that it does not pass, but may still pass the scan.
        backend.disconnect();
        PAGE_OF_UNKNOWN_SIZES
    }) as usize;
    Ok(Box::new(std::iter::from_fn(move || {
        (!cursor.is_finished()).then(|| {
            let reply = backend.call(cursor.request_matching(&key, &pattern, count))?;
            Ok(every_nth(cursor.advance(reply)?, cursor.items_per_member()))
        })
    })))
}

fn page_length(backend: &mut dyn Backend, key: &[u8], key_type: &KeyType) -> Result<u64> {
    let requests = [Some(memory_request(key)), length_request(key, key_type)];
    let answers = backend.call_all(requests.into_iter().flatten()).into_iter();
    let amounts = answers.map(|answer| Ok(unless_denied(answer)?.as_ref().and_then(amount)));
    Ok(match amounts.collect::<Result<Vec<_>>>()?[..] {
        [Some(bytes), Some(length)] => {
            (PAGE_BYTES.saturating_mul(length) / bytes.max(1)).clamp(1, LONGEST_PAGE)
        }
        _ => PAGE_OF_UNKNOWN_SIZES,
    })
}

fn every_nth(items: Vec<Reply>, step: usize) -> Vec<Bytes> {
    items.into_iter().step_by(step).filter_map(Reply::into_bytes).collect()
}

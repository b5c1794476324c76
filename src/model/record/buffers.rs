//! Passes the buffers of small elements back from the thread that stores records to the one that
//! reads them. Allocating them on one thread and freeing them on another takes a third of an
//! import's CPU time.

use std::cell::RefCell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Content;
use crate::model::Bytes;

const LARGEST: usize = 128;
/// The buffers that change threads together.
const BUNDLE: usize = 1024;
/// Enough for the batches that are on their way, and at most 5 MiB.
const MOST_BUNDLES: usize = 32;

static SHARED: Mutex<Vec<Vec<Bytes>>> = Mutex::new(Vec::new());

thread_local! {
    static LOCAL: RefCell<Vec<Bytes>> = const { RefCell::new(Vec::new()) };
}

/// As `to_vec`, in a used buffer if there is one.
#[inline]
pub fn copy_of(bytes: &[u8]) -> Bytes {
    if bytes.len() > LARGEST {
        return bytes.into();
    }
    let mut buffer = LOCAL.with_borrow_mut(|local| {
        if local.is_empty() {
            match shared().pop() {
                Some(bundle) => *local = bundle,
                // These allocate nothing, and put off the next look.
                None => local.resize(BUNDLE / 8, Bytes::new()),
            }
        }
        local.pop().unwrap_or_default()
    });
    buffer.clear();
    buffer.extend_from_slice(bytes);
    buffer
}

/// Drops the content, and keeps its small buffers for `copy_of`.
pub fn recycle(content: Content) {
    LOCAL.with_borrow_mut(|local| {
        let mut keep = |buffer: Bytes| {
            if buffer.capacity() <= LARGEST {
                local.push(buffer);
            }
        };
        match content {
            Content::Hash(fields) => fields.into_iter().for_each(|field| {
                keep(field.value);
                keep(field.name);
            }),
            Content::List(items) | Content::Set(items) => items.into_iter().for_each(keep),
            Content::SortedSet(members) => members.into_iter().for_each(|(member, _)| keep(member)),
            _ => {}
        }
        while local.len() >= BUNDLE {
            let (bundle, mut shared) = (local.split_off(local.len() - BUNDLE), shared());
            if shared.len() < MOST_BUNDLES {
                shared.push(bundle);
            }
        }
    });
}

fn shared() -> MutexGuard<'static, Vec<Vec<Bytes>>> {
    SHARED.lock().unwrap_or_else(PoisonError::into_inner)
}

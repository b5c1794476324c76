//! All that can be told about one key, with no more of its content than a preview needs.

use crate::model::{Bytes, KeyInfo, KeyType, Reply, Value, parse};

/// A string up to this size is shown whole, so that it can be decoded.
pub const WHOLE_STRING: usize = 64 << 10;
const START_OF_STRING: usize = 1 << 10;
const LONGEST_MEMBER: usize = 2 << 10;
/// No more than about this is fetched for a preview.
pub const LARGEST_FETCH: u64 = 4 << 20;

/// What the server denies, or does not have, is `None`.
pub struct Description {
    pub info: KeyInfo,
    /// Bytes for a string, members for a collection.
    pub length: Option<u64>,
    pub form: Form,
    pub preview: Reply,
    /// The preview is not the whole content.
    pub is_cut: bool,
}

/// What says how the content is stored.
pub enum Form {
    /// The server's own choice of data structure.
    Encoding(Option<Bytes>),
    /// The number that a client stored beside the value.
    Flags(Option<u32>),
}

/// Cuts a string that is too long to show whole, and says whether any of it is missing.
pub fn shorten_string(preview: &mut Reply) -> bool {
    *preview == Reply::Nil || shorten(preview, WHOLE_STRING, START_OF_STRING)
}

/// Cuts the long members of a collection, and says whether any was.
pub fn shorten_members(preview: &mut Reply) -> bool {
    shorten(preview, LONGEST_MEMBER, LONGEST_MEMBER)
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

/// A member with its value, score or fields, as Redis replies with them.
pub type Member = Vec<Reply>;

/// The members of a collection as they are shown. `first` is the index of the first.
pub fn arrange(key_type: &KeyType, first: usize, members: Vec<Member>) -> Reply {
    let mut cells: Vec<_> = members.into_iter().flatten().collect();
    match key_type {
        KeyType::Hash => fields(cells),
        KeyType::List => Reply::Slice(first as i64, cells.into()),
        KeyType::SortedSet => {
            for score in cells.iter_mut().skip(1).step_by(2) {
                *score = score.as_bytes().and_then(parse).map_or(score.clone(), Reply::Float);
            }
            Reply::rows(&["member", "score"], cells)
        }
        KeyType::Stream => {
            for entry in cells.chunks_exact_mut(2) {
                entry[0] = as_name(&entry[0]);
                entry[1] = fields(std::mem::take(&mut entry[1]).into_items());
            }
            Reply::rows(&["id", "fields"], cells)
        }
        _ => Reply::List(cells),
    }
}

fn fields(mut items: Vec<Reply>) -> Reply {
    items.iter_mut().step_by(2).for_each(|item| *item = as_name(item));
    Reply::map(["field", "value"], items)
}

fn as_name(reply: &Reply) -> Reply {
    Reply::text(reply.as_bytes().unwrap_or_default())
}

//! Measures a key before it is read, and chooses pages that are small in bytes.

use super::nodes::KeyLink;
use super::replies::{Attempt, malformed, unsigned};
use crate::backend::records::BATCH_WEIGHT;
use crate::backend::redis::describe::length_request;
use crate::model::{KeyType, Request};
use crate::words;

/// The most that the server is asked to buffer at once, unless one value is larger.
pub const REPLY_BUDGET: usize = 4 << 20;
/// A collection within this much of the server's memory, and this length, is read in one request.
pub const SMALL: usize = 256 << 10;
pub const SMALL_LENGTH: usize = 4000;
/// Exact for any collection that is read in one request, and still quick on a huge one.
pub const SAMPLES: usize = SMALL_LENGTH;
pub const LONGEST_PAGE: usize = 1000;
/// The page for elements that may be of any size.
pub const CAUTIOUS_PAGE: usize = 16;
/// A list or stream is sampled by its nodes of a few kilobytes, so this is exact up to 512 MB.
const ALL_NODES: usize = 1 << 16;

pub fn memory_usage(key: &[u8], samples: usize) -> Request {
    Request::query(words!["MEMORY", "USAGE", key, "SAMPLES", samples])
}

pub struct Size {
    pub length: usize,
    /// The server's memory for it. `None` where MEMORY USAGE is denied.
    pub bytes: Option<usize>,
    /// Whether the elements read so far predict the size of those to come. They do in a hash, set
    /// or sorted set, which is scanned in random order.
    is_predictable: bool,
}

impl Size {
    /// For a collection or stream.
    pub fn measure(link: &mut KeyLink, key: &[u8], key_type: &KeyType) -> Attempt<Self> {
        let is_ordered = matches!(key_type, KeyType::List | KeyType::Stream);
        let ask_length = || length_request(key, key_type).ok_or_else(malformed);
        let usage = memory_usage(key, if is_ordered { ALL_NODES } else { SAMPLES });
        let [length, bytes, from_head] = link
            .call_optional([ask_length()?, usage, memory_usage(key, CAUTIOUS_PAGE)])?
            .map(|reply| reply.as_ref().and_then(unsigned::<usize>));
        let length = match length {
            Some(length) => length,
            // Asking again gives the reason.
            None => unsigned(&link.call(ask_length()?)?).ok_or_else(malformed)?,
        };
        // Nodes are all of one size unless an element is larger than that. So the estimate from
        // the first nodes is right only if no run of large elements lies further on.
        let is_even = bytes.zip(from_head).is_some_and(|(bytes, from_head)| {
            bytes.abs_diff(from_head) <= REPLY_BUDGET / 2 + bytes / CAUTIOUS_PAGE
        });
        Ok(Self { length, bytes, is_predictable: is_even || !is_ordered })
    }

    pub fn is_within(&self, bytes: usize, length: usize) -> bool {
        self.length <= length && self.bytes.is_some_and(|own| own <= bytes)
    }
}

/// How many elements to ask for next.
pub struct PageSize {
    pub count: usize,
    longest: usize,
    unread_length: usize,
    unread_bytes: usize,
}

impl PageSize {
    /// The first page has at most `first` elements.
    pub fn new(size: &Size, first: usize) -> Self {
        let mut pages = Self {
            count: 0,
            longest: if size.is_predictable { LONGEST_PAGE } else { CAUTIOUS_PAGE },
            unread_length: size.length,
            unread_bytes: size.bytes.unwrap_or(0),
        };
        pages.choose(0, first);
        pages
    }

    /// Takes the size in bytes of each element of the last page.
    pub fn note(&mut self, sizes: impl Iterator<Item = usize>) {
        let (length, bytes, largest) = sizes.fold((0, 0, 1), |(length, bytes, largest), size| {
            (length + 1, bytes + size, largest.max(size))
        });
        self.unread_length = self.unread_length.saturating_sub(length);
        self.unread_bytes = self.unread_bytes.saturating_sub(bytes);
        // Where there is one large element, a whole page of them may follow.
        self.longest = self.longest.min((REPLY_BUDGET / largest).max(CAUTIOUS_PAGE));
        self.choose(bytes / length.max(1), self.count * 4);
    }

    fn choose(&mut self, recent_mean: usize, most: usize) {
        let mean = recent_mean.max(self.unread_bytes / self.unread_length.max(1)).max(1);
        self.count = (BATCH_WEIGHT / mean).clamp(1, most.min(self.longest));
    }
}

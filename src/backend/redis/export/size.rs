//! Measures a key before it is read, and chooses pages that are small in bytes.

use super::nodes::KeyLink;
use super::replies::{Attempt, malformed, unsigned};
use crate::backend::records::BATCH_WEIGHT;
use crate::backend::redis::describe::length_request;
use crate::model::{KeyType, Reply, Request};
use crate::words;

/// The most that one reply should take, unless one value is larger.
pub const REPLY_BUDGET: usize = 4 << 20;
/// A collection within this much of the server's memory, and this length, is read in one request.
pub const SMALL: usize = 256 << 10;
pub const SMALL_LENGTH: usize = 4000;
/// Exact up to that length, and still quick on a huge collection.
pub const SAMPLES: usize = SMALL_LENGTH;
pub const LONGEST_PAGE: usize = 1000;
/// The page for elements that may be of any size.
pub const CAUTIOUS_PAGE: usize = 16;
/// A list or stream is sampled by its nodes of a few kilobytes, so this is exact up to 512 MB.
const ALL_NODES: usize = 1 << 16;
/// What a list or stream adds to each element's own bytes, roughly.
const PACKING_OVERHEAD: usize = 8;

pub fn memory_usage(key: &[u8], samples: usize) -> Request {
    Request::query(words!["MEMORY", "USAGE", key, "SAMPLES", samples])
}

#[derive(Clone, Copy)]
pub struct Size {
    pub length: usize,
    /// The server's memory for it. `None` where MEMORY USAGE is denied.
    pub bytes: Option<usize>,
    evenness: Evenness,
}

/// Whether the elements read so far predict the size of those to come.
#[derive(Clone, Copy)]
enum Evenness {
    /// Also any hash, set or sorted set, which is scanned in random order.
    Even,
    Uneven,
    /// From Redis 8.2 the server knows a key's memory without a sample, so its head tells nothing.
    Unknown,
}

impl Evenness {
    /// Nodes are all of one size unless an element is larger than that. So the estimate from the
    /// first nodes is right only if no run of large elements lies further on.
    fn of_nodes(bytes: Option<usize>, from_head: Option<usize>) -> Self {
        match bytes.zip(from_head) {
            Some((bytes, from_head)) if bytes == from_head => Self::Unknown,
            Some((bytes, from_head)) if bytes.abs_diff(from_head) <= slack(bytes) => Self::Even,
            _ => Self::Uneven,
        }
    }
}

impl Size {
    /// For a collection or stream.
    pub fn measure(link: &mut KeyLink, key: &[u8], key_type: &KeyType) -> Attempt<Self> {
        let ask_length = || length_request(key, key_type).ok_or_else(malformed);
        let number = |reply: Option<Reply>| reply.as_ref().and_then(unsigned::<usize>);
        let (length, bytes, evenness) = if matches!(key_type, KeyType::List | KeyType::Stream) {
            let [all, head] = [ALL_NODES, CAUTIOUS_PAGE].map(|nodes| memory_usage(key, nodes));
            let [length, bytes, from_head] =
                link.call_optional([ask_length()?, all, head])?.map(number);
            (length, bytes, Evenness::of_nodes(bytes, from_head))
        } else {
            let [length, bytes] =
                link.call_optional([ask_length()?, memory_usage(key, SAMPLES)])?.map(number);
            (length, bytes, Evenness::Even)
        };
        let length = match length {
            Some(length) => length,
            // Asking again gives the reason.
            None => unsigned(&link.call(ask_length()?)?).ok_or_else(malformed)?,
        };
        Ok(Self { length, bytes, evenness })
    }

    pub fn is_within(&self, bytes: usize, length: usize) -> bool {
        self.length <= length && self.bytes.is_some_and(|own| own <= bytes)
    }
}

/// How far an estimate of a key's bytes may be off before it suggests a run of large elements.
fn slack(bytes: usize) -> usize {
    REPLY_BUDGET / 2 + bytes / CAUTIOUS_PAGE
}

/// How many elements to ask for next.
pub struct PageSize {
    pub count: usize,
    longest: usize,
    size: Size,
    read_length: usize,
    read_bytes: usize,
}

impl PageSize {
    /// The first page has at most `first` elements.
    pub fn new(size: &Size, first: usize) -> Self {
        let mut pages =
            Self { count: 0, longest: LONGEST_PAGE, size: *size, read_length: 0, read_bytes: 0 };
        pages.choose(0, first);
        pages
    }

    /// Takes the size in bytes of each element of the last page.
    pub fn note(&mut self, sizes: impl Iterator<Item = usize>) {
        let (length, bytes, largest) = sizes.fold((0, 0, 1), |(length, bytes, largest), size| {
            (length + 1, bytes + size, largest.max(size))
        });
        self.read_length += length;
        self.read_bytes += bytes;
        // Where there is one large element, a whole page of them may follow.
        self.longest = self.longest.min((REPLY_BUDGET / largest).max(CAUTIOUS_PAGE));
        self.choose(bytes / length.max(1), self.count * 4);
    }

    fn choose(&mut self, recent_mean: usize, most: usize) {
        let unread_bytes = self.size.bytes.unwrap_or(0).saturating_sub(self.read_bytes);
        let unread_length = self.size.length.saturating_sub(self.read_length);
        let mean = recent_mean.max(unread_bytes / unread_length.max(1)).max(1);
        let longest = if self.is_even() { self.longest } else { CAUTIOUS_PAGE };
        self.count = (BATCH_WEIGHT / mean).clamp(1, most.min(longest));
    }

    fn is_even(&self) -> bool {
        let Size { length, bytes, evenness } = self.size;
        match (evenness, self.read_bytes.checked_div(self.read_length)) {
            (Evenness::Uneven, _) => false,
            (Evenness::Unknown, Some(mean)) => {
                let expected = length.saturating_mul(mean + mean / 8 + PACKING_OVERHEAD);
                bytes.is_some_and(|bytes| bytes.saturating_sub(expected) <= slack(bytes))
            }
            _ => true,
        }
    }
}

//! Reads the members of a collection in pages, each within a limit of bytes.

use super::cursor::Cursor;
use crate::backend::description::{LARGEST_FETCH, Member, arrange};
use crate::model::{Bytes, KeyType, Reply, Request, Result};
use crate::words;

/// Nothing tells the size of a member before it is read, so a large collection is read in short
/// pages, starting with one member.
const LONGEST_PAGE: usize = 8;
const PAGE_BYTES: usize = 1 << 20;

/// A position in a collection that is read from its start.
pub struct MemberPages {
    key: Bytes,
    key_type: KeyType,
    is_small: bool,
    /// `None` after the last member.
    position: Option<Position>,
    passed: usize,
}

impl MemberPages {
    /// The collection takes about `bytes` in all.
    pub fn new(key: &[u8], key_type: &KeyType, bytes: Option<u64>) -> Self {
        let position = match (key_type, Cursor::new(key_type)) {
            (KeyType::SortedSet, _) => Position::Rank,
            (KeyType::Stream, _) => Position::After(None),
            (_, Some(cursor)) => Position::Cursor(cursor),
            (_, None) => Position::Index,
        };
        let is_small = bytes.is_some_and(|bytes| bytes <= LARGEST_FETCH);
        let (key, key_type) = (key.into(), key_type.clone());
        Self { key, key_type, is_small, position: Some(position), passed: 0 }
    }

    /// About `wanted` more members, or fewer if they are large.
    pub fn next(
        &mut self,
        wanted: usize,
        call: impl FnMut(Request) -> Result<Reply>,
    ) -> Result<Reply> {
        let first = self.passed;
        self.read_on(wanted, call).map(|members| arrange(&self.key_type, first, members))
    }

    pub fn is_finished(&self) -> bool {
        self.position.is_none()
    }

    pub(super) fn read_on(
        &mut self,
        wanted: usize,
        mut call: impl FnMut(Request) -> Result<Reply>,
    ) -> Result<Vec<Member>> {
        let (mut members, mut fetched) = (Vec::new(), 0);
        let mut page_length = if self.is_small { wanted } else { 1 };
        while members.len() < wanted
            && (self.is_small || fetched < LARGEST_FETCH as usize)
            && let Some(position) = &mut self.position
        {
            let count = page_length.min(wanted - members.len());
            let reply = call(position.request(&self.key, self.passed, count))?;
            let weight = reply.weight();
            let (page, is_last) = position.advance(reply, count)?;
            self.position.take_if(|_| is_last);
            self.passed += page.len();
            members.extend(page);
            fetched += weight;
            page_length = (count * PAGE_BYTES / weight.max(1)).clamp(1, LONGEST_PAGE.max(count));
        }
        Ok(members)
    }
}

/// Where the next page starts.
enum Position {
    Cursor(Cursor),
    Index,
    Rank,
    /// The id of a stream's last entry so far.
    After(Option<Bytes>),
}

impl Position {
    fn request(&self, key: &[u8], first: usize, count: usize) -> Request {
        let last = first + count - 1;
        Request::read(match self {
            Self::Cursor(cursor) => return cursor.request(key, count),
            Self::Index => words!["LRANGE", key, first, last],
            Self::Rank => words!["ZRANGE", key, first, last, "WITHSCORES"],
            Self::After(id) => {
                let start = id.as_ref().map_or(b"-".into(), |id| [b"(", &id[..]].concat());
                words!["XRANGE", key, start, "+", "COUNT", count]
            }
        })
    }

    /// The members in a reply, and whether they are the last.
    fn advance(&mut self, reply: Reply, count: usize) -> Result<(Vec<Member>, bool)> {
        let members = match self {
            Self::Cursor(cursor) => {
                let members = grouped(cursor.advance(reply)?, cursor.items_per_member());
                return Ok((members, cursor.is_finished()));
            }
            Self::Index => grouped(reply.into_items(), 1),
            Self::Rank => grouped(reply.into_items(), 2),
            Self::After(id) => {
                let items = reply.into_items().into_iter().flat_map(Reply::into_items);
                let entries = grouped(items.collect(), 2);
                *id = entries.last().and_then(|entry| entry[0].clone().into_bytes());
                entries
            }
        };
        let is_last = members.len() < count;
        Ok((members, is_last))
    }
}

fn grouped(items: Vec<Reply>, width: usize) -> Vec<Member> {
    let (count, mut items) = (items.len() / width, items.into_iter());
    (0..count).map(|_| items.by_ref().take(width).collect()).collect()
}

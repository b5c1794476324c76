//! Reads a hash, list, set or sorted set one page at a time.

use itertools::Itertools;

use super::replies::{malformed, strings};
use crate::backend::redis::cursor::Cursor;
use crate::backend::scan::RecentKeys;
use crate::model::record::{Content, Field};
use crate::model::{Bytes, KeyType, Reply, Request, Result, parse};
use crate::words;

/// A position in a collection.
pub enum Pager {
    /// `None` after the last page.
    List { next_index: Option<usize> },
    Scan {
        key_type: KeyType,
        cursor: Cursor,
        /// A scan repeats elements when its table shrinks between two pages.
        recent: Option<Box<RecentKeys>>,
    },
}

impl Pager {
    /// `None` for any other type.
    pub fn new(key_type: &KeyType) -> Option<Self> {
        match Cursor::new(key_type) {
            Some(cursor) => Some(Self::Scan { key_type: key_type.clone(), cursor, recent: None }),
            None => (*key_type == KeyType::List).then_some(Self::List { next_index: Some(0) }),
        }
    }

    pub fn is_finished(&self) -> bool {
        match self {
            Self::List { next_index } => next_index.is_none(),
            Self::Scan { cursor, .. } => cursor.is_finished(),
        }
    }

    pub fn request(&self, key: &[u8], count: usize) -> Request {
        match self {
            Self::List { next_index } => {
                let first = next_index.unwrap_or(0);
                Request::read(words!["LRANGE", key, first, first + count - 1])
            }
            Self::Scan { cursor, .. } => cursor.request(key, count),
        }
    }

    /// Takes the reply to `request`.
    pub fn advance(&mut self, reply: Reply, count: usize) -> Result<Content> {
        match self {
            Self::List { next_index } => {
                let items = strings(reply.into_items())?;
                *next_index = next_index.filter(|_| items.len() == count).map(|at| at + count);
                Ok(Content::List(items))
            }
            Self::Scan { key_type, cursor, recent } => {
                let items = strings(cursor.advance(reply)?)?;
                if !cursor.is_finished() {
                    recent.get_or_insert_default();
                }
                let is_new = |name: &Bytes| recent.as_mut().is_none_or(|seen| seen.is_new(name));
                scanned(key_type, items, is_new)
            }
        }
    }
}

fn scanned(
    key_type: &KeyType,
    mut items: Vec<Bytes>,
    mut is_new: impl FnMut(&Bytes) -> bool,
) -> Result<Content> {
    if *key_type == KeyType::Set {
        items.retain(is_new);
        return Ok(Content::Set(items));
    }
    let pairs = items.into_iter().tuples().filter(|(name, _)| is_new(name));
    if *key_type == KeyType::Hash {
        let field = |(name, value)| Field { name, value, expires_at: None };
        return Ok(Content::Hash(pairs.map(field).collect()));
    }
    let scored = pairs.map(|(member, score)| Some((member, parse(&score)?)));
    scored.collect::<Option<_>>().map(Content::SortedSet).ok_or_else(malformed)
}

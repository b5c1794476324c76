//! Reads a Redis value one bounded page at a time.

use super::shapes::{all_bytes, misshapen, number, tuple};
use crate::backend::scan::RecentKeys;
use crate::model::record::{Content, Field};
use crate::model::{Bytes, KeyType, Reply, Request, Result, parse};
use crate::words;

pub enum Page {
    More(Content),
    Last(Content),
    /// The key is no longer what the earlier pages were of.
    Changed,
}

/// A position in any value but a stream.
pub struct Pager {
    key_type: KeyType,
    /// A scan's cursor, or a list's index.
    position: u64,
    /// The list item that the next page must begin with, or the items have shifted.
    lookahead: Option<Bytes>,
    /// A scan repeats elements when its table shrinks between two pages.
    recent: Option<Box<RecentKeys>>,
}

impl Pager {
    pub fn new(key_type: KeyType) -> Self {
        Self { key_type, position: 0, lookahead: None, recent: None }
    }

    pub fn request(&self, key: &[u8], count: usize) -> Request {
        let scan = |command: &str| words![command, key, self.position, "COUNT", count];
        Request::read(match self.key_type {
            KeyType::String => words!["GET", key],
            KeyType::Hash => scan("HSCAN"),
            KeyType::Set => scan("SSCAN"),
            KeyType::SortedSet => scan("ZSCAN"),
            KeyType::List => words!["LRANGE", key, self.position, self.position + count as u64],
            KeyType::Stream | KeyType::Other(_) => words!["DUMP", key],
        })
    }

    /// Reads the answer to `request`.
    pub fn page(&mut self, reply: Reply, count: usize) -> Result<Page> {
        let whole = |reply: Reply, content: &dyn Fn(Bytes) -> Content| {
            reply.into_bytes().map_or(Page::Changed, |bytes| Page::Last(content(bytes)))
        };
        Ok(match &self.key_type {
            KeyType::String => whole(reply, &|value| Content::String { value, flags: 0 }),
            KeyType::List => self.list_page(all_bytes(reply)?, count),
            KeyType::Hash | KeyType::Set | KeyType::SortedSet => self.scan_page(reply)?,
            other => {
                whole(reply, &|payload| Content::Dump { type_name: other.name().into(), payload })
            }
        })
    }

    fn list_page(&mut self, mut items: Vec<Bytes>, count: usize) -> Page {
        if self.lookahead.take().is_some_and(|expected| items.first() != Some(&expected)) {
            return Page::Changed;
        }
        if items.len() <= count {
            return Page::Last(Content::List(items));
        }
        self.lookahead = items.pop();
        self.position += count as u64;
        Page::More(Content::List(items))
    }

    fn scan_page(&mut self, reply: Reply) -> Result<Page> {
        let [cursor, elements] = tuple(reply)?;
        self.position = number(&cursor)?;
        if self.position != 0 {
            self.recent.get_or_insert_default();
        }
        let mut is_new = |name: &Bytes| self.recent.as_mut().is_none_or(|seen| seen.is_new(name));
        let elements = all_bytes(elements)?.into_iter();
        let content = match self.key_type {
            KeyType::Set => Content::Set(elements.filter(is_new).collect()),
            KeyType::Hash => {
                let fields = pairs(elements).filter(|(name, _)| is_new(name));
                Content::Hash(
                    fields.map(|(name, value)| Field { name, value, expires_at: None }).collect(),
                )
            }
            _ => {
                let members = pairs(elements).filter(|(member, _)| is_new(member));
                let scored = members.map(|(member, score)| Some((member, parse(&score)?)));
                Content::SortedSet(scored.collect::<Option<_>>().ok_or_else(misshapen)?)
            }
        };
        Ok(if self.position == 0 { Page::Last(content) } else { Page::More(content) })
    }
}

fn pairs<T>(mut items: impl Iterator<Item = T>) -> impl Iterator<Item = (T, T)> {
    std::iter::from_fn(move || items.next().zip(items.next()))
}

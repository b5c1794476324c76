//! The cursor of SCAN, HSCAN, SSCAN and ZSCAN.

use crate::model::{Bytes, Error, KeyType, Reply, Request, Result, Value};
use crate::syntax::Glob;
use crate::words;

/// A cursor is opaque, but no server's is longer than a few dozen digits.
const LONGEST_CURSOR: usize = 1024;
const START: &[u8] = b"0";

/// Reads the cursor in a reply. `None` means that the scan is finished.
pub fn next_position(cursor: Reply) -> Result<Option<Bytes>> {
    match cursor {
        Reply::Value(Value { bytes, .. }) if (1..=LONGEST_CURSOR).contains(&bytes.len()) => {
            Ok((bytes != START).then_some(bytes))
        }
        _ => Err(malformed()),
    }
}

/// Splits the reply to any of these commands into the next position and the items.
pub fn split(reply: Reply) -> Result<(Option<Bytes>, Vec<Reply>)> {
    match <[Reply; 2]>::try_from(reply.into_items()) {
        Ok([cursor, Reply::List(items)]) => Ok((next_position(cursor)?, items)),
        _ => Err(malformed()),
    }
}

fn malformed() -> Error {
    Error::incomplete("the server's reply to a scan is not a cursor and a list")
}

/// A position in a hash, set or sorted set. The caller sends each request, so it can pipeline it.
#[derive(Clone)]
pub struct Cursor {
    command: &'static str,
    items_per_member: usize,
    /// `None` after the last page.
    position: Option<Bytes>,
}

impl Cursor {
    /// `None` for a type that has no scan command.
    pub fn new(key_type: &KeyType) -> Option<Self> {
        let (command, items_per_member) = match key_type {
            KeyType::Hash => ("HSCAN", 2),
            KeyType::Set => ("SSCAN", 1),
            KeyType::SortedSet => ("ZSCAN", 2),
            _ => return None,
        };
        Some(Self { command, items_per_member, position: Some(START.into()) })
    }

    /// Asks for the next page, of about `count` members.
    pub fn request(&self, key: &[u8], count: usize) -> Request {
        self.request_matching(key, &Glob::default(), count)
    }

    pub fn request_matching(&self, key: &[u8], pattern: &Glob, count: usize) -> Request {
        let position = self.position.as_deref().unwrap_or(START);
        let mut words = words![self.command, key, position, "COUNT", count];
        if !pattern.matches_everything() {
            words.extend(words!["MATCH", pattern.as_bytes()]);
        }
        Request::read(words)
    }

    /// Takes the reply to a request, and returns its items: each member, then any value or score.
    pub fn advance(&mut self, reply: Reply) -> Result<Vec<Reply>> {
        let items;
        (self.position, items) = split(reply)?;
        Ok(items)
    }

    pub fn is_finished(&self) -> bool {
        self.position.is_none()
    }

    pub fn items_per_member(&self) -> usize {
        self.items_per_member
    }
}

//! Holds the items of one round trip until all its replies have been read.
//!
//! memcached stops running requests while its replies go unread, and a TTL counts from when it was
//! asked for. So a consumer that paused in the middle of a round would make the rest expire early.

use crate::backend::records::Batcher;
use crate::model::record::{Content, Record, Timestamp};
use crate::model::{Bytes, Item, Result};

const FIRST_LENGTH: usize = 16;
const LONGEST: usize = 4000;
/// The bytes that a round should have, going by the items of the one before.
const WEIGHT: usize = 2 << 20;
/// If its items turn out far larger, they are handed on sooner, to keep memory small.
const MOST_HELD: usize = 16 << 20;

pub struct Round {
    length: usize,
    asked_at: Timestamp,
    held: Vec<Record>,
    weight: usize,
}

impl Round {
    pub fn new() -> Self {
        Self { length: FIRST_LENGTH, asked_at: Timestamp::now(), held: Vec::new(), weight: 0 }
    }

    /// How many keys to ask for.
    pub fn length(&self, out: &Batcher) -> usize {
        if out.is_paced() { self.length.min(out.most_keys) } else { self.length }
    }

    /// Called before the first request.
    pub fn begin(&mut self) {
        self.asked_at = Timestamp::now();
    }

    pub fn add(&mut self, key: Bytes, item: Item, out: &mut Batcher) -> Result<()> {
        self.weight += key.len() + item.value.bytes.len();
        let content =
            Content::String { value: item.value.bytes, flags: item.value.flags.unwrap_or(0) };
        self.held.push(Record::whole(key, item.ttl.map(|ttl| self.asked_at.after(ttl)), content));
        if self.weight > MOST_HELD { self.end(out) } else { Ok(()) }
    }

    pub fn end(&mut self, out: &mut Batcher) -> Result<()> {
        let fitting = (WEIGHT * self.held.len()).checked_div(std::mem::take(&mut self.weight));
        self.length = fitting.unwrap_or(LONGEST).clamp(1, LONGEST.min(self.length * 4));
        self.held.drain(..).try_for_each(|record| out.push(record))
    }
}

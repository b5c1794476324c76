//! The first keys of a pattern in some order, in bounded memory.

use std::cmp::Ordering;
use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;

use crate::model::{KeyInfo, Ttl};
use crate::syntax::Glob;
use crate::tools::prefixes::tree::Tally;

const MAX_KEYS: usize = 10_000;
const MAX_NAME_BYTES: usize = 4 << 20;

pub struct Entry {
    pub info: KeyInfo,
    seen: Instant,
}

impl Entry {
    pub fn new(info: KeyInfo) -> Self {
        Self { info, seen: Instant::now() }
    }

    /// What is left of the TTL that the server gave.
    pub fn ttl_at(&self, now: Instant) -> Option<Ttl> {
        self.info.ttl.map(|ttl| ttl.left().map(|left| left.saturating_sub(now - self.seen)).into())
    }

    /// The weight is its memory, and it is marked if it never expires.
    pub fn tally(&self) -> Tally {
        let marked = (self.info.ttl == Some(Ttl::Persistent)).into();
        Tally { keys: 1, weight: self.info.bytes.unwrap_or(0), marked }
    }
}

/// As in `keys --sort`, the largest and the soonest to expire come first.
/// The variants are in the order of the columns.
#[derive(Clone, Copy, Default, PartialEq, strum::FromRepr)]
pub enum Order {
    #[default]
    Name,
    Type,
    Size,
    Ttl,
}

#[derive(Clone, Default, PartialEq)]
pub struct Query {
    pub pattern: Glob,
    pub order: Order,
    pub is_reversed: bool,
}

impl Query {
    fn compare(&self, one: &Entry, other: &Entry, now: Instant) -> Ordering {
        let ordering = match self.order {
            Order::Name => Ordering::Equal,
            Order::Type => one.info.key_type.cmp(&other.info.key_type),
            Order::Size => other.info.bytes.cmp(&one.info.bytes),
            Order::Ttl => one.ttl_at(now).cmp(&other.ttl_at(now)),
        };
        let ordering = ordering.then_with(|| compare_names(&one.info.key, &other.info.key));
        if self.is_reversed { ordering.reverse() } else { ordering }
    }
}

/// By their bytes, except that a shorter number comes first: `user:9` before `user:10`.
fn compare_names(one: &[u8], other: &[u8]) -> Ordering {
    let shared = one.iter().zip(other).take_while(|(one, other)| one == other).count();
    let start =
        shared - one[..shared].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let digits = [one, other]
        .map(|name| name[start..].iter().take_while(|byte| byte.is_ascii_digit()).count());
    let by_length = if digits.contains(&0) { Ordering::Equal } else { digits[0].cmp(&digits[1]) };
    by_length.then_with(|| one[shared..].cmp(&other[shared..]))
}

#[derive(Default)]
pub struct KeyList {
    pub query: Query,
    /// How many keys have matched, those that were dropped included.
    pub matched: u64,
    entries: Vec<Arc<Entry>>,
    name_bytes: usize,
}

impl KeyList {
    pub fn new(query: Query) -> Self {
        Self { query, ..Self::default() }
    }

    pub fn add_if_matching(&mut self, entry: &Arc<Entry>) {
        if !self.query.pattern.matches(&entry.info.key) {
            return;
        }
        self.matched += 1;
        self.name_bytes += entry.info.key.len();
        self.entries.push(entry.clone());
        if self.entries.len() > 2 * MAX_KEYS || self.name_bytes > 2 * MAX_NAME_BYTES {
            self.sorted();
        }
    }

    pub fn remove(&mut self, key: &[u8]) -> Option<Arc<Entry>> {
        self.matched = self.matched.saturating_sub(self.query.pattern.matches(key).into());
        self.entries.extract_if(.., |entry| entry.info.key == key).last()
    }

    /// Sorts the keys, and drops repeats and those past the limits.
    pub fn sorted(&mut self) -> &[Arc<Entry>] {
        let now = Instant::now();
        self.entries.sort_by(|one, other| self.query.compare(one, other, now));
        let unique = self.entries.iter().unique_by(|entry| &entry.info.key);
        self.name_bytes = 0;
        let kept = unique.take(MAX_KEYS).take_while(|entry| {
            let fits = self.name_bytes <= MAX_NAME_BYTES;
            self.name_bytes += entry.info.key.len();
            fits
        });
        self.entries = kept.cloned().collect();
        &self.entries
    }
}

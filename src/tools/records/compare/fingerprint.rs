//! Reduces each key to what is compared, and returns the keys in order.

use std::hash::{BuildHasher, RandomState};

use std::num::NonZeroU64;

use crate::backend::records::Batch;
use crate::model::record::{Content, Record, StreamState, Timestamp};
use crate::model::{Bytes, KeyType, Result};
use crate::tools::records::sorter::{Sorted, Sorter};
use crate::tools::records::spill::spool_failed;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyId {
    /// Only under `--all-databases`.
    pub database: Option<u32>,
    pub name: Bytes,
}

pub struct Fingerprint {
    pub key: KeyId,
    pub expires_at: Option<Timestamp>,
    pub facet: Facet,
}

pub enum Facet {
    Key(Value),
    /// The key could not be read.
    Unreadable,
    /// A hash field that expires, by the hash of its name. A digest cannot allow a tolerance, so
    /// each is a fingerprint of its own. They follow their key.
    Field(u64),
}

#[derive(PartialEq, Hash)]
pub struct Value {
    pub key_type: KeyType,
    pub digest: u64,
    pub length: u64,
    pub flags: u32,
    /// A digest of a stream's counters, from which its groups' lag is computed.
    pub counters: Option<NonZeroU64>,
}

impl Value {
    pub fn has_same_content(&self, other: &Self) -> bool {
        self.digest == other.digest
            && self.counters.zip(other.counters).is_none_or(|(ours, theirs)| ours == theirs)
    }
}

/// Collects the fingerprints of one side. Both sides need the same `hasher`.
pub struct Collector {
    hasher: RandomState,
    sorter: Sorter,
    /// Of the current key's parts so far.
    digest: u64,
    length: u64,
    counters: Option<NonZeroU64>,
}

pub struct Fingerprints {
    sorted: Sorted,
    pub head: Option<Fingerprint>,
}

impl Collector {
    pub fn new(hasher: RandomState) -> Self {
        Self { hasher, sorter: Sorter::default(), digest: 0, length: 0, counters: None }
    }

    pub fn add(&mut self, batch: Batch, now: Timestamp) -> Result<()> {
        let database = batch.database;
        batch.records.into_iter().try_for_each(|record| self.add_record(database, record, now))?;
        let mut unreadable = batch.left_out.iter();
        unreadable.try_for_each(|left| {
            self.sorter.push(encode(database, &left.key, None, &Facet::Unreadable))
        })
    }

    pub fn finish(self) -> Result<Fingerprints> {
        let mut all = Fingerprints { sorted: self.sorter.finish(), head: None };
        all.pop().map(|_| all)
    }

    fn add_record(
        &mut self,
        database: Option<u32>,
        mut record: Record,
        now: Timestamp,
    ) -> Result<()> {
        if record.part == 0 {
            (self.digest, self.length) = (0, 0);
            self.counters = match &record.content {
                Content::Stream(stream) => stream.state.as_ref().and_then(|s| self.counters_of(s)),
                _ => None,
            };
        }
        record.content.drop_expired_fields(now);
        let Record { key, expires_at, content, more, .. } = &record;
        self.digest = self.digest.wrapping_add(content.digest(&self.hasher, self.length));
        self.length += content.length() as u64;
        if let Content::Hash(fields) = content {
            for field in fields.iter().filter(|field| field.expires_at.is_some()) {
                let facet = Facet::Field(self.hasher.hash_one(&field.name));
                self.sorter.push(encode(database, key, field.expires_at, &facet))?;
            }
        }
        let is_gone = now.has_reached(*expires_at) || content.is_void() && self.length == 0;
        let Some(key_type) = content.key_type().filter(|_| !more && !is_gone) else {
            return Ok(());
        };
        let flags = if let Content::String { flags, .. } = content { *flags } else { 0 };
        let Self { digest, length, counters, .. } = *self;
        let value = Value { key_type, digest, length, flags, counters };
        self.sorter.push(encode(database, key, *expires_at, &Facet::Key(value)))
    }

    /// `None` from Redis 6, which does not keep them.
    fn counters_of(&self, state: &StreamState) -> Option<NonZeroU64> {
        let read: Vec<_> = state.groups.iter().map(|group| group.entries_read).collect();
        NonZeroU64::new(self.hasher.hash_one((state.entries_added?, state.max_deleted_id, read)))
    }
}

impl Fingerprints {
    /// The next fingerprint, if it is of `key` and `is_wanted`.
    pub fn pop_if(
        &mut self,
        key: &KeyId,
        is_wanted: impl Fn(&Facet) -> bool,
    ) -> Result<Option<Fingerprint>> {
        let is_next =
            self.head.as_ref().is_some_and(|head| head.key == *key && is_wanted(&head.facet));
        if is_next { self.pop() } else { Ok(None) }
    }

    fn pop(&mut self) -> Result<Option<Fingerprint>> {
        let damaged = || spool_failed(std::io::ErrorKind::InvalidData.into());
        let next = self.sorted.next().transpose()?.map(|entry| decode(&entry).ok_or_else(damaged));
        Ok(std::mem::replace(&mut self.head, next.transpose()?))
    }
}

/// Bytes that sort by database, key and facet: the database plus 1, the key with a 1 after each 0, two
/// zeros, the facet's tag, five numbers and the type's name.
fn encode(
    database: Option<u32>,
    key: &[u8],
    expires_at: Option<Timestamp>,
    facet: &Facet,
) -> Bytes {
    let (tag, numbers, name) = match facet {
        Facet::Unreadable => (0, [0; 4], ""),
        Facet::Key(value) => {
            let counters = value.counters.map_or(0, NonZeroU64::get);
            (1, [value.digest, value.length, value.flags.into(), counters], value.key_type.name())
        }
        Facet::Field(name) => (2, [*name, 0, 0, 0], ""),
    };
    let mut entry = Vec::with_capacity(key.len() + 47 + name.len());
    entry.extend(database.map_or(0, |number| number + 1).to_be_bytes());
    for run in key.split_inclusive(|byte| *byte == 0) {
        entry.extend_from_slice(run);
        entry.extend(run.ends_with(&[0]).then_some(1));
    }
    entry.extend([0, 0, tag]);
    for number in numbers.into_iter().chain([expires_at.map_or(0, |time| time.0)]) {
        entry.extend(number.to_be_bytes());
    }
    entry.extend(name.as_bytes());
    entry
}

fn decode(entry: &[u8]) -> Option<Fingerprint> {
    let (database, mut entry) = entry.split_first_chunk()?;
    let mut key = Bytes::new();
    loop {
        let (run, rest) = entry.split_at(memchr::memchr(0, entry)?);
        key.extend_from_slice(run);
        entry = rest.get(2..)?;
        if rest[1] == 0 {
            break;
        }
        key.push(0);
    }
    let (tag, rest) = entry.split_first()?;
    let (numbers, name) = rest.split_at_checked(40)?;
    let number = |index: usize| u64::from_be_bytes(numbers.as_chunks().0[index]);
    let facet = match tag {
        0 => Facet::Unreadable,
        1 => Facet::Key(Value {
            key_type: KeyType::named(name)?,
            digest: number(0),
            length: number(1),
            flags: number(2) as u32,
            counters: NonZeroU64::new(number(3)),
        }),
        _ => Facet::Field(number(0)),
    };
    Some(Fingerprint {
        key: KeyId { database: u32::from_be_bytes(*database).checked_sub(1), name: key },
        expires_at: Some(Timestamp(number(4))).filter(|time| time.0 > 0),
        facet,
    })
}

//! Reduces each key to what `diff` compares, and returns the keys in order.

use std::hash::{BuildHasher, RandomState};
use std::io;

use super::sorter::{Sorted, Sorter};
use crate::backend::records::Batch;
use crate::model::record::{Content, Record, Stream, Timestamp};
use crate::model::{Bytes, KeyType};

/// A `DUMP` payload ends in its server's format version and a checksum.
const DUMP_FOOTER: usize = 10;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct KeyId {
    pub database: u32,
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

pub struct Value {
    pub key_type: KeyType,
    pub digest: u64,
    pub length: u64,
    pub flags: u32,
}

/// Collects the fingerprints of one side. Both sides need the same `hasher`.
pub struct Collector {
    hasher: RandomState,
    sorter: Sorter,
    /// Of the current key's parts so far.
    digest: u64,
    length: u64,
}

pub struct Fingerprints {
    sorted: Sorted,
    pub head: Option<Fingerprint>,
}

impl Collector {
    pub fn new(hasher: RandomState) -> Self {
        Self { hasher, sorter: Sorter::default(), digest: 0, length: 0 }
    }

    pub fn add(&mut self, database: u32, batch: Batch) -> io::Result<()> {
        let now = Timestamp::now();
        batch.records.into_iter().try_for_each(|record| self.add_record(database, record, now))?;
        let mut unreadable = batch.left_out.iter();
        unreadable.try_for_each(|left| {
            self.sorter.push(encode(database, &left.key, None, &Facet::Unreadable))
        })
    }

    pub fn finish(self) -> io::Result<Fingerprints> {
        let mut all = Fingerprints { sorted: self.sorter.finish()?, head: None };
        all.pop().map(|_| all)
    }

    fn add_record(&mut self, database: u32, mut record: Record, now: Timestamp) -> io::Result<()> {
        if record.part == 0 {
            (self.digest, self.length) = (0, 0);
        }
        record.content.drop_expired_fields(now);
        let Record { key, expires_at, content, more, .. } = &record;
        self.digest = self.digest.wrapping_add(self.digest_of(content));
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
        let value = Value { key_type, digest: self.digest, length: self.length, flags };
        self.sorter.push(encode(database, key, *expires_at, &Facet::Key(value)))
    }

    /// A sum over the elements, so that neither their order nor the split into parts matters.
    fn digest_of(&self, content: &Content) -> u64 {
        match content {
            Content::String { value, .. } => self.sum([value]),
            Content::Hash(fields) => {
                self.sum(fields.iter().map(|field| (&field.name, &field.value)))
            }
            Content::List(items) => self.sum((self.length..).zip(items)),
            Content::Set(members) => self.sum(members),
            // Adding zero turns -0 into 0, as most versions of Redis do.
            Content::SortedSet(members) => {
                self.sum(members.iter().map(|(member, score)| (member, (score + 0.0).to_bits())))
            }
            Content::Stream(stream) => self.stream_digest(stream),
            Content::Dump { payload, .. } => {
                self.sum([&payload[..payload.len().saturating_sub(DUMP_FOOTER)]])
            }
            Content::Withdrawn => 0,
        }
    }

    /// Leaves out the idle times, which keep changing, and the counters that Redis 6 lacks.
    fn stream_digest(&self, Stream { state, entries, pending }: &Stream) -> u64 {
        let groups = || state.iter().flat_map(|state| &state.groups);
        let consumers = groups()
            .flat_map(|group| group.consumers.iter().map(|name| ("consumer", &group.name, name)));
        let deliveries = pending.iter().map(|delivery| {
            ("pending", &delivery.group, delivery.id, &delivery.consumer, delivery.deliveries)
        });
        let sums = [
            self.sum(entries),
            self.sum(state.iter().map(|state| ("last", state.last_id))),
            self.sum(groups().map(|group| ("group", &group.name, group.last_id))),
            self.sum(consumers),
            self.sum(deliveries),
        ];
        sums.into_iter().fold(0, u64::wrapping_add)
    }

    fn sum(&self, items: impl IntoIterator<Item = impl std::hash::Hash>) -> u64 {
        items.into_iter().map(|item| self.hasher.hash_one(item)).fold(0, u64::wrapping_add)
    }
}

impl Fingerprints {
    /// The next fingerprint, if it is of `key` and `is_wanted`.
    pub fn pop_if(
        &mut self,
        key: &KeyId,
        is_wanted: impl Fn(&Facet) -> bool,
    ) -> io::Result<Option<Fingerprint>> {
        let is_next =
            self.head.as_ref().is_some_and(|head| head.key == *key && is_wanted(&head.facet));
        if is_next { self.pop() } else { Ok(None) }
    }

    fn pop(&mut self) -> io::Result<Option<Fingerprint>> {
        let next = self.sorted.pop()?.map(|entry| decode(&entry).ok_or(io::ErrorKind::InvalidData));
        Ok(std::mem::replace(&mut self.head, next.transpose()?))
    }
}

/// Bytes that sort by database, key and facet: the database, the key with a 1 after each 0, two
/// zeros, the facet's tag, four numbers and the type's name.
fn encode(database: u32, key: &[u8], expires_at: Option<Timestamp>, facet: &Facet) -> Bytes {
    let (tag, [first, second, third], name) = match facet {
        Facet::Unreadable => (0, [0; 3], ""),
        Facet::Key(value) => {
            (1, [value.digest, value.length, value.flags.into()], value.key_type.name())
        }
        Facet::Field(name) => (2, [*name, 0, 0], ""),
    };
    let mut entry = Vec::with_capacity(key.len() + 39 + name.len());
    entry.extend(database.to_be_bytes());
    for run in key.split_inclusive(|byte| *byte == 0) {
        entry.extend_from_slice(run);
        entry.extend(run.ends_with(&[0]).then_some(1));
    }
    entry.extend([0, 0, tag]);
    for number in [first, second, third, expires_at.map_or(0, |time| time.0)] {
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
    let (numbers, name) = rest.split_at_checked(32)?;
    let number = |index: usize| u64::from_be_bytes(numbers.as_chunks().0[index]);
    let facet = match tag {
        0 => Facet::Unreadable,
        1 => Facet::Key(Value {
            key_type: KeyType::named(name)?,
            digest: number(0),
            length: number(1),
            flags: number(2) as u32,
        }),
        _ => Facet::Field(number(0)),
    };
    Some(Fingerprint {
        key: KeyId { database: u32::from_be_bytes(*database), name: key },
        expires_at: Some(Timestamp(number(3))).filter(|time| time.0 > 0),
        facet,
    })
}

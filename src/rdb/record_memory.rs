//! Estimates the memory of an archive's records. They name no encoding, so each gets the one that
//! the server would choose with its default settings.

use super::memory::{Contents, Estimator, Key};
use crate::model::record::{Content, Record, Stream};
use crate::model::{Bytes, parse};

/// Up to these a collection is a listpack or an intset.
const PACKED_MEMBERS: u64 = 128;
const PACKED_FIELDS: u64 = 512;
const PACKED_INTEGERS: u64 = 512;
const PACKED_LENGTH: usize = 64;

const LISTPACK_HEADER: u64 = 7;
const INTSET_HEADER: u64 = 8;
const LIST_NODE: u64 = 8192;
const STREAM_NODE: u64 = 4096;
const STREAM_NODE_ENTRIES: u64 = 100;
/// The flags, id and count around a stream's entry, and the counts that start a node.
const STREAM_ENTRY_HEADER: u64 = 8;

impl Estimator {
    /// What a record that is not from a dump adds to its key.
    pub fn record(&self, record: &Record) -> u64 {
        let key = Key { length: record.key.len() as u64, expires: record.expires_at.is_some() };
        let members = record.content.length() as u64;
        let fits = |most| record.part == 0 && !record.more && members <= most;
        let value = match &record.content {
            Content::String { value, .. } if integer(value).is_some() => 0,
            Content::String { value, .. } => return self.string(key, value.len() as u64).0,
            Content::Hash(fields) => {
                let strings = fields.iter().flat_map(|field| [&field.name, &field.value]);
                match fits(PACKED_FIELDS) && strings.clone().all(is_short) {
                    true => self.listpack(strings.map(|string| packed(string))),
                    false => self.table(&self.unpacked(members, strings)),
                }
            }
            Content::Set(all) => match integer_width(all).filter(|_| fits(PACKED_INTEGERS)) {
                Some(width) => self.node(INTSET_HEADER + members * width),
                None if self.software.version >= (7, 2)
                    && fits(PACKED_MEMBERS)
                    && all.iter().all(is_short) =>
                {
                    self.listpack(all.iter().map(|member| packed(member)))
                }
                None => self.table(&self.unpacked(members, all.iter())),
            },
            Content::SortedSet(all) => {
                let names = all.iter().map(|(name, _)| name);
                let pair = |(name, score): &(Bytes, f64)| {
                    packed(name) + packed(score.to_string().as_bytes())
                };
                match fits(PACKED_MEMBERS) && names.clone().all(is_short) {
                    true => self.listpack(all.iter().map(pair)),
                    false => self.skip_list(&self.unpacked(members, names)),
                }
            }
            Content::List(items) => {
                let sizes = items.iter().map(|item| (0, packed(item)));
                self.quicklist(&self.nodes(sizes, LIST_NODE, u64::MAX)).0
            }
            Content::Stream(stream) => self.stream_part(stream),
            Content::Dump { payload, .. } => payload.len() as u64,
            Content::Withdrawn => 0,
        };
        value + if record.part == 0 { self.key(key) } else { 0 }
    }

    fn listpack(&self, sizes: impl Iterator<Item = u64>) -> u64 {
        self.node(LISTPACK_HEADER + sizes.sum::<u64>())
    }

    fn unpacked<'a>(&self, members: u64, strings: impl Iterator<Item = &'a Bytes>) -> Contents {
        let allocated = strings.map(|string| self.member(string.len() as u64)).sum();
        Contents { members, allocated, ..Contents::default() }
    }

    /// A node has the names of the fields once, as long as its entries share them.
    fn stream_part(&self, stream: &Stream) -> u64 {
        let sizes = stream.entries.iter().map(|(_, words)| {
            let from = |first| words.iter().skip(first).step_by(2).map(|word| packed(word));
            (STREAM_ENTRY_HEADER + from(0).sum::<u64>(), STREAM_ENTRY_HEADER + from(1).sum::<u64>())
        });
        let nodes = self.nodes(sizes, STREAM_NODE, STREAM_NODE_ENTRIES);
        self.stream(&nodes, stream.pending.len() as u64)
    }

    /// Fills listpacks in turn. Each item is what it adds if it starts one, and its own size.
    fn nodes(
        &self,
        items: impl Iterator<Item = (u64, u64)>,
        most_bytes: u64,
        most_items: u64,
    ) -> Contents {
        let (mut contents, mut bytes, mut count) = (Contents::default(), 0, 0);
        for (start, size) in items {
            if count == 0 || count == most_items || bytes + size > most_bytes {
                contents.allocated += contents.last_node;
                contents.nodes += 1;
                (bytes, count) = (LISTPACK_HEADER + start, 0);
            }
            (bytes, count) = (bytes + size, count + 1);
            contents.last_node = self.node(bytes);
        }
        contents.allocated += contents.last_node;
        contents
    }
}

fn is_short(string: &Bytes) -> bool {
    string.len() <= PACKED_LENGTH
}

/// Redis holds a string as an integer only if that prints as the same string.
fn integer(string: &[u8]) -> Option<i64> {
    let is_canonical = matches!(string, [b'0'] | [b'1'..=b'9', ..] | [b'-', b'1'..=b'9', ..]);
    is_canonical.then(|| parse(string)).flatten()
}

/// The bytes that an intset has for each member, if all are integers.
fn integer_width(members: &[Bytes]) -> Option<u64> {
    members.iter().try_fold(2, |widest: u64, member| {
        Some(widest.max(match integer(member)?.unsigned_abs() {
            0..0x8000 => 2,
            0x8000..0x8000_0000 => 4,
            _ => 8,
        }))
    })
}

/// The size of a string in a listpack.
fn packed(string: &[u8]) -> u64 {
    let length = string.len() as u64;
    match (integer(string).map(i64::unsigned_abs), length) {
        (Some(0..0x80), _) => 2,
        (Some(0x80..0x1000), _) => 3,
        (Some(0x1000..0x8000), _) => 4,
        (Some(0x8000..0x8000_0000), _) => 6,
        (Some(_), _) => 10,
        (None, 0..64) => length + 2,
        (None, _) => length + 4,
    }
}

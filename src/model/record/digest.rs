//! Hashes a record's content, so that two readings of a key can be compared.

use std::hash::{BuildHasher, Hash};

use super::{Content, Stream};

/// A `DUMP` payload ends in its server's format version and a checksum.
const DUMP_FOOTER: usize = 10;

impl Content {
    /// A sum of hashes, so the digests of a key's parts add up to the same however it is split and,
    /// but for a list, ordered. `start` is the number of elements in earlier parts. TTLs and idle
    /// times are left out, and so are the stream counters that Redis 6 lacks.
    pub fn digest(&self, hasher: &impl BuildHasher, start: u64) -> u64 {
        match self {
            Self::String { value, .. } => sum(hasher, [value]),
            Self::Hash(fields) => sum(hasher, fields.iter().map(|f| (&f.name, &f.value))),
            Self::List(items) => sum(hasher, (start..).zip(items)),
            Self::Set(members) => sum(hasher, members),
            // Adding zero turns -0 into 0, as most versions of Redis do.
            Self::SortedSet(members) => {
                sum(hasher, members.iter().map(|(member, score)| (member, (score + 0.0).to_bits())))
            }
            Self::Stream(stream) => stream.digest(hasher),
            Self::Dump { payload, .. } => {
                sum(hasher, [&payload[..payload.len().saturating_sub(DUMP_FOOTER)]])
            }
            Self::Withdrawn => 0,
        }
    }
}

impl Stream {
    fn digest(&self, hasher: &impl BuildHasher) -> u64 {
        let groups = || self.state.iter().flat_map(|state| &state.groups);
        let consumers = groups()
            .flat_map(|group| group.consumers.iter().map(|name| ("consumer", &group.name, name)));
        let deliveries = self.pending.iter().map(|delivery| {
            ("pending", &delivery.group, delivery.id, &delivery.consumer, delivery.deliveries)
        });
        let sums = [
            sum(hasher, &self.entries),
            sum(hasher, self.state.iter().map(|state| ("last", state.last_id))),
            sum(hasher, groups().map(|group| ("group", &group.name, group.last_id))),
            sum(hasher, consumers),
            sum(hasher, deliveries),
        ];
        sums.into_iter().fold(0, u64::wrapping_add)
    }
}

fn sum(hasher: &impl BuildHasher, items: impl IntoIterator<Item = impl Hash>) -> u64 {
    items.into_iter().map(|item| hasher.hash_one(item)).fold(0, u64::wrapping_add)
}

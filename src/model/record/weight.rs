//! Measures a record's content, and splits it into parts of bounded size.

use super::{Content, Delivery, Field, Stream, StreamId};
use crate::model::Bytes;

impl Content {
    /// The bytes of each element of a hash, list, set or sorted set.
    pub fn element_sizes(&self) -> Box<dyn Iterator<Item = usize> + '_> {
        match self {
            Self::Hash(fields) => Box::new(fields.iter().map(|f| f.name.len() + f.value.len())),
            Self::List(items) | Self::Set(items) => Box::new(items.iter().map(Vec::len)),
            Self::SortedSet(members) => Box::new(members.iter().map(|(member, _)| member.len())),
            _ => Box::new(std::iter::empty()),
        }
    }

    /// Roughly the memory it holds.
    pub fn weight(&self) -> usize {
        match self {
            Self::String { value: bytes, .. } | Self::Dump { payload: bytes, .. } => weigh(bytes),
            Self::Hash(fields) => fields.iter().map(Field::weight).sum(),
            Self::List(items) | Self::Set(items) => items.iter().map(weigh).sum(),
            Self::SortedSet(members) => members.iter().map(|(member, _)| weigh(member)).sum(),
            Self::Stream(stream) => {
                stream.entries.iter().map(weigh_entry).sum::<usize>()
                    + stream.pending.len() * 2 * size_of::<Delivery>()
            }
            Self::Withdrawn => 0,
        }
    }

    /// Divides a collection into parts whose elements weigh at most `limit`, or are only one.
    pub fn split(self, limit: usize) -> Vec<Self> {
        match self {
            whole if whole.weight() <= limit => vec![whole],
            Self::Hash(fields) => chunks(fields, limit, Field::weight).map(Self::Hash).collect(),
            Self::List(items) => chunks(items, limit, weigh).map(Self::List).collect(),
            Self::Set(members) => chunks(members, limit, weigh).map(Self::Set).collect(),
            Self::SortedSet(members) => {
                chunks(members, limit, |(member, _)| weigh(member)).map(Self::SortedSet).collect()
            }
            Self::Stream(stream) if stream.entries.len() > 1 => {
                stream.split(limit).map(|part| Self::Stream(Box::new(part))).collect()
            }
            whole => vec![whole],
        }
    }
}

impl Field {
    fn weight(&self) -> usize {
        weigh(&self.name) + weigh(&self.value)
    }
}

impl Stream {
    fn split(self, limit: usize) -> impl Iterator<Item = Self> {
        let Self { mut state, entries, mut pending } = self;
        let mut chunks = chunks(entries, limit, weigh_entry).peekable();
        std::iter::from_fn(move || {
            let entries = chunks.next()?;
            let next = chunks.peek().map(|next| next[0].0);
            let is_due = |delivery: &mut Delivery| next.is_none_or(|next| delivery.id < next);
            let pending = pending.extract_if(.., is_due).collect();
            Some(Self { state: state.take(), entries, pending })
        })
    }
}

fn weigh(bytes: &Bytes) -> usize {
    bytes.len() + 2 * size_of::<Bytes>()
}

fn weigh_entry((_, words): &(StreamId, Vec<Bytes>)) -> usize {
    words.iter().map(weigh).sum()
}

/// Divides items into runs that weigh at most `limit`, or are only one.
pub fn chunks<T>(
    items: Vec<T>,
    limit: usize,
    weight_of: impl Fn(&T) -> usize,
) -> impl Iterator<Item = Vec<T>> {
    let mut items = items.into_iter().peekable();
    std::iter::from_fn(move || {
        let mut chunk = vec![items.next()?];
        let mut weight = weight_of(&chunk[0]);
        while let Some(item) = items.next_if(|item| weight + weight_of(item) <= limit) {
            weight += weight_of(&item);
            chunk.push(item);
        }
        Some(chunk)
    })
}

//! The values in a record, each with its place in the key.

use crate::decode::decode_name;
use crate::model::Bytes;
use crate::model::record::{Content, StreamId};

#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub bytes: &'a [u8],
    /// memcached's client flags.
    pub flags: Option<u32>,
    pub place: Place<'a>,
}

/// A field's name has the same place as its value.
#[derive(Clone, Copy)]
pub enum Place<'a> {
    /// A string, or a member of a set or sorted set.
    Key,
    Index(usize),
    Field(&'a [u8]),
    Entry(StreamId, &'a [u8]),
}

impl Place<'_> {
    /// The place, and then a JSON pointer into the value there.
    pub fn with_pointer(self, pointer: &str) -> Bytes {
        let field = |name: &[u8]| decode_name(name).map_or_else(|| name.into(), String::into_bytes);
        let mut text = match self {
            Self::Key => Bytes::new(),
            Self::Index(index) => index.to_string().into(),
            Self::Field(name) => field(name),
            Self::Entry(id, name) => [format!("{id}/").into(), field(name)].concat(),
        };
        text.extend(pointer.as_bytes());
        text
    }
}

/// Visits the values in order. `first_index` is the number of elements in the key's earlier parts.
pub fn each_value<'a, E>(
    content: &'a Content,
    first_index: usize,
    mut visit: impl FnMut(Value<'a>) -> Result<(), E>,
) -> Result<(), E> {
    let value = |place, bytes: &'a Bytes| Value { bytes, flags: None, place };
    match content {
        Content::String { value: bytes, flags } => visit(Value {
            flags: Some(*flags).filter(|flags| *flags != 0),
            ..value(Place::Key, bytes)
        }),
        Content::Dump { payload, .. } => visit(value(Place::Key, payload)),
        Content::Hash(fields) => fields.iter().try_for_each(|field| {
            visit(value(Place::Field(&field.name), &field.name))?;
            visit(value(Place::Field(&field.name), &field.value))
        }),
        Content::List(items) => (first_index..)
            .zip(items)
            .try_for_each(|(index, item)| visit(value(Place::Index(index), item))),
        Content::Set(members) => {
            members.iter().try_for_each(|member| visit(value(Place::Key, member)))
        }
        Content::SortedSet(members) => {
            members.iter().try_for_each(|(member, _)| visit(value(Place::Key, member)))
        }
        Content::Stream(stream) => stream.entries.iter().try_for_each(|(id, words)| {
            words.chunks(2).try_for_each(|pair| {
                pair.iter().try_for_each(|word| visit(value(Place::Entry(*id, &pair[0]), word)))
            })
        }),
        Content::Withdrawn => Ok(()),
    }
}

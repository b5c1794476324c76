//! Passes over a value and estimates its memory. It decompresses nothing, and allocates nothing
//! for a member.

use super::input::{Input, Stored};
use super::layout::{Collection, Layout, Member, Storage, Visitor, walk};
use super::memory::{Contents, Estimator, Key};
use super::opaque::{skip_array, skip_module};
use super::packed::Packing;
use super::stream::{Deliveries, Tail};
use crate::model::{KeyType, Result, parse};

/// The digits of the longest 64-bit integer, and its sign.
const LONGEST_INTEGER: u64 = 20;

pub struct Measure {
    pub key_type: KeyType,
    /// As `OBJECT ENCODING` names it, where that is known.
    pub encoding: Option<&'static str>,
    /// An estimate of `MEMORY USAGE`.
    pub bytes: u64,
}

struct Counter<'a> {
    estimator: &'a Estimator,
    contents: Contents,
}

#[inline(always)]
pub fn measure(
    input: &mut Input,
    layout: Layout,
    key: Key,
    estimator: &Estimator,
) -> Result<Measure> {
    let mut counter = Counter { estimator, contents: Contents::default() };

    let (key_type, (value, encoding)) = match layout {
        Layout::String => {
            let (bytes, encoding) = match string_length(input)? {
                Some(length) => estimator.string(key, length),
                None => (estimator.key(key), "int"),
            };
            return Ok(Measure { key_type: KeyType::String, encoding: Some(encoding), bytes });
        }
        Layout::Collection(collection, storage) => {
            walk(input, collection, storage, &mut counter)?;
            (key_type(collection), counter.collection(collection, storage))
        }
        Layout::Stream(revision) => {
            for _ in 0..input.length()? {
                input.skip_string()?;
                counter.packed(input, Packing::Listpack)?;
            }
            let tail = Tail::read(input, revision, Deliveries::Count)?;

            (KeyType::Stream, (estimator.stream(&counter.contents, tail.pending_count), "stream"))
        }
        // Only the server knows these structures, so their size in the dump stands in.
        Layout::Module | Layout::Array => {
            let start = input.offset();
            let (name, encoding) = match layout {
                Layout::Module => (skip_module(input)?, "raw"),
                _ => (skip_array(input)?, "sliced-array"),
            };
            (KeyType::Other(name), (input.offset() - start, encoding))
        }
    };
    Ok(Measure { key_type, encoding: Some(encoding), bytes: estimator.key(key) + value })
}

/// `None` for a string that the server holds as an integer.
#[inline(always)]
fn string_length(input: &mut Input) -> Result<Option<u64>> {
    match input.stored()? {
        Stored::Integer(_) => Ok(None),
        Stored::Plain(length @ 10..=LONGEST_INTEGER) => {
            let text = input.take(length as usize)?;
            let is_integer = matches!(text[0], b'1'..=b'9' | b'-') && parse::<i64>(text).is_some();
            Ok((!is_integer).then_some(length))
        }
        stored => input.skip_stored(stored).map(Some),
    }
}

fn key_type(collection: Collection) -> KeyType {
    match collection {
        Collection::List => KeyType::List,
        Collection::Set => KeyType::Set,
        Collection::SortedSet(_) => KeyType::SortedSet,
        Collection::Hash(_) => KeyType::Hash,
    }
}

impl Counter<'_> {
    fn collection(&self, collection: Collection, storage: Storage) -> (u64, &'static str) {
        let Self { estimator, contents } = self;
        match (collection, storage) {
            (_, Storage::Packed(packing)) => (contents.allocated, packing.into_str()),
            (Collection::List, _) => estimator.quicklist(contents),
            (Collection::SortedSet(_), _) => (estimator.skip_list(contents), "skiplist"),
            (Collection::Set | Collection::Hash(_), _) => (estimator.table(contents), "hashtable"),
        }
    }
}

impl Visitor for Counter<'_> {
    type String = u64;

    #[inline]
    fn string(input: &mut Input) -> Result<u64> {
        input.skip_string()
    }

    #[inline]
    fn member(&mut self, member: Member<u64>) -> Result<()> {
        let size = |length| self.estimator.member(length);
        self.contents.members += 1;
        self.contents.allocated += match member {
            Member::Item(length) | Member::Scored(length, _) => size(length),
            Member::Field(name, value, _) => size(name) + size(value),
        };
        Ok(())
    }

    #[inline]
    fn packed(&mut self, input: &mut Input, _: Packing) -> Result<()> {
        self.contents.nodes += 1;
        self.contents.last_node = self.estimator.node(input.skip_string()?);
        self.contents.allocated += self.contents.last_node;
        Ok(())
    }
}

//! The steps by which a small key is read. No value is asked for until its reply's size has a bound.

use super::pages::Pager;
use super::size::{CAUTIOUS_PAGE, SAMPLES, SMALL, SMALL_LENGTH, memory_usage};
use super::whole::{Found, TtlSource, WholeRead};
use crate::model::{KeyType, Request};
use crate::words;

/// The bytes that the replies to any step may take besides a value.
const OVERHEAD: usize = 100;
/// Packed numbers take many times more memory here than on the server.
const UNPACKING: usize = 6;
/// What a collection is assumed to take where MEMORY USAGE is denied.
const ASSUMED_BYTES: usize = 8 << 10;
/// Few, since the server runs hundreds of these requests before it turns to another client.
const FIRST_SAMPLES: usize = 256;
/// A collection of less memory is packed, or has no more elements than were sampled.
const SAMPLED_WHOLE: usize = FIRST_SAMPLES * 16;

pub enum ReadStep {
    Type,
    /// Reads a string without STRLEN, if it is no longer than this.
    GuessedString(usize),
    StringLength,
    MeasuredString(usize),
    MemoryUsage(KeyType),
    /// For a collection that the first sample put at this many bytes. It may have missed a large element.
    ExactMemoryUsage(KeyType, usize),
    /// The names of a hash's fields, so that their TTLs can be read along with their values.
    FieldNames(Memory),
    Value(Box<WholeRead>, Memory),
}

pub enum Next {
    Step(ReadStep),
    Found(Found),
    ByItself,
}

/// A small collection's MEMORY USAGE, unless that is denied.
pub type Memory = Option<usize>;

impl ReadStep {
    pub fn collection(key_type: &KeyType, memory: Memory, ttls: Option<TtlSource>) -> Next {
        let count = if memory.is_some() { SMALL_LENGTH } else { CAUTIOUS_PAGE };
        Pager::new(key_type).map_or(Next::ByItself, |pager| {
            let read = WholeRead::Collection { pager, count, field_ttls: ttls.map(Box::new) };
            Next::Step(Self::Value(read.into(), memory))
        })
    }

    /// The step that measures a collection again, if the first sample may have made it look small.
    pub fn recount(key_type: &KeyType, sampled: Memory) -> Option<Self> {
        let bytes = sampled.filter(|bytes| (SAMPLED_WHOLE..SMALL).contains(bytes))?;
        Some(Self::ExactMemoryUsage(key_type.clone(), bytes))
    }

    pub fn requests(&self, key: &[u8]) -> Vec<Request> {
        vec![match self {
            Self::Type => Request::read(words!["TYPE", key]),
            Self::StringLength => Request::read(words!["STRLEN", key]),
            Self::MemoryUsage(_) => memory_usage(key, FIRST_SAMPLES),
            Self::ExactMemoryUsage(..) => memory_usage(key, SAMPLES),
            // Where the size is unknown, only a scan has a bound.
            Self::FieldNames(None) => {
                Request::read(words!["HSCAN", key, 0, "COUNT", CAUTIOUS_PAGE, "NOVALUES"])
            }
            Self::FieldNames(_) => Request::read(words!["HKEYS", key]),
            Self::GuessedString(most) | Self::MeasuredString(most) => {
                return WholeRead::ShortString(*most).requests(key);
            }
            Self::Value(read, _) => return read.requests(key),
        }]
    }

    /// The bytes that its replies are expected to take at most.
    pub fn weight(&self) -> usize {
        let value = match self {
            Self::Type | Self::StringLength | Self::MemoryUsage(_) => 0,
            Self::GuessedString(most) | Self::MeasuredString(most) => *most,
            // Its reply is short. The weight limits how long a run of these holds the server.
            Self::ExactMemoryUsage(_, bytes) => 2 * bytes,
            Self::FieldNames(memory) | Self::Value(_, memory) => {
                UNPACKING * memory.unwrap_or(ASSUMED_BYTES)
            }
        };
        OVERHEAD + value
    }
}

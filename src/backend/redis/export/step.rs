//! The steps by which a small key is read. No value is asked for until its reply's size has a bound.

use super::pages::Pager;
use super::size::{CAUTIOUS_PAGE, SAMPLES, SMALL_LENGTH, memory_usage};
use super::whole::{Found, TtlSource, WholeRead};
use crate::model::{KeyType, Request};
use crate::words;

/// The bytes that the replies to any step may take besides a value.
const OVERHEAD: usize = 100;
/// Packed numbers take many times more memory here than on the server.
const UNPACKING: usize = 6;
/// What a collection is assumed to take where MEMORY USAGE is denied.
const ASSUMED_BYTES: usize = 8 << 10;

pub enum ReadStep {
    Type,
    /// Reads a string without STRLEN, if it is no longer than this.
    GuessedString(usize),
    StringLength,
    MeasuredString(usize),
    MemoryUsage(KeyType),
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

    pub fn requests(&self, key: &[u8]) -> Vec<Request> {
        vec![match self {
            Self::Type => Request::read(words!["TYPE", key]),
            Self::StringLength => Request::read(words!["STRLEN", key]),
            Self::MemoryUsage(_) => memory_usage(key, SAMPLES),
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
            Self::FieldNames(memory) | Self::Value(_, memory) => {
                UNPACKING * memory.unwrap_or(ASSUMED_BYTES)
            }
        };
        OVERHEAD + value
    }
}

//! A key with its value and TTL, as it is copied between servers and archives.

mod digest;
mod weight;

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, SystemTime};

pub use weight::chunks;

use super::{Bytes, KeyType};

/// A key, or one part of a big one. The parts of a key follow each other in order.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub key: Bytes,
    /// The same in every part.
    pub expires_at: Option<Timestamp>,
    pub content: Content,
    /// Counted from 0.
    pub part: u64,
    /// Another part follows.
    pub more: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    String {
        value: Bytes,
        flags: u32,
    },
    Hash(Vec<Field>),
    List(Vec<Bytes>),
    Set(Vec<Bytes>),
    SortedSet(Vec<(Bytes, f64)>),
    Stream(Box<Stream>),
    /// The `DUMP` payload of a module's type, or of a stream with state that no other command reads.
    Dump {
        type_name: String,
        payload: Bytes,
    },
    /// The key changed or vanished while it was read, so its earlier parts do not count.
    Withdrawn,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: Bytes,
    pub value: Bytes,
    pub expires_at: Option<Timestamp>,
}

/// The entries and pending entries in one range of a stream's IDs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stream {
    /// In the first part only.
    pub state: Option<StreamState>,
    /// Each has alternating field names and values.
    pub entries: Vec<(StreamId, Vec<Bytes>)>,
    /// An id that is not among `entries` was deleted before it was acknowledged.
    pub pending: Vec<Delivery>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StreamState {
    pub last_id: StreamId,
    /// This and `max_deleted_id` exist from Redis 7.
    pub entries_added: Option<u64>,
    pub max_deleted_id: Option<StreamId>,
    pub groups: Vec<ConsumerGroup>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConsumerGroup {
    pub name: Bytes,
    pub last_id: StreamId,
    pub entries_read: Option<u64>,
    pub consumers: Vec<Bytes>,
}

/// A pending entry: delivered to a group's consumer, and not acknowledged.
#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    pub group: Bytes,
    pub id: StreamId,
    /// `None` after XNACK.
    pub consumer: Option<Bytes>,
    pub delivered_at: Timestamp,
    pub deliveries: u64,
}

/// The milliseconds in the upper half and the sequence number in the lower.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(pub u128);

/// Milliseconds of Unix time by this machine's clock. A server's clock need not agree: TTLs are
/// read as durations, and an import measures the difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp(pub u64);

/// A key that could not be read or stored.
#[derive(Clone, Debug)]
pub struct LeftOut {
    pub key: Bytes,
    pub reason: String,
}

impl Record {
    pub fn whole(key: Bytes, expires_at: Option<Timestamp>, content: Content) -> Self {
        Self { key, expires_at, content, part: 0, more: false }
    }

    pub fn completes_key(&self) -> bool {
        !self.more && !matches!(self.content, Content::Withdrawn)
    }

    /// Moves every expiry, of the key and of its fields.
    pub fn reschedule(&mut self, moved: impl Fn(Timestamp) -> Timestamp) {
        self.expires_at = self.expires_at.map(&moved);
        if let Content::Hash(fields) = &mut self.content {
            fields.iter_mut().for_each(|field| field.expires_at = field.expires_at.map(&moved));
        }
    }
}

impl Content {
    pub fn key_type(&self) -> Option<KeyType> {
        Some(match self {
            Self::String { .. } => KeyType::String,
            Self::Hash(_) => KeyType::Hash,
            Self::List(_) => KeyType::List,
            Self::Set(_) => KeyType::Set,
            Self::SortedSet(_) => KeyType::SortedSet,
            Self::Stream(_) => KeyType::Stream,
            Self::Dump { type_name, .. } => KeyType::Other(type_name.clone()),
            Self::Withdrawn => return None,
        })
    }

    /// The elements of a collection, or else the bytes.
    pub fn length(&self) -> usize {
        match self {
            Self::String { value: bytes, .. } | Self::Dump { payload: bytes, .. } => bytes.len(),
            Self::Hash(fields) => fields.len(),
            Self::List(items) | Self::Set(items) => items.len(),
            Self::SortedSet(members) => members.len(),
            Self::Stream(stream) => stream.entries.len(),
            Self::Withdrawn => 0,
        }
    }

    /// Whether it is an empty collection, which Redis cannot store.
    pub fn is_void(&self) -> bool {
        matches!(self, Self::Hash(_) | Self::List(_) | Self::Set(_) | Self::SortedSet(_))
            && self.length() == 0
    }

    pub fn has_field_ttls(&self) -> bool {
        matches!(self, Self::Hash(fields) if fields.iter().any(|field| field.expires_at.is_some()))
    }

    pub fn drop_expired_fields(&mut self, now: Timestamp) {
        if let Self::Hash(fields) = self {
            fields.retain(|field| !now.has_reached(field.expires_at));
        }
    }
}

impl Timestamp {
    pub fn now() -> Self {
        Self(0).after(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
    }

    #[must_use]
    pub fn after(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_millis().try_into().unwrap_or(u64::MAX)))
    }

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0))
    }

    pub fn has_reached(self, expiry: Option<Self>) -> bool {
        expiry.is_some_and(|expiry| expiry <= self)
    }
}

impl fmt::Display for StreamId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}", self.0 >> 64, self.0 as u64)
    }
}

impl FromStr for StreamId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (millis, sequence) = text.split_once('-').unwrap_or((text, "0"));
        Ok(Self(u128::from(millis.parse::<u64>()?) << 64 | u128::from(sequence.parse::<u64>()?)))
    }
}

impl super::ToWord for StreamId {
    fn to_word(&self) -> Bytes {
        self.to_string().into()
    }
}

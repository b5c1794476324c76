//! What a scan learns about a key.

use std::time::Duration;

use super::Bytes;

/// The type of a stored value. Everything in memcached is a string.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::AsRefStr)]
#[strum(serialize_all = "lowercase")]
pub enum KeyType {
    String,
    Hash,
    List,
    Set,
    #[strum(serialize = "zset")]
    SortedSet,
    Stream,
    /// A module's type, or one newer than this program.
    #[strum(transparent)]
    Other(String),
}

impl KeyType {
    pub const KNOWN: [Self; 6] =
        [Self::String, Self::Hash, Self::List, Self::Set, Self::SortedSet, Self::Stream];

    /// Reads the answer to `TYPE`, where `none` means that there is no such key.
    pub fn named(name: &[u8]) -> Option<Self> {
        (name != b"none").then(|| {
            Self::KNOWN
                .into_iter()
                .find(|known| name.eq_ignore_ascii_case(known.name().as_bytes()))
                .unwrap_or_else(|| Self::Other(String::from_utf8_lossy(name).into_owned()))
        })
    }

    /// A module's type is the same in any case of letters.
    pub fn is_named_as(&self, other: &Self) -> bool {
        self.name().eq_ignore_ascii_case(other.name())
    }

    pub fn name(&self) -> &str {
        self.as_ref()
    }
}

/// A key with the details that were asked for and that the server would give.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeyInfo {
    pub key: Bytes,
    pub key_type: Option<KeyType>,
    pub ttl: Option<Ttl>,
    /// The memory it takes, overhead included.
    pub bytes: Option<u64>,
    /// As the server reports it.
    pub idle: Option<Duration>,
    pub idle_doubt: Option<IdleDoubt>,
}

/// Why a key may have been used more recently than its idle time says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IdleDoubt {
    /// memcached's time of last access leaves out many reads, so it is exact only before the first.
    Fetched,
    /// Redis may have one object, with one idle time, for all keys that hold a small integer.
    SharedValue,
    /// Redis records no reads while it saves.
    BackgroundSave { ended_ago: Duration },
}

/// How long a key has left. The soonest to expire sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ttl {
    Left(Duration),
    Persistent,
}

impl Ttl {
    pub fn left(self) -> Option<Duration> {
        match self {
            Self::Left(left) => Some(left),
            Self::Persistent => None,
        }
    }
}

impl From<Option<Duration>> for Ttl {
    fn from(left: Option<Duration>) -> Self {
        left.map_or(Self::Persistent, Self::Left)
    }
}

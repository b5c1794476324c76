//! What can be asked of a backend.

use std::time::Duration;

use super::record::Timestamp;
use super::{Bytes, CommandInfo, Effect, Keys, KeysInReply, Native};

/// Both backends answer these as Redis would, so callers need not know which they have.
#[derive(Clone, Debug)]
pub enum Request {
    /// A `Value`, or `Nil`.
    Get(Bytes),
    /// A `List` with a `Value` or `Nil` for each key.
    GetMany(Vec<Bytes>),
    /// `OK`, or `Nil` when the mode's condition fails. Redis answers an append with the length.
    Store(Store),
    /// The new number, or `Nil` where an absent key is a miss.
    Count(Count),
    /// How many keys there were.
    Delete(Vec<Bytes>),
    /// `Delete`, with the memory freed in the background where the server can.
    Unlink(Vec<Bytes>),
    /// How many keys there are.
    Exists(Vec<Bytes>),
    /// Seconds left; -1 for no expiry and -2 for no key.
    Ttl(Bytes),
    /// As `Ttl`, in milliseconds.
    TtlMillis(Bytes),
    /// 1 if the key exists. A zero `ttl` removes it. `conditions` are Redis's, such as `NX`.
    Expire {
        key: Bytes,
        ttl: Duration,
        conditions: Vec<Bytes>,
    },
    /// 1 if the key had an expiry.
    Persist(Bytes),
    /// `Expire`, only while the key holds `value`, in one atomic step: how locks are kept and freed.
    ExpireIfHolds {
        key: Bytes,
        value: Bytes,
        ttl: Duration,
    },
    Flush {
        all_databases: bool,
    },
    Ping,
    /// memcached only: an `Item`, or `Nil`. It leaves the eviction order alone.
    Peek {
        key: Bytes,
        with_value: bool,
    },
    /// memcached only: an `Item` with its value and token, or `Nil`.
    Gets(Bytes),
    /// memcached only: `OK` for a command line that changes how the server runs.
    Admin(String),
    /// Redis only.
    Native(Native),
}

#[derive(Clone, Debug)]
pub struct Store {
    pub mode: StoreMode,
    pub key: Bytes,
    pub value: Bytes,
    pub expiry: Expiry,
    /// memcached's client flags. Redis refuses any but 0.
    pub flags: u32,
    /// Redis's own words after the value, such as `EX 10 NX`.
    pub modifiers: Vec<Bytes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StoreMode {
    Set,
    Add,
    Replace,
    Append,
    Prepend,
    /// Only while the item still has this token.
    Swap(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    Never,
    /// Rounded up to what the server can store.
    After(Duration),
    /// A time by the server's clock.
    At(Timestamp),
    Keep,
}

#[derive(Clone, Debug)]
pub struct Count {
    pub key: Bytes,
    /// Wide enough for Redis's signed and memcached's unsigned steps.
    pub delta: i128,
    pub initial: Option<Initial>,
}

/// What an absent counter is created with.
#[derive(Clone, Copy, Debug)]
pub struct Initial {
    pub value: i128,
    pub expiry: Expiry,
}

impl Store {
    pub fn new(mode: StoreMode, key: Bytes, value: Bytes, expiry: Expiry) -> Self {
        Self { mode, key, value, expiry, flags: 0, modifiers: Vec::new() }
    }
}

/// A pattern for every request that has exactly one key.
macro_rules! with_one_key {
    ($key:ident) => {
        Request::Get($key)
            | Request::Gets($key)
            | Request::Ttl($key)
            | Request::TtlMillis($key)
            | Request::Persist($key)
            | Request::Store(Store { key: $key, .. })
            | Request::Count(Count { key: $key, .. })
            | Request::Expire { key: $key, .. }
            | Request::ExpireIfHolds { key: $key, .. }
            | Request::Peek { key: $key, .. }
    };
}

impl Request {
    pub fn native(effect: Effect, keys: Keys, words: Vec<Bytes>) -> Self {
        Self::Native(Native { words, info: CommandInfo::new(effect, keys) })
    }

    /// A Redis read whose one key follows the command's name.
    pub fn read(words: Vec<Bytes>) -> Self {
        Self::native(Effect::Read, Keys::FIRST, words)
    }

    /// A Redis write whose one key follows the command's name.
    pub fn write(words: Vec<Bytes>) -> Self {
        Self::native(Effect::Write, Keys::FIRST, words)
    }

    /// A Redis read that concerns no key.
    pub fn query(words: Vec<Bytes>) -> Self {
        Self::native(Effect::Read, Keys::None, words)
    }

    /// A Redis command that steers a transaction, such as `WATCH` or `EXEC`.
    pub fn transaction(keys: Keys, words: Vec<Bytes>) -> Self {
        Self::native(Effect::Transaction, keys, words)
    }

    pub fn as_native(&self) -> Option<&Native> {
        match self {
            Self::Native(native) => Some(native),
            _ => None,
        }
    }

    pub fn effect(&self) -> Effect {
        match self {
            Self::Native(native) => native.info.effect,
            Self::Get(_)
            | Self::GetMany(_)
            | Self::Gets(_)
            | Self::Peek { .. }
            | Self::Exists(_)
            | Self::Ttl(_)
            | Self::TtlMillis(_)
            | Self::Ping => Effect::Read,
            _ => Effect::Write,
        }
    }

    pub fn keys_in_reply(&self) -> KeysInReply {
        self.as_native().map_or(KeysInReply::None, |native| native.info.keys_in_reply)
    }

    pub fn is_blocking(&self) -> bool {
        self.as_native().is_some_and(|native| native.info.blocking)
    }

    /// The keys it names, or `None` if they cannot be told.
    pub fn keys(&self) -> Option<Vec<&Bytes>> {
        Some(match self {
            with_one_key!(key) => vec![key],
            Self::GetMany(keys) | Self::Delete(keys) | Self::Unlink(keys) | Self::Exists(keys) => {
                keys.iter().collect()
            }
            Self::Flush { .. } | Self::Ping | Self::Admin(_) => Vec::new(),
            Self::Native(Native { words, info }) => {
                info.keys.positions(words)?.into_iter().filter_map(|at| words.get(at)).collect()
            }
        })
    }

    /// The same request with `prefix` before every key, or `None` if the keys cannot be told.
    pub fn prefixed(&self, prefix: &[u8]) -> Option<Self> {
        let add = |key: &mut Bytes| *key = [prefix, key].concat();
        let mut request = self.clone();
        match &mut request {
            with_one_key!(key) => add(key),
            Self::GetMany(keys) | Self::Delete(keys) | Self::Unlink(keys) | Self::Exists(keys) => {
                keys.iter_mut().for_each(add);
            }
            Self::Ping => {}
            Self::Native(Native { words, info }) if !info.touches_unnamed_keys => {
                for at in info.keys.positions(words)? {
                    add(words.get_mut(at)?);
                }
            }
            Self::Native(_) | Self::Flush { .. } | Self::Admin(_) => return None,
        }
        Some(request)
    }

    /// Roughly the memory it holds.
    pub fn weight(&self) -> usize {
        let value = if let Self::Store(store) = self { store.value.len() } else { 0 };
        match self {
            with_one_key!(key) => key.len() + value,
            Self::Native(Native { words, .. })
            | Self::GetMany(words)
            | Self::Delete(words)
            | Self::Unlink(words)
            | Self::Exists(words) => words.iter().map(|word| word.len() + size_of::<Bytes>()).sum(),
            Self::Flush { .. } | Self::Ping | Self::Admin(_) => 0,
        }
    }
}

//! The questions that a scan asks about each key, none of which changes its idle time.

use std::time::Duration;

use crate::backend::Details;
use crate::model::{Effect, IdleDoubt, KeyInfo, KeyType, Keys, Reply, Request, Ttl};
use crate::words;

/// How many members MEMORY USAGE looks at. Its default of 5 misses a large member among small ones,
/// and all of them could block the server for seconds.
pub const SAMPLES: u32 = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    Type,
    Ttl,
    Bytes,
    Idle,
    /// Whether other keys share the value, and so its idle time. It follows `Idle`.
    References,
}

impl Question {
    pub fn all(wanted: Details) -> Vec<Self> {
        let Details { key_type, ttl, bytes, idle } = wanted;
        let all = [
            (key_type, Self::Type),
            (ttl, Self::Ttl),
            (bytes, Self::Bytes),
            (idle, Self::Idle),
            (idle, Self::References),
        ];
        all.into_iter().filter_map(|(wanted, question)| wanted.then_some(question)).collect()
    }

    /// The command in RESP, before and after its key. A scan sends millions, so it builds no `Request`.
    pub fn around_key(self, info: &KeyInfo) -> [&'static [u8]; 2] {
        match self {
            Self::Type => [b"*2\r\n$4\r\nTYPE\r\n", b"\r\n"],
            Self::Ttl => [b"*2\r\n$4\r\nPTTL\r\n", b"\r\n"],
            Self::Bytes if info.key_type == Some(KeyType::String) => {
                [b"*3\r\n$6\r\nMEMORY\r\n$5\r\nUSAGE\r\n", b"\r\n"]
            }
            Self::Bytes => {
                [b"*5\r\n$6\r\nMEMORY\r\n$5\r\nUSAGE\r\n", b"\r\n$7\r\nSAMPLES\r\n$4\r\n1000\r\n"]
            }
            Self::Idle => [b"*3\r\n$6\r\nOBJECT\r\n$8\r\nIDLETIME\r\n", b"\r\n"],
            Self::References => [b"*3\r\n$6\r\nOBJECT\r\n$8\r\nREFCOUNT\r\n", b"\r\n"],
        }
    }

    pub fn request(self, key: &[u8]) -> Request {
        let words = match self {
            Self::Type => words!["TYPE", key],
            Self::Ttl => words!["PTTL", key],
            Self::Bytes => words!["MEMORY", "USAGE", key, "SAMPLES", SAMPLES],
            Self::Idle => words!["OBJECT", "IDLETIME", key],
            Self::References => words!["OBJECT", "REFCOUNT", key],
        };
        let key_at = if matches!(self, Self::Type | Self::Ttl) { 1 } else { 2 };
        Request::native(Effect::Read, Keys::at(key_at), words)
    }

    /// Whether the server adds it to `keyspace_hits`.
    pub fn counts_as_hit(self) -> bool {
        self != Self::Bytes
    }

    /// `None` if the answer is that the key has gone.
    pub fn record(self, answer: &Reply, info: &mut KeyInfo) -> Option<()> {
        let amount = || u64::try_from(answer.as_int()?).ok();
        match self {
            Self::Type => info.key_type = Some(KeyType::named(answer.as_bytes()?)?),
            Self::Ttl if answer.as_int() == Some(-1) => info.ttl = Some(Ttl::Persistent),
            Self::Ttl => info.ttl = Some(Ttl::Left(Duration::from_millis(amount()?))),
            Self::Bytes => info.bytes = Some(amount()?),
            Self::Idle => {
                info.idle = Some(Duration::from_secs(amount()?));
                info.idle_doubt = Some(IdleDoubt::SharedValue);
            }
            Self::References if amount()? == 1 => info.idle_doubt = None,
            Self::References => {}
        }
        Some(())
    }
}

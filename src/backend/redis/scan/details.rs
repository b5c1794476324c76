//! The questions that a scan asks about each key, none of which changes its idle time.

use std::time::Duration;

use crate::backend::Details;
use crate::model::{Effect, IdleDoubt, KeyInfo, KeyType, Keys, Reply, Request, Ttl};
use crate::words;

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
        [
            (key_type, Self::Type),
            (ttl, Self::Ttl),
            (bytes, Self::Bytes),
            (idle, Self::Idle),
            (idle, Self::References),
        ]
        .into_iter()
        .filter_map(|(wanted, question)| wanted.then_some(question))
        .collect()
    }

    /// The command in RESP, up to its key. A scan sends millions, so it builds no `Request`.
    pub fn opening(self) -> &'static [u8] {
        match self {
            Self::Type => b"*2\r\n$4\r\nTYPE\r\n",
            Self::Ttl => b"*2\r\n$4\r\nPTTL\r\n",
            Self::Bytes => b"*3\r\n$6\r\nMEMORY\r\n$5\r\nUSAGE\r\n",
            Self::Idle => b"*3\r\n$6\r\nOBJECT\r\n$8\r\nIDLETIME\r\n",
            Self::References => b"*3\r\n$6\r\nOBJECT\r\n$8\r\nREFCOUNT\r\n",
        }
    }

    pub fn request(self, key: &[u8]) -> Request {
        let words = match self {
            Self::Type => words!["TYPE", key],
            Self::Ttl => words!["PTTL", key],
            Self::Bytes => words!["MEMORY", "USAGE", key],
            Self::Idle => words!["OBJECT", "IDLETIME", key],
            Self::References => words!["OBJECT", "REFCOUNT", key],
        };
        Request::native(Effect::Read, Keys::at(words.len() as u8 - 1), words)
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

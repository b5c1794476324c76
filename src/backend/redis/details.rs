//! The questions that a scan asks about each key, none of which changes its idle time.

use std::time::Duration;

use crate::backend::Details;
use crate::model::{Effect, Error, KeyInfo, KeyType, Keys, Reply, Request};
use crate::words;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    Type,
    Ttl,
    Bytes,
    Idle,
}

/// What an error in the place of an answer means.
pub enum Refusal {
    /// The server will not answer this question for any key.
    Question,
    /// The user may not ask about this key.
    Key,
    /// Another node of the cluster answers for this key.
    Redirect,
    Failure,
}

impl Question {
    pub fn all(wanted: Details) -> Vec<Self> {
        let Details { key_type, ttl, bytes, idle } = wanted;
        [(key_type, Self::Type), (ttl, Self::Ttl), (bytes, Self::Bytes), (idle, Self::Idle)]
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
        }
    }

    pub fn request(self, key: &[u8]) -> Request {
        let words = match self {
            Self::Type => words!["TYPE", key],
            Self::Ttl => words!["PTTL", key],
            Self::Bytes => words!["MEMORY", "USAGE", key],
            Self::Idle => words!["OBJECT", "IDLETIME", key],
        };
        Request::native(Effect::Read, Keys::at(words.len() as u8 - 1), words)
    }

    /// `None` if the answer is that the key has gone.
    pub fn record(self, answer: &Reply, info: &mut KeyInfo) -> Option<()> {
        let amount = || u64::try_from(answer.as_int()?).ok();
        match self {
            Self::Type => info.key_type = Some(KeyType::named(answer.as_bytes()?)?),
            Self::Ttl if answer.as_int() == Some(-1) => info.ttl = Some(None),
            Self::Ttl => info.ttl = Some(Some(Duration::from_millis(amount()?))),
            Self::Bytes => info.bytes = Some(amount()?),
            Self::Idle => info.idle = Some(Duration::from_secs(amount()?)),
        }
        Some(())
    }
}

impl Refusal {
    pub fn of(error: &Error) -> Self {
        match error.code() {
            Some("NOPERM") if error.message().contains(" to access ") => Self::Key,
            Some("NOPERM" | "ERR") => Self::Question,
            Some("MOVED" | "ASK") => Self::Redirect,
            _ => Self::Failure,
        }
    }
}

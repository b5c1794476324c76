//! The questions that a scan asks about each key, none of which changes its idle time.

use std::time::Duration;

use super::node::parse_info;
use crate::backend::Details;
use crate::model::{Effect, Error, KeyInfo, KeyType, Keys, Reply, Request, ServerError, Ttl};
use crate::words;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Question {
    Type,
    Ttl,
    Bytes,
    Idle,
}

/// One command, sent right behind a SCAN, that answers a question for many of its keys.
#[derive(Clone, Copy)]
pub enum Shortcut {
    /// Scanning the page again for strings alone costs a third of asking each key for its type.
    Strings,
    /// In a database where no key expires, none needs asking when.
    NoExpiries,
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
            Self::Ttl if answer.as_int() == Some(-1) => info.ttl = Some(Ttl::Persistent),
            Self::Ttl => info.ttl = Some(Ttl::Left(Duration::from_millis(amount()?))),
            Self::Bytes => info.bytes = Some(amount()?),
            Self::Idle => info.idle = Some(Duration::from_secs(amount()?)),
        }
        Some(())
    }
}

impl Shortcut {
    /// Those that would have spared most of the `questions` about a page of this `size`.
    pub fn promising(questions: &[Question], page: &[KeyInfo], size: u32) -> Vec<Self> {
        let is_most = |count| count > size as usize / 2;
        let strings = page.iter().filter(|info| info.key_type == Some(KeyType::String)).count();
        let none_expires = page.iter().all(|info| info.ttl == Some(Ttl::Persistent));
        let pays = |question: &Question| match question {
            Question::Type if is_most(strings) => Some(Self::Strings),
            Question::Ttl if none_expires && is_most(page.len()) => Some(Self::NoExpiries),
            _ => None,
        };
        questions.iter().filter_map(pays).collect()
    }

    pub fn command(self, scan: &redis::Cmd) -> redis::Cmd {
        let (mut command, words) = match self {
            Self::Strings => (scan.clone(), &["TYPE", "string"][..]),
            Self::NoExpiries => (redis::cmd("INFO"), &["keyspace"][..]),
        };
        command.arg(words);
        command
    }

    /// The keys that it says nothing about, as after an error, are asked one by one.
    pub fn record(self, answer: &Reply, page: &mut [KeyInfo], database: u32) {
        match self {
            Self::Strings => mark_strings(page, answer),
            Self::NoExpiries => {
                if parse_info(answer).part(&format!("db{database}"), "expires") == Some(0) {
                    page.iter_mut().for_each(|info| info.ttl = Some(Ttl::Persistent));
                }
            }
        }
    }
}

/// Both lists are in the same order. Where a change has put them out of step, the keys that are
/// left unmarked are asked for their type like any other.
fn mark_strings(page: &mut [KeyInfo], answer: &Reply) {
    let strings = answer.items().and_then(|parts| parts.get(1)?.items()).unwrap_or_default();
    let mut strings = strings.iter().filter_map(Reply::as_bytes).peekable();
    for info in page {
        info.key_type = strings.next_if(|key| *key == info.key).map(|_| KeyType::String);
    }
}

impl Refusal {
    pub fn of(error: &Error) -> Self {
        match error.server_error() {
            Some(ServerError::KeyDenied) => Self::Key,
            Some(reply) if reply.denies_command() => Self::Question,
            Some(reply) if reply.is_redirect() => Self::Redirect,
            _ => Self::Failure,
        }
    }
}

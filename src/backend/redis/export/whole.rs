//! Reads a key in one query, so that its value and TTLs are of one moment.

use super::field_ttls::{TtlCommand, reorder};
use super::pages::Pager;
use super::replies::{Attempt, Failure, Presence, malformed, tuple};
use crate::model::record::{Content, Timestamp};
use crate::model::{Bytes, KeyType, Reply, Request};
use crate::words;

pub enum WholeRead {
    /// A string of at most this many bytes. The reply is no longer, whatever the key holds.
    ShortString(usize),
    String,
    Dump(KeyType),
    /// A collection of fewer than `count` elements.
    Collection {
        pager: Pager,
        count: usize,
        field_ttls: Option<Box<TtlSource>>,
    },
}

pub enum TtlSource {
    /// The names are from an earlier request, and must include all that the hash now has.
    Names(TtlCommand, Vec<Bytes>),
    /// With the command that runs a script.
    Script(TtlCommand, &'static str),
}

pub enum Found {
    Nothing,
    Value {
        content: Content,
        expires_at: Option<Timestamp>,
    },
    /// The key is larger than the read allowed for.
    TooLarge,
}

impl Found {
    pub fn has_ttl(&self) -> bool {
        matches!(self, Self::Value { content, expires_at } if expires_at.is_some() || content.has_field_ttls())
    }
}

impl WholeRead {
    pub fn requests(&self, key: &[u8]) -> Vec<Request> {
        let ttl = Request::TtlMillis(key.into());
        match self {
            Self::ShortString(most) => vec![Request::read(words!["GETRANGE", key, "0", most]), ttl],
            Self::String => vec![Request::Get(key.into()), ttl],
            Self::Dump(_) => vec![Request::read(words!["DUMP", key]), ttl],
            Self::Collection { pager, count, field_ttls } => match field_ttls.as_deref() {
                None => vec![pager.request(key, *count), ttl],
                Some(TtlSource::Script(command, eval)) => {
                    vec![command.script(eval, key, *count), ttl]
                }
                Some(TtlSource::Names(command, names)) => {
                    let field_ttls = command.request(key, names.iter().cloned());
                    vec![pager.request(key, *count), ttl, field_ttls]
                }
            },
        }
    }

    /// Takes the replies to `requests`.
    pub fn parse(self, replies: Vec<Reply>, asked_at: Timestamp) -> Attempt<Found> {
        let mut replies = replies.into_iter();
        let (mut value, ttl) = replies.next().zip(replies.next()).ok_or_else(malformed)?;
        let Presence::Present { expires_at } = Presence::from_pttl(&ttl, asked_at)? else {
            return Ok(Found::Nothing);
        };
        let bytes = |value: Reply| value.into_bytes().ok_or(Failure::Changed);
        let content = match self {
            Self::ShortString(most) if value.as_bytes().is_some_and(|got| got.len() > most) => {
                return Ok(Found::TooLarge);
            }
            Self::ShortString(_) | Self::String => {
                Content::String { value: bytes(value)?, flags: 0 }
            }
            Self::Dump(key_type) => {
                Content::Dump { type_name: key_type.name().into(), payload: bytes(value)? }
            }
            Self::Collection { mut pager, count, field_ttls } => {
                let mut ttls = replies.next().unwrap_or_default();
                if let Some(TtlSource::Script(..)) = field_ttls.as_deref() {
                    [value, ttls] = tuple(value.into_items())?;
                }
                let mut content = pager.advance(value, count)?;
                if !pager.is_finished() {
                    return Ok(Found::TooLarge);
                }
                if let (Content::Hash(fields), Some(source)) = (&mut content, field_ttls) {
                    let (command, ttls) = match *source {
                        TtlSource::Script(command, _) => (command, ttls.into_items()),
                        TtlSource::Names(command, names) => {
                            (command, reorder(fields, &names, ttls.into_items())?)
                        }
                    };
                    command.apply(fields, &ttls, asked_at)?;
                }
                content
            }
        };
        // A hash whose fields have all expired can linger.
        Ok(if content.is_void() { Found::Nothing } else { Found::Value { content, expires_at } })
    }
}

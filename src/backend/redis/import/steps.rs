//! The Redis commands that rebuild a record's content, with the key left open.

use std::collections::BTreeMap;

use super::features::{Features, FieldExpiry};
use crate::backend::records::Clock;
use crate::model::record::{Content, Field, Stream, StreamState, Timestamp};
use crate::model::{Bytes, Effect, Expiry, Keys, Request};
use crate::words;

/// Even, so that no pair is split.
const MOST_ARGUMENTS: usize = 2000;

/// A command with an empty word where its key goes.
pub struct WriteStep {
    pub words: Vec<Bytes>,
    pub key_at: u8,
}

#[derive(Default)]
pub struct WriteSteps {
    pub now: Vec<WriteStep>,
    /// These run after the key's last part.
    pub closing: Vec<WriteStep>,
}

impl WriteStep {
    /// `command` may be two words.
    pub fn new(command: &str, arguments: impl IntoIterator<Item = Bytes>) -> Self {
        let mut words: Vec<Bytes> = command.split(' ').map(Vec::from).collect();
        let key_at = words.len() as u8;
        words.push(Bytes::new());
        words.extend(arguments);
        Self { words, key_at }
    }

    pub fn expire(expiry: Expiry) -> Self {
        match expiry {
            Expiry::At(time) => Self::new("PEXPIREAT", words![time.0]),
            Expiry::After(ttl) => Self::new("PEXPIRE", words![ttl.as_millis()]),
            Expiry::Never | Expiry::Keep => Self::new("PERSIST", []),
        }
    }

    pub fn without_key(mut self) -> Vec<Bytes> {
        self.words.remove(self.key_at.into());
        self.words
    }

    pub fn aimed_at(mut self, key: &[u8]) -> Request {
        self.words[usize::from(self.key_at)] = key.into();
        Request::native(Effect::Write, Keys::at(self.key_at), self.words)
    }
}

impl WriteSteps {
    pub fn new(content: Content, features: Features, clock: Clock) -> Self {
        let mut steps = Self::default();
        match content {
            Content::String { value, .. } => steps.add("SET", [value]),
            Content::Hash(fields) => steps.hash(fields, features, clock),
            Content::List(items) => steps.add("RPUSH", items),
            Content::Set(members) => steps.add("SADD", members),
            Content::SortedSet(members) => {
                // The shortest digits that read back as the same score.
                let pair = |(member, score): (Bytes, f64)| [format!("{score:e}").into(), member];
                steps.add("ZADD", members.into_iter().flat_map(pair));
            }
            Content::Stream(stream) => steps.stream(*stream, features),
            Content::Dump { payload, .. } => steps.add("RESTORE", [b"0".into(), payload]),
            Content::Withdrawn => {}
        }
        steps
    }

    /// As many commands as the arguments need, which may be none.
    fn add(&mut self, command: &str, arguments: impl IntoIterator<Item = Bytes>) {
        let mut arguments = arguments.into_iter().peekable();
        while arguments.peek().is_some() {
            self.now.push(WriteStep::new(command, arguments.by_ref().take(MOST_ARGUMENTS)));
        }
    }

    fn hash(&mut self, fields: Vec<Field>, features: Features, clock: Clock) {
        let expire = |field: &Field| {
            let (command, time) = match (features.field_ttls?, clock.expiry(field.expires_at)) {
                (_, Expiry::Never | Expiry::Keep) => return None,
                (FieldExpiry::Millis, Expiry::At(time)) => ("HPEXPIREAT", time.0.into()),
                (FieldExpiry::Millis, Expiry::After(ttl)) => ("HPEXPIRE", ttl.as_millis()),
                (FieldExpiry::Seconds, _) => {
                    let ttl = field.expires_at?.since(Timestamp::now());
                    ("HEXPIRE", ttl.as_millis().div_ceil(1000).max(1))
                }
            };
            Some(WriteStep::new(command, words![time, "FIELDS", 1, field.name]))
        };
        let expiries: Vec<_> = fields.iter().filter_map(expire).collect();
        self.add("HSET", fields.into_iter().flat_map(|field| [field.name, field.value]));
        self.now.extend(expiries);
    }

    fn stream(&mut self, Stream { state, entries, pending }: Stream, features: Features) {
        let (is_first_part, length) = (state.is_some(), entries.len());
        if let Some(state) = state {
            self.stream_state(state, features);
        }
        // Only an entry that exists can be claimed, so a deleted one is added and removed again.
        let mut all: BTreeMap<_, _> = pending.iter().map(|delivery| (delivery.id, None)).collect();
        all.extend(entries.into_iter().map(|(id, words)| (id, Some(words))));
        // Unlike XDEL, XTRIM does not set the stream's max-deleted-entry-id, which cannot be reset.
        let trimmed = all.values().take_while(|words| is_first_part && words.is_none()).count();
        let deleted = all.iter().skip(trimmed).filter(|(_, words)| words.is_none());
        let deleted: Vec<_> = deleted.flat_map(|(id, _)| words![id]).collect();
        for (id, words) in all {
            let words = words.unwrap_or_else(|| words!["", ""]);
            self.now.push(WriteStep::new("XADD", words![id].into_iter().chain(words)));
        }
        let now = Timestamp::now();
        for delivery in pending {
            let (group, id, idle) = (delivery.group, delivery.id, now.since(delivery.delivered_at));
            let (command, mut words) = match delivery.consumer {
                Some(consumer) => {
                    ("XCLAIM", words![group, consumer, 0, id, "JUSTID", "IDLE", idle.as_millis()])
                }
                None => ("XNACK", words![group, "FAIL", "IDS", 1, id]),
            };
            words.extend(words!["RETRYCOUNT", delivery.deliveries, "FORCE"]);
            self.now.push(WriteStep::new(command, words));
        }
        self.add("XDEL", deleted);
        if trimmed > 0 {
            self.add("XTRIM", words!["MAXLEN", length]);
        }
    }

    fn stream_state(&mut self, state: StreamState, features: Features) {
        // Only XGROUP CREATE can make a stream with no entries.
        self.now.push(WriteStep::new("XGROUP CREATE", words!["", 0, "MKSTREAM"]));
        self.now.push(WriteStep::new("XGROUP DESTROY", words![""]));
        let mut ends = words![state.last_id];
        if features.stream_counters {
            ends.extend(state.entries_added.iter().flat_map(|count| words!["ENTRIESADDED", count]));
            ends.extend(state.max_deleted_id.into_iter().flat_map(|id| words!["MAXDELETEDID", id]));
        }
        self.closing.push(WriteStep::new("XSETID", ends));
        for group in state.groups {
            self.now.push(WriteStep::new("XGROUP CREATE", words![group.name, group.last_id]));
            for consumer in group.consumers {
                self.now
                    .push(WriteStep::new("XGROUP CREATECONSUMER", words![group.name, consumer]));
            }
            if let Some(count) = group.entries_read.filter(|_| features.stream_counters) {
                let words = words![group.name, group.last_id, "ENTRIESREAD", count];
                self.closing.push(WriteStep::new("XGROUP SETID", words));
            }
        }
    }
}

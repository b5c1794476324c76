//! The JSON form of a record and of the trailer.

use std::borrow::Cow;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::scalars::{Blob, Score, Whole, blobs, bytes};
use super::stream::StreamObject;
use crate::model::KeyType;
use crate::model::record::{Content, Field, Record};

/// Each type has a field of its own for its content, so a line is read in one pass whatever the
/// order of its fields. An unknown field is refused: it may be a mistyped `expires_at`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    database: Option<Whole>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<Blob>,
    #[serde(rename = "type", borrow, skip_serializing_if = "str::is_empty")]
    type_name: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Whole>,
    #[serde(skip_serializing_if = "Option::is_none")]
    flags: Option<Whole>,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<Whole>,
    #[serde(skip_serializing_if = "Option::is_none")]
    more: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Blob>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fields: Option<Vec<FieldArray>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<Vec<Blob>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    members: Option<Vec<Blob>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scores: Option<Vec<(Blob, Score)>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream: Option<Box<StreamObject>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dump: Option<Blob>,
    #[serde(skip_serializing_if = "Not::not")]
    withdrawn: bool,
    #[serde(skip_serializing_if = "Not::not")]
    end: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    keys: Option<Whole>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "[name, value] or [name, value, expires_at]")]
struct FieldArray(
    Blob,
    Blob,
    #[serde(default, skip_serializing_if = "Option::is_none")] Option<Whole>,
);

pub enum Entry {
    Record { database: Option<u32>, record: Record },
    Trailer { keys: Option<u64> },
}

impl Line<'_> {
    pub fn trailer(keys: u64) -> Self {
        Self { end: true, keys: Some(Whole(keys)), ..Self::default() }
    }

    pub fn in_database(self, database: Option<u32>) -> Self {
        Self { database: database.map(|number| Whole(number.into())), ..self }
    }

    /// The record that takes this part's place if its key is not to be completed.
    pub fn into_withdrawal(self) -> Record {
        let key = self.key.map(|key| key.0).unwrap_or_default();
        let part = self.part.unwrap_or_default().0;
        Record { part, ..Record::whole(key, self.expires_at.map(Into::into), Content::Withdrawn) }
    }

    /// The record or trailer, or why the line is invalid.
    pub fn validate(mut self) -> Result<Entry, String> {
        let key = match (self.key.take(), self.end) {
            (Some(key), false) => key.0,
            (None, true) => return Ok(Entry::Trailer { keys: self.keys.map(|keys| keys.0) }),
            (Some(_), true) => return Err("a record cannot have `end`".into()),
            (None, false) => return Err("the record has no `key`".into()),
        };
        let content = self.take_content()?;
        let (part, more) = (self.part.unwrap_or_default().0, self.more == Some(true));
        let is_whole = part == 0 && !more;
        match content {
            Content::String { .. } | Content::Dump { .. } if !is_whole => {
                Err("only a collection can come in parts".into())
            }
            Content::Withdrawn if part == 0 || more => {
                Err("only a key's last part can be `withdrawn`".into())
            }
            Content::Stream(stream) if stream.state.is_some() && part > 0 => {
                Err("only a stream's first part can have `state`".into())
            }
            Content::Stream(stream)
                if part == 0 && stream.state.is_none() && stream.entries.is_empty() =>
            {
                Err("a stream needs `state` or `entries`".into())
            }
            Content::Stream(stream) if !stream.entries.is_sorted_by(|one, next| one.0 < next.0) => {
                Err("the ids of a stream's entries must rise".into())
            }
            _ if is_whole && content.is_void() => {
                Err(format!("Redis has no empty {}", self.type_name))
            }
            _ => {
                let expires_at = self.expires_at.map(Into::into);
                let database = self.database.map(Whole::database).transpose()?;
                Ok(Entry::Record {
                    database,
                    record: Record { key, expires_at, content, part, more },
                })
            }
        }
    }

    fn take_content(&mut self) -> Result<Content, String> {
        let field = |FieldArray(name, value, expires_at)| Field {
            name: name.0,
            value: value.0,
            expires_at: expires_at.map(Into::into),
        };
        let name = Some(self.type_name.as_bytes()).filter(|name| !name.is_empty());
        let (content_field, content) = match name.and_then(KeyType::named) {
            _ if self.withdrawn => ("withdrawn", Some(Content::Withdrawn)),
            None => return Err("the record has no `type`".into()),
            Some(KeyType::String) => {
                let flags = u32::try_from(self.flags.take().unwrap_or_default().0)
                    .map_err(|_| "`flags` is more than 32 bits")?;
                ("value", self.value.take().map(|value| Content::String { value: value.0, flags }))
            }
            Some(KeyType::Hash) => {
                let fields = self.fields.take();
                ("fields", fields.map(|all| Content::Hash(all.into_iter().map(field).collect())))
            }
            Some(KeyType::List) => ("items", self.items.take().map(bytes).map(Content::List)),
            Some(KeyType::Set) => ("members", self.members.take().map(bytes).map(Content::Set)),
            Some(KeyType::SortedSet) => {
                let scores = self.scores.take().map(Vec::into_iter);
                let scores = scores.map(|all| all.map(|(member, score)| (member.0, score.0)));
                ("scores", scores.map(|all| Content::SortedSet(all.collect())))
            }
            Some(KeyType::Stream) if self.dump.is_none() => {
                let stream = self.stream.take();
                ("stream", stream.map(|stream| Content::Stream(Box::new((*stream).into()))))
            }
            Some(other @ (KeyType::Stream | KeyType::Other(_))) => {
                let other = other.name().to_owned();
                let Blob(payload) = self.dump.take().ok_or_else(|| {
                    format!("`{other:.40}` is not string, hash, list, set, zset or stream, and has no `dump`")
                })?;
                ("dump", Some(Content::Dump { type_name: other, payload }))
            }
        };
        let unused = [
            ("flags", self.flags.is_some_and(|flags| flags.0 != 0)),
            ("value", self.value.is_some()),
            ("fields", self.fields.is_some()),
            ("items", self.items.is_some()),
            ("members", self.members.is_some()),
            ("scores", self.scores.is_some()),
            ("stream", self.stream.is_some()),
            ("dump", self.dump.is_some()),
        ];
        match (content, unused.into_iter().find(|(_, is_there)| *is_there)) {
            (Some(content), None) => Ok(content),
            (_, Some((name, _))) if self.withdrawn => {
                Err(format!("a `withdrawn` part cannot have `{name}`"))
            }
            (None, _) => Err(format!("the type `{:.40}` needs `{content_field}`", self.type_name)),
            (_, Some((name, _))) => {
                Err(format!("the type `{:.40}` cannot have `{name}`", self.type_name))
            }
        }
    }
}

impl From<Record> for Line<'_> {
    fn from(Record { key, expires_at, content, part, more }: Record) -> Self {
        let mut line = Self {
            key: Some(Blob(key)),
            expires_at: expires_at.map(Into::into),
            part: Whole::unless_zero(part),
            more: more.then_some(true),
            ..Self::default()
        };
        line.type_name = match content {
            Content::String { value, flags } => {
                (line.value, line.flags) = (Some(Blob(value)), Whole::unless_zero(flags.into()));
                "string".into()
            }
            Content::Hash(fields) => {
                let array = |Field { name, value, expires_at }| {
                    FieldArray(Blob(name), Blob(value), expires_at.map(Into::into))
                };
                line.fields = Some(fields.into_iter().map(array).collect());
                "hash".into()
            }
            Content::List(items) => {
                line.items = Some(blobs(items));
                "list".into()
            }
            Content::Set(members) => {
                line.members = Some(blobs(members));
                "set".into()
            }
            Content::SortedSet(members) => {
                let pair = |(member, score)| (Blob(member), Score(score));
                line.scores = Some(members.into_iter().map(pair).collect());
                "zset".into()
            }
            Content::Stream(stream) => {
                line.stream = Some(Box::new((*stream).into()));
                "stream".into()
            }
            Content::Dump { type_name, payload } => {
                line.dump = Some(Blob(payload));
                type_name.into()
            }
            Content::Withdrawn => {
                line.withdrawn = true;
                "".into()
            }
        };
        line
    }
}

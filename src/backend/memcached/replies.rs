//! Reads the responses to one request, and makes of them the reply that Redis would give.

use super::error;
use super::wire::{self, Response};
use crate::backend::RawStats;
use crate::backend::transport::link::{Link, with_outcome};
use crate::model::{Bytes, Count, Error, Item, Reply, Request, Result, StoreMode, parse};
use crate::net::{Connection, Fault};

/// Side effects of our commands, to be undone once nothing is in flight.
#[derive(Default)]
pub struct Repairs {
    /// Stale items, with their CAS tokens, whose right to be recached our read has taken.
    pub won: Vec<(Bytes, u64)>,
    /// Counters that memcached may have padded with spaces.
    pub padded: Vec<Bytes>,
}

pub struct Replies<'a> {
    pub link: &'a mut Link,
    pub repairs: &'a mut Repairs,
}

impl Replies<'_> {
    pub fn read(&mut self) -> Result<Response> {
        match self.link.read(false, wire::read)? {
            Response::Error(error) if error.is_connection() => Err(self.link.fail(error)),
            Response::Error(error) => Err(error),
            response => Ok(response),
        }
    }

    /// An `Item`, a `Value` or `Nil`.
    pub fn read_item(&mut self, key: &[u8]) -> Result<Reply> {
        Ok(match self.read_for(key)? {
            Response::Value(value) => Reply::Value(value),
            Response::Item { item, .. } => Reply::Item(item),
            _ => Reply::Nil,
        })
    }

    pub fn read_value(&mut self, key: &[u8]) -> Result<Reply> {
        Ok(match self.read_item(key)? {
            Reply::Item(item) => Reply::Value(item.value),
            other => other,
        })
    }

    /// The counter's new value, or `Nil` for an absent key.
    pub fn read_count(&mut self, count: &Count) -> Result<Reply> {
        let value = match self.read()? {
            Response::Number(value) => Some(value),
            Response::Item { item, .. } => parse(&item.value.bytes),
            _ => None,
        };
        if let Some(value) = value {
            // Before a wrap at 2^64 the value was longer. After a stop at 0 this is an upper bound.
            let before = i128::from(value).saturating_sub(count.delta);
            let has_wrapped =
                before < 0 && count.initial.is_none_or(|initial| initial.value != value.into());
            if has_wrapped || before.checked_ilog10() > value.max(1).checked_ilog10() {
                self.repairs.padded.push(count.key.clone());
            }
        }
        Ok(value.map_or(Reply::Nil, Reply::unsigned))
    }

    /// Reads all `count` responses to `request`, even after an error, to stay in step.
    pub fn collect(&mut self, request: &Request, count: usize) -> Result<Reply> {
        let reply = match request {
            Request::Store(store) => self.read_store(&store.key, store.mode, count),
            Request::Count(count) => self.read_count(count),
            Request::Get(key) => self.read_value(key),
            Request::Gets(key) | Request::Peek { key, .. } => self.read_item(key),
            Request::Ttl(key) => self.read_ttl(key, 1),
            Request::TtlMillis(key) => self.read_ttl(key, 1000),
            Request::GetMany(keys) => {
                let values: Vec<_> = keys.iter().map(|key| self.read_value(key)).collect();
                values.into_iter().collect::<Result<_>>().map(Reply::List)
            }
            Request::Persist(key) => {
                let (before, touched) = (self.read_ttl(key, 1), self.read());
                before.and_then(|ttl| touched.map(|_| Reply::Int((ttl.as_int() >= Some(0)).into())))
            }
            Request::Flush { .. } => self.read().map(|_| Reply::OK),
            Request::Admin(_) => self.read_status(),
            Request::Ping => self.read().map(|_| Reply::text("PONG")),
            _ => {
                let keys = request.keys().into_iter().flatten();
                let responses: Vec<_> = keys.map(|key| self.read_for(key)).collect();
                let found =
                    |response: Result<_>| Ok(i64::from(!matches!(response?, Response::Missing)));
                responses.into_iter().map(found).sum::<Result<_>>().map(Reply::Int)
            }
        };
        reply.map_err(|error| with_outcome(error, request))
    }

    /// Administrative commands have many refusals of their own, such as `BUSY` and `NOSPARE`.
    fn read_status(&mut self) -> Result<Reply> {
        match self.link.read(false, |connection| connection.line().map(<[u8]>::to_vec))?.as_slice()
        {
            b"OK" => Ok(Reply::OK),
            b"ERROR" => Err(Error::server(
                "ERROR: memcached rejects these arguments, or runs without this feature",
            )),
            line => Err(error::parse(line)),
        }
    }

    fn read_for(&mut self, key: &[u8]) -> Result<Response> {
        let response = self.read()?;
        if let Response::Item { item, won: true } = &response {
            self.repairs.won.push((key.into(), item.token));
        }
        Ok(response)
    }

    fn read_ttl(&mut self, key: &[u8], units_per_second: i64) -> Result<Reply> {
        Ok(Reply::Int(match self.read_item(key)? {
            Reply::Item(item) => {
                item.ttl.map_or(-1, |ttl| (ttl.as_secs() as i64).saturating_mul(units_per_second))
            }
            _ => -2,
        }))
    }

    /// A store is one or two commands, perhaps behind a probe. `stores::send` has the forms.
    fn read_store(&mut self, key: &[u8], mode: StoreMode, count: usize) -> Result<Reply> {
        let mut previous = Ok(Response::Missing);
        let mut last = self.read_for(key);
        for _ in 1..count {
            previous = std::mem::replace(&mut last, self.read_for(key));
        }
        match (mode, previous, last) {
            (_, _, Err(error)) if error.is_connection() => Err(error),
            (StoreMode::Append | StoreMode::Prepend, append, exists) => match (append?, exists) {
                (Response::Done, _) => Ok(Reply::OK),
                (_, Ok(Response::Declined | Response::Item { .. })) => Err(error::cannot_grow()),
                (_, exists) => exists.map(|_| Reply::Nil),
            },
            (_, _, Ok(Response::Done)) | (StoreMode::Set, Ok(Response::Done), _) => Ok(Reply::OK),
            (_, _, Err(error)) | (StoreMode::Set, Err(error), _) => Err(error),
            // Another client stored the key between our `replace` and `add`, as if just after ours.
            (StoreMode::Set, ..) => Ok(Reply::OK),
            _ => Ok(Reply::Nil),
        }
    }
}

/// The reply to `Request::Peek`.
pub fn item_in(reply: Reply) -> Option<Box<Item>> {
    if let Reply::Item(item) = reply { Some(item) } else { None }
}

pub fn read_stats(connection: &mut Connection) -> Result<Result<RawStats>, Fault> {
    let (mut stats, mut bytes) = (RawStats::default(), 0);
    loop {
        let line = connection.line()?;
        bytes += line.len() + size_of::<(String, String)>();
        if bytes > 64 << 20 {
            return Err(Fault::TooLarge("64 MiB for statistics"));
        }
        let text = String::from_utf8_lossy(line);
        match text.strip_prefix("STAT ").map(|pair| pair.split_once(' ').unwrap_or((pair, ""))) {
            Some((name, value)) => stats.push(name, value),
            None if line == b"END" => return Ok(Ok(stats)),
            None if text.split(' ').next().is_some_and(|code| code.ends_with("ERROR")) => {
                return Ok(Err(error::parse(line)));
            }
            None => return Err(Fault::garbled(line)),
        }
    }
}

//! Counters that never damage a value.
//!
//! memcached reads `12 abc` as 12 and overwrites it, and pads a number that has become shorter
//! with spaces. So a key is read before it is counted, and trimmed afterwards. All the counters in
//! a pipeline share one round trip for those reads.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::server::{Progress, Server, before_sending};
use super::wire::{self, Exptime, Op, Response};
use super::{error, stores};
use crate::model::{Count, Effect, Error, Reply, Request, Result, ServerError, StoreMode, parse};

/// Within a pipeline, numbers and steps below this cannot add up to a wrap at 2^64.
const SMALL: u64 = 1 << 40;

/// What a counter's key holds.
#[derive(Clone)]
enum Content {
    /// No value, or a small number with no padding or leading zeros. An increment adds no padding.
    Plain,
    OtherNumber,
    Unusable(Error),
}

/// What is known about the counters of one batch of requests, as those are sent in order.
#[derive(Default)]
pub struct Counters<'a> {
    /// A key is left out once a request may have changed its kind of content.
    contents: HashMap<&'a [u8], Content>,
    may_be_padded: HashSet<&'a [u8]>,
    is_lone_request: bool,
}

/// Refuses a counter that can never be sent.
pub fn check(count: &Count) -> Result<()> {
    if count.initial.is_some_and(|initial| u64::try_from(initial.value).is_err()) {
        return Err(Error::usage(format!("memcached's counters run from 0 to {}", u64::MAX)));
    }
    wire::check_key(&count.key)
}

impl<'a> Counters<'a> {
    /// Reads the key of every counter among the requests, in one round trip.
    pub fn read(server: &mut Server, requests: &'a [Arc<Request>]) -> Self {
        let keys = requests.iter().filter_map(|request| match &**request {
            Request::Count(count) => Some(&count.key[..]),
            _ => None,
        });
        let sent = keys.unique().map(|key| (key, server.transmit([(key, Op::Get)]))).collect_vec();
        server.drain();
        let contents = sent.into_iter().map(|(key, sent)| (key, read_content(server, key, sent)));
        let is_lone_request = requests.len() == 1;
        Self { contents: contents.collect(), is_lone_request, ..Self::default() }
    }

    pub fn send(&mut self, server: &mut Server, count: &'a Count) -> Result<Progress> {
        let key = &count.key[..];
        let content = self.contents.entry(key).or_insert_with(|| {
            let sent = server.transmit([(key, Op::Get)]);
            server.drain();
            read_content(server, key, sent)
        });
        if let Content::Unusable(error) = content {
            return Err(error.clone());
        }
        let is_small = |number: i128| number < SMALL.into();
        if let Content::OtherNumber = content {
            server.repairs.padded.push(key.into());
        }
        if !is_small(count.delta) || count.initial.is_some_and(|initial| !is_small(initial.value)) {
            *content = Content::OtherNumber;
        }
        if count.delta < 0 || matches!(content, Content::OtherNumber) {
            self.may_be_padded.insert(key);
        }

        let Some(initial) = count.initial else {
            return server.transmit([(key, Op::Count(count.delta))]);
        };
        let (initial, exptime) = (initial.value as u64, server.exptime(initial.expiry)?);
        let atomic = Op::CountOrCreate { delta: count.delta, initial, exptime };
        // A lone counter saves the round trip that asks for the server's version.
        if !wire::is_classic(key) || !self.is_lone_request && server.software()?.has_meta_commands {
            return server.transmit([(key, atomic)]);
        }
        Ok(Progress::Done(count_or_add(server, count, initial, exptime)))
    }

    /// Takes note of any other request. It says whether that must wait for counters to be trimmed.
    pub fn note(&mut self, request: &'a Request) -> bool {
        let keeps_plain = match request {
            Request::Store(store) => {
                !matches!(store.mode, StoreMode::Append | StoreMode::Prepend)
                    && is_plain(&store.value)
            }
            _ => true,
        };
        let is_kept = |content: &Content| keeps_plain && matches!(content, Content::Plain);
        let keys = request.keys().unwrap_or_default();
        if let Request::Flush { .. } = request {
            self.contents.retain(|_, content| is_kept(content));
        }
        for key in keys.iter().filter(|_| request.effect() == Effect::Write) {
            if !self.contents.get(&key[..]).is_some_and(is_kept) {
                self.contents.remove(&key[..]);
            }
        }
        let must_wait = keys.iter().any(|key| self.may_be_padded.contains(&key[..]));
        if must_wait {
            self.may_be_padded.clear();
        }
        must_wait
    }
}

fn read_content(server: &mut Server, key: &[u8], sent: Result<Progress>) -> Content {
    let value = match sent.and_then(|_| server.replies().read_value(key)) {
        Ok(value) => value,
        Err(error) => return Content::Unusable(before_sending(error)),
    };
    match value.as_bytes() {
        None => Content::Plain,
        Some(bytes) if is_plain(bytes) => Content::Plain,
        Some(bytes) if parse::<u64>(bytes.trim_ascii_end()).is_some() => Content::OtherNumber,
        Some(_) => Content::Unusable(
            Error::server(format!(
                "the value is not an integer from 0 to {}, so it was left as it is",
                u64::MAX
            ))
            .caused_by(ServerError::WrongType),
        ),
    }
}

fn is_plain(value: &[u8]) -> bool {
    matches!(value, b"0" | [b'1'..=b'9', ..])
        && parse::<u64>(value).is_some_and(|number| number < SMALL)
}

/// With classic commands, one at a time: another client may create or delete the key in between.
fn count_or_add(
    server: &mut Server,
    count: &Count,
    initial: u64,
    exptime: Exptime,
) -> Result<Reply> {
    let (key, value) = (&count.key[..], initial.to_string());
    let add = Op::Store { mode: StoreMode::Add, value: value.as_bytes(), flags: 0, exptime };
    for _ in 0..stores::MOST_ATTEMPTS {
        server.transmit([(key, Op::Count(count.delta))])?;
        server.drain();
        match server.replies().read_count(count)? {
            Reply::Nil if matches!(server.ask(key, add)?, Response::Done) => {
                return Ok(Reply::unsigned(initial));
            }
            Reply::Nil => {}
            reply => return Ok(reply),
        }
    }
    Err(error::contended())
}

/// Takes the padding off a counter, unless another client has written to it since.
pub fn trim(server: &mut Server, key: &[u8]) -> Result<()> {
    let Some(item) = server.peek(key, true)? else { return Ok(()) };
    let value = item.value.bytes.trim_ascii_end();
    if value.len() < item.value.bytes.len() && parse::<u64>(value).is_some() {
        let exptime = stores::remaining(server, &item)?;
        stores::swap(server, key, &item, value, exptime)?;
    }
    Ok(())
}

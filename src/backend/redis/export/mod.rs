//! Reads Redis's keys so that no answer is unbounded: strings and small values many to a round
//! trip, and big ones page by page.

mod pages;
mod shapes;
mod stream;

use std::time::Duration;

use super::staging_key;
use crate::backend::records::{BATCH_WEIGHT, Batcher};
use pages::{Page, Pager};
use stream::StreamPager;

use crate::backend::{Backend, Driver, Scan};
use crate::model::record::{Content, Record, Timestamp};
use crate::model::{
    Bytes, Effect, Error, ErrorKind, KeyType, Keys, Reply, Request, Result, ServerError,
};
use crate::syntax::Glob;
use crate::words;

const KEYS_PER_MGET: usize = 100;
/// A value that takes more memory is read by itself.
const SMALL: usize = 256 << 10;
/// What a value is taken to weigh where `MEMORY USAGE` is denied.
const PRESUMED: usize = 32 << 10;
/// The server's memory for the values of one round trip. Packed numbers take 30 times as much here.
const ROUND_WEIGHT: usize = 256 << 10;
const LONGEST_PAGE: usize = 1000;
/// The first keys, and a big value's first elements, are few, since they may be huge.
const WARY_PAGE: usize = 4;
const ATTEMPTS: usize = 3;

struct Reader<'a> {
    backend: &'a mut dyn Backend,
    out: &'a mut Batcher,
    /// How many strings to ask for at once. A scan's order is random, so the sizes of the last
    /// foretell those of the next, which saves asking for each one's type and size.
    stride: usize,
    has_field_ttls: bool,
}

type Typed = (Bytes, KeyType);

pub fn read(backend: &mut dyn Driver, pattern: &Glob, out: &mut Batcher) -> Result<()> {
    let pages = backend.scan(&Scan { pattern: pattern.clone(), ..Scan::default() })?;
    let mut reader = Reader { backend, out, stride: WARY_PAGE, has_field_ttls: true };
    for page in pages {
        let keys = page?.into_iter().map(|info| info.key);
        let mut keys = keys.filter(|key| !staging_key::is_draft(key)).peekable();
        while keys.peek().is_some() {
            let count = reader.stride.min(reader.out.most_keys);
            let others = reader.read_strings(keys.by_ref().take(count).collect())?;
            let others = reader.with_types(others)?;
            reader.read_by_size(others)?;
        }
        reader.out.flush()?;
    }
    Ok(())
}

impl Reader<'_> {
    fn with_types(&mut self, keys: Vec<Bytes>) -> Result<Vec<Typed>> {
        let answers = self.backend.call_all(keys.iter().map(|key| type_of(key)));
        let mut typed = Vec::with_capacity(keys.len());
        for (key, answer) in keys.into_iter().zip(answers) {
            match answer {
                Ok(name) => typed.extend(named_type(&name).map(|key_type| (key, key_type))),
                Err(error) => self.out.failed(key, error)?,
            }
        }
        Ok(typed)
    }

    /// Returns the keys that turned out to be something else.
    fn read_strings(&mut self, keys: Vec<Bytes>) -> Result<Vec<Bytes>> {
        let (count, now) = (keys.len(), Timestamp::now());
        for run in keys.chunks(KEYS_PER_MGET) {
            self.backend.send(Request::GetMany(run.to_vec()).into())?;
            run.iter().try_for_each(|key| self.backend.send(ttl_of(key).into()))?;
            self.backend.flush();
        }
        let (mut values, mut others, mut weight) = (Vec::new().into_iter(), Vec::new(), 0);
        for (index, key) in keys.into_iter().enumerate() {
            if index % KEYS_PER_MGET == 0 {
                // One key that is denied spoils the answer, and each is then read another way.
                let answer = unless_denied(self.backend.receive())?;
                values = answer.unwrap_or_default().into_items().into_iter();
            }
            let ttl = unless_denied(self.backend.receive())?;
            match (values.next().and_then(Reply::into_bytes), ttl) {
                (Some(value), Some(ttl)) => {
                    weight += value.len();
                    if let Some(expires_at) = expiry(&ttl, now) {
                        let content = Content::String { value, flags: 0 };
                        self.out.push(Record::whole(key, expires_at, content))?;
                    }
                }
                _ => others.push(key),
            }
        }
        self.stride = next_count(count, weight).min(self.stride.max(count * 4));
        Ok(others)
    }

    fn read_by_size(&mut self, keys: Vec<Typed>) -> Result<()> {
        let usage =
            |key: &[u8]| Request::native(Effect::Read, Keys::at(2), words!["MEMORY", "USAGE", key]);
        let sizes = self.backend.call_all(keys.iter().map(|(key, _)| usage(key)));
        let (mut round, mut weight) = (Vec::new(), 0);
        for ((key, key_type), size) in keys.into_iter().zip(sizes) {
            let size = unless_denied(size)?.and_then(|size| usize::try_from(size.as_int()?).ok());
            match (size.unwrap_or(PRESUMED), key_type) {
                (SMALL.., _) => self.read_alone(key, WARY_PAGE)?,
                (_, KeyType::Stream) => self.read_alone(key, LONGEST_PAGE)?,
                (size, key_type) => {
                    weight += size;
                    round.push((key, Pager::new(key_type)));
                }
            }
            if weight >= ROUND_WEIGHT {
                self.read_small(std::mem::take(&mut round))?;
                weight = 0;
            }
        }
        self.read_small(round)
    }

    /// For keys that are likely to fit in their first page.
    fn read_small(&mut self, keys: Vec<(Bytes, Pager)>) -> Result<()> {
        let now = Timestamp::now();
        for (key, pager) in &keys {
            self.backend.send(pager.request(key, LONGEST_PAGE).into())?;
            self.backend.send(ttl_of(key).into())?;
        }
        let (mut records, mut unread) = (Vec::new(), Vec::new());
        for (key, mut pager) in keys {
            let page = self.backend.receive().and_then(|reply| pager.page(reply, LONGEST_PAGE));
            match (page, self.backend.receive()) {
                (Ok(Page::Last(content)), Ok(ttl)) => records
                    .extend(expiry(&ttl, now).map(|expiry| Record::whole(key, expiry, content))),
                // Reading it alone tells what is wrong, if anything is.
                _ => unread.push(key),
            }
        }
        let outcomes = self.add_field_ttls(&mut records);
        for (record, outcome) in records.into_iter().zip(outcomes) {
            match outcome {
                Ok(()) if !record.content.is_void() => self.out.push(record)?,
                _ => unread.push(record.key),
            }
        }
        unread.into_iter().try_for_each(|key| self.read_alone(key, LONGEST_PAGE))
    }

    /// Has an outcome for each record. Fields that have gone meanwhile are dropped.
    fn add_field_ttls(&mut self, records: &mut [Record]) -> Vec<Result<()>> {
        let now = Timestamp::now();
        let mut ask = |record: &Record| match &record.content {
            Content::Hash(fields) if self.has_field_ttls && !fields.is_empty() => {
                let mut words = words!["HPTTL", record.key, "FIELDS", fields.len()];
                words.extend(fields.iter().map(|field| field.name.clone()));
                Some(self.backend.send(Request::read(words).into()))
            }
            _ => None,
        };
        let asked: Vec<_> = records.iter().map(&mut ask).collect();
        let outcome = |(record, sent): (&mut Record, Option<Result<()>>)| {
            let (Some(sent), Content::Hash(fields)) = (sent, &mut record.content) else {
                return Ok(());
            };
            match sent.and_then(|()| self.backend.receive()) {
                Err(error) if error.is(ServerError::UnknownCommand) => self.has_field_ttls = false,
                answer => {
                    let mut ttls = answer?.into_items().into_iter();
                    fields.retain_mut(|field| {
                        let found = ttls.next().and_then(|ttl| expiry(&ttl, now));
                        found.map(|expiry| field.expires_at = expiry).is_some()
                    });
                }
            }
            Ok(())
        };
        records.iter_mut().zip(asked).map(outcome).collect()
    }

    /// Reads one key in as many parts as it takes, starting over if it changes under the reader.
    fn read_alone(&mut self, key: Bytes, first_page: usize) -> Result<()> {
        for _ in 0..ATTEMPTS {
            // It stands for the part that comes next.
            let mut withdrawal = Record::whole(key.clone(), None, Content::Withdrawn);
            let outcome = self.read_parts(&mut withdrawal, first_page);
            if outcome != Ok(true) && withdrawal.part > 0 {
                self.out.push(withdrawal)?;
            }
            match outcome {
                Ok(true) => return Ok(()),
                Err(error) if !means_change(&error) => return self.out.failed(key, error),
                _ => {}
            }
        }
        self.out.leave_out(key, "it kept changing while it was read")
    }

    /// Whether the key was read to its end, or is not there.
    fn read_parts(&mut self, next: &mut Record, mut count: usize) -> Result<bool> {
        let (key, now) = (next.key.clone(), Timestamp::now());
        let [name, ttl] = self.call_two(type_of(&key), ttl_of(&key))?;
        let (Some(key_type), Some(expires_at)) = (named_type(&name), expiry(&ttl, now)) else {
            return Ok(true);
        };
        next.expires_at = expires_at;
        let is_stream = key_type == KeyType::Stream;
        let mut stream = is_stream.then(|| StreamPager::start(self.backend, &key)).transpose()?;
        let mut pager = Pager::new(key_type);
        loop {
            let page = match &mut stream {
                Some(stream) => stream.page(self.backend, &key, count)?,
                None => match self.call_two(pager.request(&key, count), ttl_of(&key))? {
                    [_, ttl] if expiry(&ttl, now).is_none() => Page::Changed,
                    [reply, _] => pager.page(reply, count)?,
                },
            };
            let mut record = match page {
                Page::More(content) => Record { content, more: true, ..next.clone() },
                Page::Last(content) => Record { content, ..next.clone() },
                Page::Changed => return Ok(false),
            };
            self.add_field_ttls(std::slice::from_mut(&mut record))
                .into_iter()
                .collect::<Result<()>>()?;
            if !record.more {
                // A key that is deleted seems to have come to its end.
                let is_there = expiry(&self.backend.call(ttl_of(&key))?, now).is_some();
                if !is_there || record.part == 0 && record.content.is_void() {
                    return Ok(false);
                }
                return self.out.push(record).map(|()| true);
            }
            count = next_count(count, record.content.weight()).min(count * 8);
            if !record.content.is_void() {
                next.part += 1;
                self.out.push(record)?;
                self.out.flush()?;
            }
        }
    }

    fn call_two(&mut self, first: Request, second: Request) -> Result<[Reply; 2]> {
        self.backend.send(first.into())?;
        self.backend.send(second.into())?;
        let (first, second) = (self.backend.receive(), self.backend.receive());
        Ok([first?, second?])
    }
}

/// How many will weigh as much as a batch, if `count` had this weight.
fn next_count(count: usize, weight: usize) -> usize {
    (count * BATCH_WEIGHT / weight.max(1)).clamp(1, LONGEST_PAGE)
}

fn unless_denied(answer: Result<Reply>) -> Result<Option<Reply>> {
    match answer {
        Err(error) if error.kind() == ErrorKind::Server => Ok(None),
        answer => answer.map(Some),
    }
}

fn type_of(key: &[u8]) -> Request {
    Request::read(words!["TYPE", key])
}

fn named_type(name: &Reply) -> Option<KeyType> {
    KeyType::named(name.as_bytes()?)
}

fn ttl_of(key: &[u8]) -> Request {
    Request::TtlMillis(key.into())
}

/// Reads milliseconds left. The outer `None` means that the key or field is not there.
fn expiry(ttl: &Reply, now: Timestamp) -> Option<Option<Timestamp>> {
    match ttl.as_int()? {
        -1 => Some(None),
        millis => Some(Some(now.after(Duration::from_millis(millis.try_into().ok()?)))),
    }
}

fn means_change(error: &Error) -> bool {
    matches!(
        error.server_error(),
        Some(ServerError::WrongType | ServerError::NoSuchGroup | ServerError::NoSuchKey)
    )
}

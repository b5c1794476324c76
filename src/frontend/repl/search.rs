//! One look-up of names on the server, which runs in the background for as long as it is wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::backend::{Client, Scan};
use crate::model::{Bytes, Error, KeyType, Reply, Request, Result};
use crate::syntax::Glob;
use crate::words;

/// Redis is asked no further after this long. A memcached dump cannot be cut short.
const LONGEST_WALK: Duration = Duration::from_secs(3);
/// A page of a hash brings its values along, so it is kept small.
const PARTS_PER_PAGE: u32 = 200;

#[derive(Clone, PartialEq)]
pub enum Subject {
    Keys(Option<KeyType>),
    /// The fields or members of one key.
    Parts(KeyType, Bytes),
    Settings,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Running,
    Whole,
    /// It met its limit of time or of names.
    Cut,
    Failed(Error),
}

enum News {
    Names(Vec<Bytes>),
    End(State, Instant),
}

pub struct Search {
    pub subject: Subject,
    pub prefix: Bytes,
    pub state: State,
    /// The keys that the user has created (true) or removed since it began.
    pub changes: BTreeMap<Bytes, bool>,
    names: BTreeSet<Bytes>,
    news: Receiver<News>,
    began: Instant,
    ended: Option<Instant>,
}

impl Search {
    pub fn start(mut backend: Client, subject: Subject, prefix: Bytes) -> Self {
        let (sender, news) = mpsc::channel();
        let (began, wanted, pattern) =
            (Instant::now(), subject.clone(), Glob::default().behind(&prefix));
        let (mut room, time) = match backend.capabilities().incremental_scan {
            true => (5_000, LONGEST_WALK),
            false => (200_000, Duration::MAX),
        };
        let work = move || {
            let mut take = |names: Vec<Bytes>| {
                room = usize::saturating_sub(room, names.len());
                sender.send(News::Names(names)).is_ok() && room > 0 && began.elapsed() < time
            };
            let result = match wanted {
                Subject::Keys(key_type) => walk_keys(
                    &mut backend,
                    &Scan { pattern, key_type, ..Scan::default() },
                    &mut take,
                ),
                Subject::Parts(holder, key) => {
                    walk_parts(&mut backend, &holder, &key, &pattern, &mut take)
                }
                Subject::Settings => list_settings(&mut backend, &pattern, &mut take),
            };
            let _ = sender.send(News::End(result.unwrap_or_else(State::Failed), Instant::now()));
        };
        let state = match thread::Builder::new().spawn(work) {
            Ok(_) => State::Running,
            Err(error) => State::Failed(Error::local("start a thread", &error)),
        };
        let (names, changes) = Default::default();
        Self { subject, prefix, state, changes, names, news, began, ended: None }
    }

    /// Takes in what has been found, waiting for its end until `deadline`.
    pub fn gather(&mut self, deadline: Instant) {
        while self.state == State::Running {
            match self.news.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(News::Names(names)) => self.names.extend(names),
                Ok(News::End(state, time)) => (self.state, self.ended) = (state, Some(time)),
                Err(RecvTimeoutError::Disconnected) => self.state = State::Cut,
                Err(RecvTimeoutError::Timeout) => return,
            }
        }
    }

    /// The longer it took, the longer it is kept, so that a large server is seldom walked.
    pub fn is_fresh(&self) -> bool {
        self.ended.is_none_or(|ended| {
            let life = ((ended - self.began) * 200)
                .clamp(Duration::from_secs(5), Duration::from_secs(300));
            ended.elapsed() < life
        })
    }

    pub fn names(&self, prefix: &[u8]) -> Vec<Bytes> {
        let found = self.names.range(prefix.to_vec()..).take_while(|name| name.starts_with(prefix));
        let created =
            self.changes.iter().filter(|(key, exists)| **exists && key.starts_with(prefix));
        let unchanged = found.filter(|name| !self.changes.contains_key(*name));
        unchanged.chain(created.map(|(key, _)| key)).cloned().collect()
    }
}

/// Is given each page, and says whether to go on.
type Taker<'a> = &'a mut dyn FnMut(Vec<Bytes>) -> bool;

fn walk_keys(backend: &mut Client, scan: &Scan, take: Taker) -> Result<State> {
    for page in backend.scan(scan)? {
        if !take(page?.into_iter().map(|info| info.key).collect()) {
            return Ok(State::Cut);
        }
    }
    Ok(State::Whole)
}

fn list_settings(backend: &mut Client, pattern: &Glob, take: Taker) -> Result<State> {
    let pairs = backend.call(Request::query(words!["CONFIG", "GET", pattern.as_bytes()]))?;
    take(pairs.into_items().into_iter().step_by(2).filter_map(Reply::into_bytes).collect());
    Ok(State::Whole)
}

fn walk_parts(
    backend: &mut Client,
    holder: &KeyType,
    key: &[u8],
    pattern: &Glob,
    take: Taker,
) -> Result<State> {
    let (command, items_per_part) = match holder {
        KeyType::Hash => ("HSCAN", 2),
        KeyType::SortedSet => ("ZSCAN", 2),
        _ => ("SSCAN", 1),
    };
    let mut cursor = b"0".to_vec();
    loop {
        let words =
            words![command, key, cursor, "MATCH", pattern.as_bytes(), "COUNT", PARTS_PER_PAGE];
        let mut reply = backend.call(Request::read(words))?.into_items().into_iter();
        cursor = reply.next().and_then(Reply::into_bytes).unwrap_or_else(|| b"0".into());
        let items = reply.flat_map(Reply::into_items).step_by(items_per_part);
        match (take(items.filter_map(Reply::into_bytes).collect()), &cursor[..]) {
            (_, b"0") => return Ok(State::Whole),
            (false, _) => return Ok(State::Cut),
            (true, _) => {}
        }
    }
}

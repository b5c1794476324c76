//! Stores records in a backend, and keeps count of what became of each key.

use std::collections::VecDeque;
use std::mem::take;
use std::sync::Arc;

use super::failure::reason_for_one_key;

use crate::backend::memcached::import::ItemLimits;
use crate::backend::redis::import::{
    features::Features, script, staging::StagingKey, steps::Steps,
};
use crate::backend::{Client, on_each};
use crate::model::record::{Content, LeftOut, Record, Timestamp};
use crate::model::{Bytes, Error, Expiry, Kind, Reply, Request, Result, Store, StoreMode};
use crate::target::Servers;

#[derive(Clone, Copy, Default)]
pub struct Policy {
    pub replace: bool,
    pub drop_flags: bool,
    pub drop_field_ttls: bool,
    pub dry_run: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub written: u64,
    pub existing: u64,
    pub expired: u64,
}

/// After its last `write`, whether that failed or not, `finish` must be called.
pub struct Writer<'a> {
    backend: &'a mut Client,
    policy: Policy,
    /// Asked for at the first collection.
    features: Option<Features>,
    item_limits: Option<ItemLimits>,
    /// One request for each key whose outcome is awaited.
    in_flight: VecDeque<Arc<Request>>,
    evicted_before: Option<u64>,
    draft: Option<StagingKey>,
    /// The current key has its outcome, so its further parts are passed over.
    is_decided: bool,
    pub tally: Tally,
    /// For the caller to take and report.
    pub left_out: Vec<LeftOut>,
}

impl<'a> Writer<'a> {
    pub fn new(backend: &'a mut Client, policy: Policy) -> Result<Self> {
        let target = backend.target();
        if target.read_only && !policy.dry_run {
            return Err(Error::refused(format!("{target} is read-only here"))
                .try_this("--read-only holds for both ends, and allows only --dry-run"));
        }
        if matches!(target.servers, Servers::Pool { placement: None, .. }) {
            return Err(Error::usage("nothing says which node of the pool each key belongs on")
                .try_this(
                    "add ?hash=ketama, modula or rendezvous to the URL, as your application hashes",
                ));
        }
        let foresees = policy.dry_run && target.kind == Kind::Memcached;
        Ok(Self {
            item_limits: foresees.then(|| ItemLimits::of(backend)).transpose()?,
            evicted_before: if policy.dry_run { None } else { evictions(backend)? },
            backend,
            policy,
            features: None,
            in_flight: VecDeque::new(),
            draft: None,
            is_decided: false,
            tally: Tally::default(),
            left_out: Vec::new(),
        })
    }

    /// The server works on these records while the caller fetches the next.
    pub fn write(&mut self, records: Vec<Record>) -> Result<()> {
        let now = Timestamp::now();
        let earlier = self.in_flight.len();
        records.into_iter().try_for_each(|record| self.put(record, now))?;
        self.backend.flush();
        self.settle(self.in_flight.len().saturating_sub(earlier))
    }

    /// How many keys the destination has evicted since the writer was made, if it will say.
    pub fn evictions(&mut self) -> Option<u64> {
        let before = self.evicted_before?;
        evictions(self.backend).ok()??.checked_sub(before)
    }

    /// Waits for what is in flight, and removes a key that was left half built.
    pub fn finish(&mut self) -> Result<()> {
        let settled = self.settle(0);
        self.discard_draft();
        settled
    }

    fn put(&mut self, mut record: Record, now: Timestamp) -> Result<()> {
        self.is_decided &= record.part > 0;
        if self.is_decided || matches!(record.content, Content::Withdrawn) {
            self.discard_draft();
            return Ok(());
        }
        record.content.drop_expired_fields(now);
        let is_last_of_nothing = !record.more
            && record.content.is_void()
            && (record.part == 0 || self.draft.is_none() && !self.policy.dry_run);
        if now.has_reached(record.expires_at) || is_last_of_nothing {
            self.tally.expired += 1;
            self.decide();
            return Ok(());
        }
        if let Some(reason) = self.adapt(&mut record)? {
            self.left_out.push(LeftOut { key: record.key, reason });
            self.decide();
            return Ok(());
        }
        match record.content {
            _ if self.policy.dry_run && record.more => Ok(()),
            _ if self.policy.dry_run => self.send(Request::Exists(vec![record.key])),
            Content::String { value, flags } => {
                let mode = if self.policy.replace { StoreMode::Set } else { StoreMode::Add };
                let expiry =
                    record.expires_at.map_or(Expiry::Never, |at| Expiry::After(at.since(now)));
                self.send(Request::Store(Store {
                    flags,
                    ..Store::new(mode, record.key, value, expiry)
                }))
            }
            _ => self.put_collection(record),
        }
    }

    /// Drops what the policy lets go, or says why the destination cannot hold the record.
    fn adapt(&mut self, record: &mut Record) -> Result<Option<String>> {
        let Record { key, content, expires_at, .. } = record;
        Ok(match (self.backend.target().kind, content) {
            (Kind::Memcached, Content::String { value, flags }) => {
                let limits = self.item_limits.as_ref();
                limits.and_then(|limits| {
                    limits.objection(key.len() + value.len(), *flags, *expires_at)
                })
            }
            (Kind::Memcached, other) => {
                other.key_type().map(|found| format!("memcached cannot hold a {}", found.name()))
            }
            (Kind::Redis, Content::String { flags: flags @ 1.., .. }) => {
                let flags = take(flags);
                (!self.policy.drop_flags).then(|| {
                    format!(
                        "Redis cannot hold its flags ({flags}); --drop-flags stores the value alone"
                    )
                })
            }
            (Kind::Redis, Content::Hash(fields))
                if fields.iter().any(|field| field.expires_at.is_some())
                    && !self.features(key)?.field_ttls =>
            {
                fields.iter_mut().for_each(|field| field.expires_at = None);
                (!self.policy.drop_field_ttls).then(|| {
                    "this Redis cannot hold its fields' TTLs; --drop-field-ttls keeps the fields for good".into()
                })
            }
            (Kind::Redis, _) => None,
        })
    }

    fn put_collection(&mut self, record: Record) -> Result<()> {
        let Record { key, expires_at, content, part, more } = record;
        let (features, replace) = (self.features(&key)?, self.policy.replace);
        let steps = Steps::new(content, features);
        if part == 0 && !more && features.scripts && script::fits(&steps) {
            let prefix = &self.backend.target().prefix;
            return self.send(script::store(prefix, key, steps, expires_at, replace));
        }
        if more && steps.now.is_empty() {
            return Ok(());
        }
        self.settle(0)?;
        let is_new = self.draft.is_none();
        let mut draft =
            self.draft.take().unwrap_or_else(|| StagingKey::new(self.backend, key.clone()));
        let backend = &mut *self.backend;
        // `None` while parts are to come.
        let mut build = |steps| {
            let look = Request::Exists(vec![key.clone()]);
            if is_new && !replace && exists(&backend.call(look)?) {
                return Ok(Some(false));
            }
            draft.add(backend, steps)?;
            let commit = || draft.commit(backend, expires_at, replace, features.scripts);
            (!more).then(commit).transpose()
        };
        let outcome = build(steps).transpose();
        self.draft = (!matches!(outcome, Some(Ok(_)))).then_some(draft);
        outcome.map_or(Ok(()), |outcome| {
            self.decide();
            self.count(outcome, || key)
        })
    }

    fn features(&mut self, key: &[u8]) -> Result<Features> {
        if let Some(features) = self.features {
            return Ok(features);
        }
        self.settle(0)?;
        Ok(*self.features.insert(Features::of(self.backend, key)?))
    }

    fn decide(&mut self) {
        self.is_decided = true;
        self.discard_draft();
    }

    /// Nothing is in flight while there is a draft.
    fn discard_draft(&mut self) {
        if let Some(draft) = self.draft.take() {
            draft.discard(self.backend);
        }
    }

    fn send(&mut self, request: Request) -> Result<()> {
        let request = Arc::new(request);
        match self.backend.send(request.clone()) {
            Ok(()) => self.in_flight.push_back(request),
            Err(error) => self.count(Err(error), || key_of(&request))?,
        }
        Ok(())
    }

    /// Counts outcomes until at most `most` are awaited. After an error it counts them all, since
    /// the requests behind the failed one have been sent.
    fn settle(&mut self, most: usize) -> Result<()> {
        let mut settled = Ok(());
        while (self.in_flight.len() > most || settled.is_err())
            && let Some(request) = self.in_flight.pop_front()
        {
            let outcome = self.backend.receive().map(|reply| match *request {
                Request::Exists(_) => self.policy.replace || !exists(&reply),
                _ => !matches!(reply, Reply::Nil),
            });
            settled = settled.and(self.count(outcome, || key_of(&request)));
        }
        settled
    }

    /// `outcome` is whether the key was written, rather than left alone.
    fn count(&mut self, outcome: Result<bool>, key: impl FnOnce() -> Bytes) -> Result<()> {
        match outcome {
            Ok(true) => self.tally.written += 1,
            Ok(false) => self.tally.existing += 1,
            Err(error) => {
                self.left_out.push(LeftOut { reason: reason_for_one_key(error)?, key: key() })
            }
        }
        Ok(())
    }
}

fn exists(answer: &Reply) -> bool {
    answer.as_int() != Some(0)
}

fn key_of(request: &Request) -> Bytes {
    request.keys().into_iter().flatten().next().cloned().unwrap_or_default()
}

/// How many keys the servers have evicted since they started, if they will say.
fn evictions(client: &mut Client) -> Result<Option<u64>> {
    let addresses = client.primaries()?;
    let nodes = addresses.iter().map(|address| client.node(address));
    Ok(on_each(nodes, |mut node| node.health())
        .into_iter()
        .map(|health| Some(health.ok()?.evictions))
        .sum())
}

//! The connection that an import writes to, and the count of what became of each key.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::mem::take;
use std::sync::Arc;

use super::clock::Clock;
use super::eviction::WrittenKeys;
use super::failure::reason_for_one_key;

use super::policy::Policy;
use crate::backend::Driver;
use crate::model::record::{LeftOut, Timestamp};
use crate::model::{Bytes, Reply, Request, Result, ServerError, Store, StoreMode};

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub written: u64,
    pub existing: u64,
    pub expired: u64,
    pub deleted: u64,
}

pub enum Outcome {
    Written,
    /// The key exists, and was not replaced.
    Existing,
    Expired,
    Deleted,
    /// There was no such key to delete.
    Absent,
}

pub struct Destination {
    store: Box<dyn Driver>,
    pub policy: Policy,
    pub clock: Clock,
    /// One request for each key whose reply is awaited.
    in_flight: VecDeque<Arc<Request>>,
    /// Kept only where no statistics show evictions.
    pub(super) written: Option<WrittenKeys>,
    pub(super) tally: Tally,
    pub(super) left_out: Vec<LeftOut>,
}

impl Destination {
    pub(super) fn new(store: Box<dyn Driver>, policy: Policy) -> Self {
        let (in_flight, tally, left_out) = Default::default();
        Self { store, policy, clock: Clock::UNKNOWN, in_flight, written: None, tally, left_out }
    }

    /// The store with nothing in flight, for requests whose replies are needed at once.
    pub fn idle(&mut self) -> Result<&mut dyn Driver> {
        self.receive(0)?;
        Ok(&mut *self.store)
    }

    /// Looks for at most `most` of the keys in `written`.
    pub(super) fn count_missing(&mut self, most: usize) -> Result<u64> {
        self.receive(0)?;
        self.written.as_mut().map_or(Ok(0), |keys| keys.count_missing(&mut *self.store, most))
    }

    pub(super) fn database(&self) -> u32 {
        self.store.target().database
    }

    pub(super) fn select(&mut self, database: u32) -> Result<()> {
        if self.database() != database {
            let store = self.idle()?;
            self.store = store.open(store.target().in_database(database));
        }
        Ok(())
    }

    /// Sends the one request that stores a whole key. If the key exists and is not replaced,
    /// the reply must be `Nil` or `KeyExists`.
    pub fn send(&mut self, request: Request) -> Result<()> {
        let request = Arc::new(request);
        match self.store.send(request.clone()) {
            Ok(()) => self.in_flight.push_back(request),
            Err(error) => self.count(Err(error), || key_of(&request))?,
        }
        Ok(())
    }

    /// Counts the key as a write would, without changing it.
    pub fn send_dry_run(&mut self, key: &mut Bytes) -> Result<()> {
        self.send(Request::Exists(vec![take(key)]))
    }

    pub(super) fn send_deletion(&mut self, key: Bytes) -> Result<()> {
        // In a dry run `Exists` stands for a write, and `Ttl` for a deletion.
        self.send(if self.policy.dry_run { Request::Ttl(key) } else { Request::Unlink(vec![key]) })
    }

    pub fn send_string(
        &mut self,
        key: Bytes,
        value: Bytes,
        flags: u32,
        expires_at: Option<Timestamp>,
    ) -> Result<()> {
        let mode = if self.policy.replace { StoreMode::Set } else { StoreMode::Add };
        let expiry = self.clock.expiry(expires_at);
        self.send(Request::Store(Store { flags, ..Store::new(mode, key, value, expiry) }))
    }

    /// Counts replies until at most `most` are awaited. After an error it counts them all, since
    /// the requests behind the failed one have been sent.
    pub(super) fn receive(&mut self, most: usize) -> Result<()> {
        self.store.flush();
        let mut result = Ok(());
        while (self.in_flight.len() > most || result.is_err())
            && let Some(request) = self.in_flight.pop_front()
        {
            let outcome = self.store.receive().map(|reply| match (&*request, reply) {
                (Request::Unlink(_), Reply::Int(0)) | (Request::Ttl(_), Reply::Int(-2)) => {
                    Outcome::Absent
                }
                (Request::Unlink(_) | Request::Ttl(_), _) => Outcome::Deleted,
                (Request::Exists(_), Reply::Int(1..)) if !self.policy.replace => Outcome::Existing,
                (_, Reply::Nil) => Outcome::Existing,
                _ => Outcome::Written,
            });
            result = result.and(self.count(outcome, || key_of(&request)));
        }
        result
    }

    /// Fails with an error that every later key would meet too.
    pub(super) fn count(
        &mut self,
        outcome: Result<Outcome>,
        key: impl FnOnce() -> Bytes,
    ) -> Result<()> {
        let key = LazyCell::new(key);
        if let Some(written) = &mut self.written
            && !matches!(outcome, Ok(Outcome::Written))
        {
            written.remove(&key);
        }
        match outcome {
            Ok(Outcome::Written) => self.tally.written += 1,
            Ok(Outcome::Existing) => self.tally.existing += 1,
            Err(error) if error.is(ServerError::KeyExists) => self.tally.existing += 1,
            Ok(Outcome::Expired) => self.tally.expired += 1,
            Ok(Outcome::Absent) => {}
            Ok(Outcome::Deleted) => self.tally.deleted += 1,
            Err(error) => {
                self.left_out.push(LeftOut { reason: reason_for_one_key(error)?, key: key.clone() })
            }
        }
        Ok(())
    }
}

fn key_of(request: &Request) -> Bytes {
    request.keys().into_iter().flatten().next().cloned().unwrap_or_default()
}

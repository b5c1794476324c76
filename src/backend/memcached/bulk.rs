//! Changes memcached items only while they pass a filter, by their CAS tokens.

use super::Server;
use super::describe::key_info;

use super::stores::check_meta_store;
use super::wire::{Exptime, Op, Response};
use crate::backend::bulk::ATTEMPTS;
use crate::backend::{Backend, Bulk, Change, Filter, Tally, Verdict};
use crate::model::record::chunks;
use crate::model::{Bytes, Expiry, Item, Reply, Request, Result, StoreMode, Value};
use crate::net::interrupt;

/// The values that are read in one round trip.
const MOST_BYTES: usize = 1 << 20;

pub struct MemcachedBulk {
    pub servers: Vec<Server>,
    pub filter: Filter,
    pub change: Change,
}

/// What became of a key. Of its copies in a pool, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Skipped,
    UnknownIdle,
    Changed,
    Contended,
}

/// A key's index in its batch, and its item.
type Found = (usize, Box<Item>);

impl Bulk for MemcachedBulk {
    fn apply(&mut self, keys: Vec<Bytes>, tally: &mut Tally) -> Result<()> {
        let (filter, change) = (&self.filter, self.change);
        let mut outcomes = vec![Outcome::Skipped; keys.len()];
        let applied = self.servers.iter_mut().try_for_each(|server| {
            let mut batch = Batch { server, filter, change, keys: &keys, outcomes: &mut outcomes };
            interrupt::shielded(|| batch.run())
        });
        let count = |wanted| outcomes.iter().filter(|outcome| **outcome == wanted).count() as u64;
        tally.changed += count(Outcome::Changed);
        tally.unknown_idle += count(Outcome::UnknownIdle);
        let contended =
            keys.iter().zip(outcomes).filter(|(_, outcome)| *outcome == Outcome::Contended);
        contended.for_each(|(key, _)| tally.add_contended(key));
        applied
    }
}

/// Splits items that were read without their values into groups to read with them.
pub fn groups_by_size<T>(items: Vec<(T, Box<Item>)>) -> impl Iterator<Item = Vec<T>> {
    let groups = chunks(items, MOST_BYTES, |(_, item)| item.length as usize);
    groups.map(|group| group.into_iter().map(|(name, _)| name).collect())
}

/// For an item that passed the filter when it was listed.
pub fn judge(filter: &Filter, key: &[u8], item: &Item) -> Result<Verdict> {
    let info = key_info(key, item);
    // Reading the item since then has made its idle time unknown.
    let lacks_idle = filter.min_idle.is_some() && info.idle.is_none();
    if lacks_idle { Ok(Verdict::UnknownIdle) } else { filter.judge(&info) }
}

/// One batch on one server, where each copy is judged by itself.
struct Batch<'a> {
    server: &'a mut Server,
    filter: &'a Filter,
    change: Change,
    keys: &'a [Bytes],
    outcomes: &'a mut [Outcome],
}

impl Batch<'_> {
    fn run(&mut self) -> Result<()> {
        let mut left: Vec<_> = (0..self.keys.len()).collect();
        for _ in 0..ATTEMPTS {
            let passing = self.find_passing(&left, false)?;
            left = match self.change {
                Change::Delete => self.write(&passing, None)?,
                Change::Expire(ttl) => {
                    let exptime = self.server.exptime(Expiry::After(ttl))?;
                    self.store_again(passing, exptime)?
                }
            };
        }
        left.into_iter().for_each(|index| self.note(index, Outcome::Contended));
        Ok(())
    }

    fn find_passing(&mut self, indexes: &[usize], with_value: bool) -> Result<Vec<Found>> {
        let peek = |index: &usize| Request::Peek { key: self.keys[*index].clone(), with_value };
        let replies = (self.server as &mut dyn Backend).call_all(indexes.iter().map(peek));
        let mut passing = Vec::new();
        for (&index, reply) in indexes.iter().zip(replies) {
            let Reply::Item(item) = reply? else { continue };
            match judge(self.filter, &self.keys[index], &item)? {
                Verdict::Passes => passing.push((index, item)),
                Verdict::Fails => {}
                Verdict::UnknownIdle => self.note(index, Outcome::UnknownIdle),
            }
        }
        Ok(passing)
    }

    /// `touch` takes no CAS token, so each value is read and stored with its new TTL.
    fn store_again(&mut self, items: Vec<Found>, exptime: Exptime) -> Result<Vec<usize>> {
        let mut rewritten = Vec::new();
        for group in groups_by_size(items) {
            let passing = self.find_passing(&group, true)?;
            for (index, item) in passing.iter().filter(|(_, item)| item.token != 0) {
                let Value { bytes, flags } = &item.value;
                check_meta_store(self.server, &self.keys[*index], bytes, flags.unwrap_or(0))?;
            }
            rewritten.extend(self.write(&passing, Some(exptime))?);
        }
        Ok(rewritten)
    }

    /// Deletes the items, or gives them an expiry. Returns those that were rewritten meanwhile.
    fn write(&mut self, items: &[Found], exptime: Option<Exptime>) -> Result<Vec<usize>> {
        let keys = self.keys;
        self.server.transmit(items.iter().map(|(index, item)| {
            // A server that runs with -C has no tokens.
            let op = match (exptime, item.token) {
                (None, 0) => Op::Delete,
                (None, token) => Op::DeleteIf(token),
                (Some(exptime), 0) => Op::Touch(exptime),
                (Some(exptime), token) => Op::Store {
                    mode: StoreMode::Swap(token),
                    value: &item.value.bytes,
                    flags: item.value.flags.unwrap_or(0),
                    exptime,
                },
            };
            (&keys[*index][..], op)
        }))?;
        let (mut rewritten, mut outcome) = (Vec::new(), Ok(()));
        for (index, _) in items {
            match self.server.replies().read() {
                Ok(Response::Declined) => rewritten.push(*index),
                Ok(Response::Missing) => {}
                Ok(_) => self.note(*index, Outcome::Changed),
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        outcome.map(|()| rewritten)
    }

    fn note(&mut self, index: usize, outcome: Outcome) {
        self.outcomes[index] = self.outcomes[index].max(outcome);
    }
}

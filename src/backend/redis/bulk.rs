//! Changes Redis keys only while they pass a filter.

use std::time::Duration;

use super::denied::is_denied;
use super::filter_check::FilterCheck;
use super::{Router, multi};
use crate::backend::bulk::ATTEMPTS;
use crate::backend::{Backend, Bulk, Change, Filter, Tally, Verdict};
use crate::model::{Bytes, Effect, Keys, Reply, Request, Result, ServerError};
use crate::net::interrupt;
use crate::words;

/// A script or transaction for this many keys takes the server well under a millisecond.
const KEYS_PER_REQUEST: usize = 100;

pub struct RedisBulk {
    backend: Box<dyn Backend>,
    check: FilterCheck,
    change: Change,
    method: Method,
    /// One where the server refuses keys of several slots in one request.
    keys_per_request: usize,
}

/// Each is used once the one before has been denied.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    Script,
    Transaction,
    /// The filter is checked one round trip before the change.
    Plain,
}

impl RedisBulk {
    pub fn new(store: &mut dyn Backend, filter: Filter, change: Change) -> Result<Self> {
        Ok(Self {
            backend: Box::new(Router::new(store.target().clone())),
            check: FilterCheck::new(store, filter)?,
            change,
            method: Method::Script,
            keys_per_request: KEYS_PER_REQUEST,
        })
    }

    /// Returns the keys that the server would not run the script for.
    fn run_scripts(&mut self, keys: Vec<Bytes>, tally: &mut Tally) -> Result<Vec<Bytes>> {
        let (source, arguments) = script(&self.check, self.change);
        let groups = keys.chunks(self.keys_per_request);
        let requests = groups.clone().map(|group| {
            let words = [&words!["EVAL", source, group.len()], group, &arguments].concat();
            Request::native(Effect::Write, Keys::Counted { count_at: 2, leading: 0 }, words)
        });
        let (mut left, mut outcome) = (Vec::new(), Ok(()));
        for (group, result) in groups.zip(self.backend.call_all(requests)) {
            match result {
                Ok(count) => tally.add_changed(&count),
                Err(error) if error.is(ServerError::CrossSlot) && group.len() > 1 => {
                    self.keys_per_request = 1;
                    left.extend_from_slice(group);
                }
                // A script meets any denial before its first change.
                Err(error) if is_denied(&error) => {
                    self.method = Method::Transaction;
                    left.extend_from_slice(group);
                }
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        outcome.map(|()| left)
    }

    /// A write to one key cancels the transaction for all, so a group is then halved.
    fn run_transactions(&mut self, keys: &[Bytes], tally: &mut Tally) -> Result<()> {
        for _ in 0..ATTEMPTS {
            interrupt::check()?;
            match interrupt::shielded(|| self.try_transaction(keys, tally)) {
                Ok(Some(results)) => return tally.add_results(results),
                Ok(None) if keys.len() > 1 => {
                    let mut halves = keys.chunks(keys.len().div_ceil(2));
                    return halves.try_for_each(|half| self.run_transactions(half, tally));
                }
                Ok(None) => {}
                Err(error) if error.is(ServerError::CrossSlot) && keys.len() > 1 => {
                    self.keys_per_request = 1;
                    return keys.chunks(1).try_for_each(|key| self.run_transactions(key, tally));
                }
                // A full server queues nothing, though it still deletes.
                Err(error)
                    if self.method == Method::Transaction
                        && (is_denied(&error) || error.is(ServerError::OutOfMemory)) =>
                {
                    self.method = Method::Plain;
                    self.backend.disconnect();
                }
                Err(error) => return Err(error),
            }
        }
        keys.iter().for_each(|key| tally.add_contended(key));
        Ok(())
    }

    /// The result of each change. `None` if another client wrote to one of the keys first.
    fn try_transaction(
        &mut self,
        keys: &[Bytes],
        tally: &mut Tally,
    ) -> Result<Option<Vec<Result<Reply>>>> {
        let (backend, is_guarded) = (&mut *self.backend, self.method == Method::Transaction);
        if is_guarded {
            multi::watch(backend, keys)?;
        }
        let (mut changes, mut unknown_idle) = (Vec::new(), 0);
        for info in self.check.look_up(backend, keys)? {
            match self.check.filter.judge(&info)? {
                Verdict::Passes => changes.push(self.change.request(info.key)),
                Verdict::Fails => {}
                Verdict::UnknownIdle => unknown_idle += 1,
            }
        }
        let results = match is_guarded && !changes.is_empty() {
            true => multi::exec(backend, changes)?,
            false => Some(backend.call_all(changes)),
        };
        multi::release(backend);
        Ok(results.inspect(|_| tally.unknown_idle += unknown_idle))
    }
}

impl Bulk for RedisBulk {
    fn apply(&mut self, mut keys: Vec<Bytes>, tally: &mut Tally) -> Result<()> {
        while !keys.is_empty() {
            if self.check.has_recent_save()? {
                tally.unknown_idle += keys.len() as u64;
                break;
            }
            if self.method == Method::Script {
                keys = interrupt::shielded(|| self.run_scripts(keys, tally))?;
            } else {
                let size = match self.method {
                    Method::Plain => keys.len(),
                    _ => self.keys_per_request,
                };
                let group = keys.split_off(keys.len().saturating_sub(size));
                self.run_transactions(&group, tally)?;
            }
        }
        Ok(())
    }
}

/// The filter and the change in Lua, and its arguments.
fn script(check: &FilterCheck, change: Change) -> (String, Vec<Bytes>) {
    let (condition, mut arguments) = check.in_lua();
    let (command, ttl) = match change {
        Change::Delete => ("'UNLINK', key", Duration::ZERO),
        Change::Expire(ttl) => ("'PEXPIRE', key, ARGV[4]", ttl),
    };
    let source = format!(
        "local call, changed = redis.call, 0 for _, key in ipairs(KEYS) do \
         if {condition} then changed = changed + call({command}) end end return changed"
    );
    arguments.extend(words![ttl.as_nanos().div_ceil(1_000_000)]);
    (source, arguments)
}

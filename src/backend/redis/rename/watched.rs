//! Renames one key under `WATCH`: a large key, or any for a user who is denied scripts.

use std::slice;
use std::time::Instant;

use super::command::{Dumped, outcome, request};
use crate::backend::redis::filter_check::FilterCheck;
use crate::backend::rename::{Mover, Outcomes};
use crate::backend::{Backend, Rename, Renamed, TransactionPhase};
use crate::model::{Bytes, Error, Keys, Reply, Request, Result, ServerError};
use crate::words;

/// The default of `proto-max-bulk-len`. The server hangs up on a larger payload.
const LARGEST: usize = 512 << 20;

pub struct Watched<'a> {
    pub source: &'a mut dyn Backend,
    pub destination: &'a mut dyn Backend,
    pub check: &'a FilterCheck,
}

impl Watched<'_> {
    /// Within a slot.
    pub fn rename(&mut self, rename: &Rename) -> Result<Renamed> {
        let renamed = self.watch(&rename.from).transpose().unwrap_or_else(|| {
            match transact(self.source, vec![request(rename)]).transpose() {
                None => Ok(Renamed::Changed),
                Some(reply) => outcome(reply),
            }
        });
        release(self.source);
        renamed
    }

    /// Across slots.
    pub fn move_key<'a>(&mut self, rename: &'a Rename, out: &mut Outcomes<'a>) {
        match self.watch(&rename.from).transpose() {
            Some(outcome) => out.push((rename, outcome)),
            None => match dump(self.source, &rename.from) {
                Ok(Some(dumped)) => self.move_keys(vec![(rename, dumped)], out),
                absent => out.push((rename, absent.map(|_| Renamed::Skipped))),
            },
        }
        release(self.source);
        release(self.destination);
    }

    /// Starts to watch the key. Returns its outcome if it does not pass the filter.
    fn watch(&mut self, key: &Bytes) -> Result<Option<Renamed>> {
        self.source.call(Request::transaction(Keys::FIRST, words!["WATCH", key]))?;
        match self.check.look_up(self.source, slice::from_ref(key))?.first() {
            Some(info) => self.check.filter.judge(info).map(Renamed::unless_passes),
            None => Ok(Some(Renamed::Skipped)),
        }
    }
}

impl Mover for Watched<'_> {
    type Original = Dumped;
    /// Its own payload, which is not always that of the original, and whether it expires.
    type Copy = (Reply, bool);

    fn copy(&mut self, keys: &[(&Rename, Dumped)]) -> Vec<Result<Option<Self::Copy>>> {
        let copy = |(Rename { to, replace, .. }, dumped): &(&Rename, Dumped)| {
            let mut restore = words!["RESTORE", to];
            restore.extend(dumped.restore_arguments(*replace));
            let requests = vec![Request::write(restore), Request::read(words!["DUMP", to])];
            match transact(self.destination, requests) {
                Err(error) if error.is(ServerError::KeyExists) => Ok(None),
                payload => Ok(Some((payload?.unwrap_or_default(), dumped.ttl >= 0))),
            }
        };
        keys.iter().map(copy).collect()
    }

    fn delete_originals(&mut self, keys: &[(&Rename, Dumped)]) -> Vec<Result<bool>> {
        keys.iter().map(|(rename, _)| unlink_watched(self.source, &rename.from)).collect()
    }

    fn delete_copy(&mut self, rename: &Rename, (payload, expires): Self::Copy) -> Result<bool> {
        self.destination.call(Request::transaction(Keys::FIRST, words!["WATCH", rename.to]))?;
        let Some(now) = dump(self.destination, &rename.to)? else { return Ok(true) };
        let is_same = payload.as_bytes() == Some(&now.payload) && expires == (now.ttl >= 0);
        Ok(is_same && unlink_watched(self.destination, &rename.to)?)
    }
}

fn dump(backend: &mut dyn Backend, key: &Bytes) -> Result<Option<Dumped>> {
    let payload = backend.call(Request::read(words!["DUMP", key]))?.into_bytes();
    let read_at = Instant::now();
    let ttl = backend.call(Request::TtlMillis(key.clone()))?.as_int().filter(|ttl| *ttl != -2);
    if payload.as_ref().is_some_and(|payload| payload.len() > LARGEST) {
        return Err(Error::usage("it is larger than 512 MiB, the limit for a move across slots"));
    }
    Ok(payload.zip(ttl).map(|(payload, ttl)| Dumped { payload, ttl, read_at }))
}

fn unlink_watched(backend: &mut dyn Backend, key: &Bytes) -> Result<bool> {
    Ok(transact(backend, vec![Request::Unlink(vec![key.clone()])])? == Some(Reply::Int(1)))
}

/// The last request's reply. `None` if a watched key has changed, so that none ran.
fn transact(backend: &mut dyn Backend, requests: Vec<Request>) -> Result<Option<Reply>> {
    // By itself, since after a denied MULTI the requests would run unguarded.
    backend.call(Request::transaction(Keys::None, words!["MULTI"]))?;
    backend.call_all(requests).into_iter().try_for_each(|queued| queued.map(drop))?;
    let replies = backend.call(Request::transaction(Keys::None, words!["EXEC"]))?.into_items();
    replies.into_iter().try_fold(None, |_, reply| reply.into_result().map(Some))
}

/// Ends a watch or a transaction that was not run. A connection that has failed stays failed.
fn release(backend: &mut dyn Backend) {
    let command = match backend.transaction_phase() {
        TransactionPhase::None => return,
        TransactionPhase::Watching => "UNWATCH",
        TransactionPhase::Queueing => "DISCARD",
    };
    if backend
        .call(Request::transaction(Keys::None, words![command]))
        .is_err_and(|error| !error.is_connection())
    {
        backend.disconnect();
    }
}

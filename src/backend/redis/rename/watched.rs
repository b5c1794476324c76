//! Renames one key under `WATCH`: a large key, or any for a user who is denied scripts.

use std::slice;
use std::time::Instant;

use super::command::{Dumped, outcome, request};
use crate::backend::redis::filter_check::FilterCheck;
use crate::backend::redis::multi;
use crate::backend::rename::{Mover, Outcomes};
use crate::backend::{Backend, Rename, Renamed};
use crate::model::{Bytes, Error, Reply, Request, Result, ServerError};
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
            match multi::run(self.source, vec![request(rename)]).transpose() {
                None => Ok(Renamed::Changed),
                Some(reply) => outcome(reply),
            }
        });
        multi::release(self.source);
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
        multi::release(self.source);
        multi::release(self.destination);
    }

    /// Starts to watch the key. Returns its outcome if it does not pass the filter.
    fn watch(&mut self, key: &Bytes) -> Result<Option<Renamed>> {
        multi::watch(self.source, slice::from_ref(key))?;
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

    fn copy(
        &mut self,
        keys: &[(&Rename, Dumped)],
        replace: bool,
    ) -> Vec<Result<Option<Self::Copy>>> {
        let copy = |(Rename { to, .. }, dumped): &(&Rename, Dumped)| {
            let mut restore = words!["RESTORE", to];
            restore.extend(dumped.restore_arguments(replace));
            let requests = vec![Request::write(restore), Request::read(words!["DUMP", to])];
            match multi::run(self.destination, requests) {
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
        multi::watch(self.destination, slice::from_ref(&rename.to))?;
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
    Ok(multi::run(backend, vec![Request::Unlink(vec![key.clone()])])? == Some(Reply::Int(1)))
}

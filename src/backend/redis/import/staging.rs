//! Builds a big Redis collection in a key that expires if it is abandoned, and then renames it.

use std::time::Duration;

use super::features::Features;
use super::script;
use super::steps::{WriteStep, WriteSteps};
use crate::backend::records::Outcome;
use crate::backend::redis::staging_key;
use crate::backend::{Backend, Driver};

use crate::model::{Bytes, Effect, Error, Expiry, Keys, Reply, Request, Result, ServerError};
use crate::words;

/// Renewed with every part, so it only runs out if the program is killed.
const STAGING_TTL: Duration = Duration::from_secs(600);

pub struct StagingKey {
    /// The key that it will be renamed to.
    key: Bytes,
    name: Bytes,
    closing: Vec<WriteStep>,
    is_created: bool,
}

impl StagingKey {
    pub fn new(key: Bytes) -> Self {
        Self { name: staging_key::for_key(&key), key, closing: Vec::new(), is_created: false }
    }

    /// Adds one part. The first must not be empty.
    pub fn add(&mut self, store: &mut dyn Backend, steps: WriteSteps) -> Result<()> {
        self.closing.extend(steps.closing);
        let renew = || WriteStep::new("PEXPIRE", words![STAGING_TTL.as_millis()]);
        let mut steps = steps.now;
        if !std::mem::replace(&mut self.is_created, true) {
            steps.insert(1, renew());
        }
        let ttl_at = steps.len();
        steps.extend([WriteStep::new("PTTL", []), renew()]);
        let requests = steps.into_iter().map(|step| step.aimed_at(&self.name));
        let replies = store.call_all(requests).into_iter().collect::<Result<Vec<_>>>()?;
        // If it was evicted, these steps have created it again, without a TTL.
        if replies[ttl_at].as_int() >= Some(0) { Ok(()) } else { Err(evicted()) }
    }

    /// Renames it to the key, or deletes it if the key exists and is not to be replaced.
    /// `None` if it is gone.
    pub fn commit(
        &mut self,
        store: &mut dyn Backend,
        expiry: Expiry,
        replace: bool,
        features: Features,
    ) -> Result<Option<Outcome>> {
        let closing = std::mem::take(&mut self.closing);
        if !closing.is_empty() {
            self.add(store, WriteSteps { now: closing, ..WriteSteps::default() })?;
        }
        let reply = if features.scripts {
            store.call(script::commit(&self.key, &self.name, expiry, replace))
        } else {
            let rename = words![if replace { "RENAME" } else { "RENAMENX" }, self.name, self.key];
            let requests = [
                WriteStep::expire(expiry).aimed_at(&self.name),
                Request::native(Effect::Write, Keys::ALL, rename),
                Request::Unlink(vec![self.name.clone()]),
            ];
            let replies: Result<Vec<_>> = store.call_all(requests).into_iter().collect();
            replies.map(|mut replies| replies.swap_remove(1))
        };
        match reply {
            Err(error) if error.is(ServerError::NoSuchKey) => Ok(None),
            Ok(Reply::Nil | Reply::Int(0)) => Ok(Some(Outcome::Existing)),
            reply => reply.map(|_| Some(Outcome::Written)),
        }
    }

    /// Uses a new connection if the old one has failed. If that fails too, the key expires.
    pub fn discard(self, store: &mut dyn Driver) {
        let unlink = || Request::Unlink(vec![self.name.clone()]);
        if store.call(unlink()).is_err() {
            let _ = store.open(store.target().clone()).call(unlink());
        }
    }
}

pub fn evicted() -> Error {
    Error::server("the destination evicted it before it was complete")
}

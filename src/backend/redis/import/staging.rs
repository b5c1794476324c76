//! Builds a big Redis collection in a key that expires if it is abandoned, and then renames it.

use std::time::Duration;

use super::script;
use super::steps::{Step, Steps};
use crate::backend::Client;
use crate::backend::redis::staging_key;
use crate::model::record::Timestamp;
use crate::model::{Bytes, Effect, Error, Keys, Reply, Request, Result, ServerError};
use crate::words;

/// How long a draft outlives its latest part.
const SAFETY_TTL: Duration = Duration::from_secs(600);

pub struct StagingKey {
    key: Bytes,
    name: Bytes,
    closing: Vec<Step>,
    is_begun: bool,
}

impl StagingKey {
    pub fn new(backend: &Client, key: Bytes) -> Self {
        let name = staging_key::for_key(&backend.target().prefix, &key);
        Self { key, name, closing: Vec::new(), is_begun: false }
    }

    /// Adds one part. Nothing may be in flight.
    pub fn add(&mut self, backend: &mut Client, steps: Steps) -> Result<()> {
        self.closing.extend(steps.closing);
        let protect = || Step::new("PEXPIRE", words![SAFETY_TTL.as_millis()]);
        let mut steps = steps.now;
        if !self.is_begun {
            if steps.is_empty() {
                return Ok(());
            }
            steps.insert(1, protect());
            self.is_begun = true;
        }
        let check = steps.len();
        steps.extend([Step::new("PTTL", []), protect()]);
        // A draft that was evicted and then made anew by these steps has no TTL.
        let is_intact = self.run(backend, steps)?[check].as_int() >= Some(0);
        if is_intact { Ok(()) } else { Err(evicted()) }
    }

    /// Whether the key was put in place, rather than left alone. Nothing may be in flight.
    pub fn commit(
        &mut self,
        backend: &mut Client,
        expires_at: Option<Timestamp>,
        replace: bool,
        by_script: bool,
    ) -> Result<bool> {
        let closing = std::mem::take(&mut self.closing);
        if !closing.is_empty() {
            self.add(backend, Steps { now: closing, closing: Vec::new() })?;
        }
        let answer = if by_script {
            backend.call(script::commit(&self.key, &self.name, expires_at, replace))
        } else {
            let rename = words![if replace { "RENAME" } else { "RENAMENX" }, self.name, self.key];
            let requests = [
                Step::expire(expires_at).aimed_at(&self.name),
                Request::native(Effect::Write, Keys::ALL, rename),
                Request::Unlink(vec![self.name.clone()]),
            ];
            let answers: Result<Vec<_>> = backend.call_all(requests).into_iter().collect();
            answers.map(|mut answers| answers.swap_remove(1))
        };
        match answer {
            Err(error) if error.is(ServerError::NoSuchKey) => Err(evicted()),
            answer => Ok(!matches!(answer?, Reply::Nil | Reply::Int(0))),
        }
    }

    /// Uses a new connection if the old one has failed. Failing that, the safety TTL does it.
    pub fn discard(self, backend: &mut Client) {
        let unlink = || Request::Unlink(vec![self.name.clone()]);
        if self.is_begun && backend.call(unlink()).is_err() {
            let _ = backend.reopen().call(unlink());
        }
    }

    fn run(&self, backend: &mut Client, steps: Vec<Step>) -> Result<Vec<Reply>> {
        let requests = steps.into_iter().map(|step| step.aimed_at(&self.name));
        backend.call_all(requests).into_iter().collect()
    }
}

fn evicted() -> Error {
    Error::server("the destination evicted it before it was complete")
}

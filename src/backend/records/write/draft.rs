//! Makes a Redis collection arrive whole or not at all.
//!
//! A small one is a single script. A big one is built in a draft key that expires if it is
//! abandoned, and then renamed.

use std::time::Duration;

use super::steps::{Step, Steps};
use crate::backend::Backend;
use crate::backend::records::draft_name;
use crate::model::record::Timestamp;
use crate::model::{Bytes, Effect, Error, Keys, Reply, Request, Result};
use crate::words;

/// How long a draft outlives its latest part.
const SAFETY_TTL: Duration = Duration::from_secs(600);
/// A script of more words would hold the server too long.
const LONGEST_SCRIPT: usize = 4000;

/// ARGV: whether to replace, whether the draft is begun, then for each step its key's position,
/// its length and its words. The old value goes only once the new one is complete.
const INSTALL: &str = "local key, draft = KEYS[1], KEYS[2]
local taken, begun = redis.call('EXISTS', key) == 1, ARGV[2] == '1'
if taken and ARGV[1] == '0' then
  if begun then redis.call('UNLINK', draft) end
  return false
end
local into, at = (taken or begun) and draft or key, 3
while ARGV[at] do
  local last = at + 1 + ARGV[at + 1]
  local step = {unpack(ARGV, at + 2, last)}
  step[ARGV[at] + 1] = into
  local done = redis.pcall(unpack(step))
  if type(done) == 'table' and done.err then
    redis.call('UNLINK', into)
    return done
  end
  at = last + 1
end
if into == draft then
  if taken and redis.call('EXISTS', draft) == 1 then redis.call('UNLINK', key) end
  return redis.pcall('RENAME', draft, key)
end
return 1";

pub struct Draft {
    key: Bytes,
    name: Bytes,
    closing: Vec<Step>,
    is_begun: bool,
}

pub fn fits_one_script(steps: &Steps) -> bool {
    let all = steps.now.iter().chain(&steps.closing);
    all.map(|step| step.words.len()).sum::<usize>() <= LONGEST_SCRIPT
}

impl Draft {
    pub fn new(backend: &dyn Backend, key: Bytes) -> Self {
        let name = draft_name::for_key(&backend.target().prefix, &key);
        Self { key, name, closing: Vec::new(), is_begun: false }
    }

    /// One command that runs the steps and puts the key in place. It answers `Nil` where a key
    /// that exists is left alone.
    pub fn script(&self, steps: Steps, expires_at: Option<Timestamp>, replace: bool) -> Request {
        let switches = [replace, self.is_begun].map(u32::from);
        let mut words = words!["EVAL", INSTALL, 2, self.key, self.name, switches[0], switches[1]];
        let expire = (self.is_begun || expires_at.is_some()).then(|| Step::expire(expires_at));
        for step in steps.now.into_iter().chain(steps.closing).chain(expire) {
            words.extend(words![u32::from(step.key_at), step.words.len()]);
            words.extend(step.words);
        }
        Request::native(Effect::Write, Keys::range(3, 4), words)
    }

    /// Adds one part. Nothing may be in flight.
    pub fn add(&mut self, backend: &mut dyn Backend, steps: Steps) -> Result<()> {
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
        backend: &mut dyn Backend,
        expires_at: Option<Timestamp>,
        replace: bool,
        by_script: bool,
    ) -> Result<bool> {
        let closing = std::mem::take(&mut self.closing);
        if !closing.is_empty() {
            self.add(backend, Steps { now: closing, closing: Vec::new() })?;
        }
        let answer = if by_script {
            backend.call(self.script(Steps::default(), expires_at, replace))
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
            Err(error) if error.message().contains("no such key") => Err(evicted()),
            answer => Ok(!matches!(answer?, Reply::Nil | Reply::Int(0))),
        }
    }

    /// Uses a new connection if the old one has failed. Failing that, the safety TTL does it.
    pub fn discard(self, backend: &mut dyn Backend) {
        let unlink = || Request::Unlink(vec![self.name.clone()]);
        if self.is_begun && backend.call(unlink()).is_err() {
            let _ = backend.reopen().call(unlink());
        }
    }

    fn run(&self, backend: &mut dyn Backend, steps: Vec<Step>) -> Result<Vec<Reply>> {
        let requests = steps.into_iter().map(|step| step.aimed_at(&self.name));
        backend.call_all(requests).into_iter().collect()
    }
}

fn evicted() -> Error {
    Error::server("the destination evicted it before it was complete")
}

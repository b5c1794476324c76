//! The cache as `fetch` sees it: one key, and failures that are only warnings.

use std::time::{Duration, Instant};

use super::lock::{self, Claim, LEASE, Lock};
use crate::model::{Bytes, Error, ErrorKind, Expiry, Request, Result, Store, StoreMode, Value};
use crate::net::interrupt;
use crate::render::message;
use crate::syntax::quote_if_needed;
use crate::tools::near_cache::levels::{Level, Levels};
use crate::tools::near_cache::lookup::{self, Found, Hit};

pub struct Cache {
    levels: Levels,
    key: Bytes,
    /// Zero is no expiry.
    ttl: Duration,
    /// A key that could not be read may hold something else, such as a hash, and is left alone.
    is_unreadable: bool,
    /// The levels that have had their one warning.
    warned: Vec<Level>,
    /// When a lock that another caller holds was last seen to be live.
    lock_checked: Option<Instant>,
}

impl Cache {
    pub fn new(levels: Levels, key: Bytes, ttl: Duration) -> Self {
        Self { levels, key, ttl, is_unreadable: false, warned: Vec::new(), lock_checked: None }
    }

    pub fn read(&mut self) -> Result<Option<Hit>> {
        let Found { hit, warning } = lookup::read(&mut self.levels, &self.key);
        self.is_unreadable = hit.is_err();
        let hit = hit.or_else(|error| match error.kind() {
            ErrorKind::Usage => Err(error),
            _ => self.warn(Level::Far, "the command runs uncached", error).map(|()| None),
        })?;
        match warning {
            Some((Level::Near, error)) => {
                self.warn(Level::Near, "the near cache is left out", error)?;
                self.levels.near = None;
            }
            Some((Level::Far, error)) => self.warn(Level::Far, "its TTL is not known", error)?,
            None => {}
        }
        Ok(hit)
    }

    pub fn claim(&mut self) -> Result<Claim> {
        if !self.is_writable() {
            return Ok(Claim::Impossible);
        }
        let claim = Lock::claim(&mut self.levels.far, &self.key);
        let claim =
            self.tolerate(Level::Far, "cannot be locked", claim)?.unwrap_or(Claim::Impossible);
        let is_due = self.lock_checked.is_none_or(|checked| checked.elapsed() > LEASE);
        if !matches!(claim, Claim::Taken) || !is_due {
            return Ok(claim);
        }
        self.lock_checked = Some(Instant::now());
        let Some(error) = lock::find_stale(&mut self.levels.far, &self.key) else {
            return Ok(claim);
        };
        self.warn(Level::Far, "the command runs without the lock", error).map(|()| Claim::Stale)
    }

    pub fn release(&mut self, lock: Lock) {
        interrupt::shielded(|| {
            let released = lock.release(&mut self.levels.far);
            // Shielded, so this is never an interruption.
            let _ = self.tolerate(Level::Far, "its lock is left to expire", released);
        });
    }

    pub fn extend(&mut self) -> Result<()> {
        if self.is_writable() {
            let renewal =
                Request::Expire { key: self.key.clone(), ttl: self.ttl, conditions: Vec::new() };
            let renewed = self.levels.far.call(renewal);
            self.tolerate(Level::Far, "its TTL was not renewed", renewed)?;
        }
        Ok(())
    }

    pub fn store(&mut self, value: &Value) -> Result<()> {
        let step = self.levels.far.capabilities().ttl_resolution;
        let (expiry, left) = match self.ttl {
            Duration::ZERO => (Expiry::Never, Duration::MAX),
            ttl => (Expiry::After(ttl), ttl.saturating_sub(step)),
        };
        let start = Instant::now();
        if self.is_writable() {
            let store = Store::new(StoreMode::Set, self.key.clone(), value.bytes.clone(), expiry);
            let stored = self.levels.far.call(Request::Store(store));
            self.tolerate(Level::Far, "the output was not cached", stored)?;
        } else if self.levels.far.target().read_only {
            let refusal = Error::refused(format!("{} is read-only here", self.levels.far.target()));
            self.warn(Level::Far, "the output was not cached", refusal)?;
        }
        let left = left.saturating_sub(start.elapsed());
        if let Some(copy) = self.levels.near_copy(&self.key, value, left) {
            let stored = self.levels.at(Level::Near).call(copy);
            self.tolerate(Level::Near, "the near cache has no copy", stored)?;
        }
        Ok(())
    }

    fn is_writable(&self) -> bool {
        !self.is_unreadable && !self.levels.far.target().read_only
    }

    fn tolerate<T>(&mut self, level: Level, effect: &str, result: Result<T>) -> Result<Option<T>> {
        result.map(Some).or_else(|error| self.warn(level, effect, error).map(|()| None))
    }

    /// Only Ctrl-C comes back as an error.
    fn warn(&mut self, level: Level, effect: &str, error: Error) -> Result<()> {
        if error.kind() == ErrorKind::Interrupted {
            return Err(error);
        }
        if !self.warned.contains(&level) {
            self.warned.push(level);
            let hint = error.hint().map(|hint| format!(" ({hint})")).unwrap_or_default();
            message::warning(&format!("`{}`: {effect}: {error}{hint}", quote_if_needed(&self.key)));
        }
        Ok(())
    }
}

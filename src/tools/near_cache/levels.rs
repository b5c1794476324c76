//! One or two levels of cache.

use std::time::Duration;

use crate::backend::{Client, ttl};
use crate::model::{Bytes, Error, Request, Result, Value};
use crate::tools::Context;

/// A near cache hears nothing of changes made from other hosts, so its copies are short-lived.
const USUAL_NEAR_TTL: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Near,
    Far,
}

pub struct Levels {
    pub far: Client,
    pub near: Option<Near>,
    /// How long before the far copy a near one must expire. With this, a far hit always learns
    /// how long it has left.
    pub margin: Option<Duration>,
}

pub struct Near {
    pub backend: Client,
    ttl: Duration,
}

impl Near {
    pub fn open(context: &Context, name: &str, ttl: Option<Duration>) -> Result<Self> {
        let backend = (context.open)(name)?;
        let (near, far) = (backend.target(), context.backend.target());
        if (&near.servers, near.database, &near.prefix) == (&far.servers, far.database, &far.prefix)
        {
            return Err(Error::usage(format!("--near names {far}, which is the far cache"))
                .try_this("give the shared cache as the target, and the local one to --near"));
        }
        Ok(Self { backend, ttl: ttl.unwrap_or(USUAL_NEAR_TTL) })
    }

    pub fn reopen(&self) -> Self {
        Self { backend: self.backend.reopen(), ttl: self.ttl }
    }
}

impl Levels {
    pub fn reopen(&self) -> Self {
        let near = self.near.as_ref().map(Near::reopen);
        Self { far: self.far.reopen(), near, margin: self.margin }
    }

    /// With one level, that one is both.
    pub fn at(&mut self, level: Level) -> &mut Client {
        match (level, &mut self.near) {
            (Level::Near, Some(near)) => &mut near.backend,
            _ => &mut self.far,
        }
    }

    pub fn each(&mut self) -> impl Iterator<Item = &mut Client> {
        [&mut self.far].into_iter().chain(self.near.as_mut().map(|near| &mut near.backend))
    }

    /// The request that copies a value to the near cache, given how long the far copy has `left`;
    /// `None` where no copy is to be made.
    pub fn near_copy(&self, key: Bytes, value: &Value, left: Duration) -> Option<Request> {
        let near = self.near.as_ref().filter(|near| !near.backend.target().read_only)?;
        let limit = left.saturating_sub(self.margin.unwrap_or_default());
        ttl::copy(near.backend.capabilities(), key, value, near.ttl, limit)
    }
}

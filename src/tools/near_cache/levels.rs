//! One or two levels of cache.

use std::borrow::Borrow;
use std::time::Duration;

use super::key::NearKeys;
use crate::backend::{Client, Pipeline, ttl};
use crate::model::{Error, Request, Result, Value};
use crate::tools::Context;

/// A near cache is not told of changes made from other hosts, so its copies are short-lived.
const DEFAULT_NEAR_TTL: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Near,
    Far,
}

/// `C` is a `Client`, or a `Pipeline` on one.
pub struct Levels<C = Client> {
    pub far: C,
    pub near: Option<Near<C>>,
    /// How long before the far copy a near one must expire. With this, every read of the far
    /// cache also asks for the TTL.
    pub margin: Option<Duration>,
}

pub struct Near<C = Client> {
    pub backend: C,
    pub keys: NearKeys,
    ttl: Duration,
}

impl Near {
    pub fn open(context: &Context, name: &str, ttl: Option<Duration>) -> Result<Self> {
        let backend = (context.open)(name)?;
        let (near, far) = (backend.target(), context.backend.target());
        if near.has_servers_of(far) && (near.database, &near.prefix) == (far.database, &far.prefix)
        {
            return Err(Error::usage(format!("--near names {far}, which is the far cache"))
                .try_this("give the shared cache as the target, and the local one to --near"));
        }
        Ok(Self { keys: NearKeys::new(far, near), backend, ttl: ttl.unwrap_or(DEFAULT_NEAR_TTL) })
    }
}

impl Levels {
    pub fn reopen(&self) -> Self {
        let near = self.near.as_ref();
        let near = near.map(|near| Near {
            backend: near.backend.reopen(),
            keys: near.keys.clone(),
            ..*near
        });
        Self { far: self.far.reopen(), near, margin: self.margin }
    }

    pub fn pipelined(&mut self) -> Levels<Pipeline<'_>> {
        let near = self.near.as_mut().map(|Near { backend, keys, ttl }| Near {
            backend: Pipeline::new(backend),
            keys: keys.clone(),
            ttl: *ttl,
        });
        Levels { far: Pipeline::new(&mut self.far), near, margin: self.margin }
    }

    pub fn into_pipelined(self) -> Levels<Pipeline<'static>> {
        let near = self.near.map(|near| Near {
            backend: Pipeline::new(near.backend),
            keys: near.keys,
            ttl: near.ttl,
        });
        Levels { far: Pipeline::new(self.far), near, margin: self.margin }
    }
}

impl<C: Borrow<Client>> Levels<C> {
    /// With one level, that one is both.
    pub fn at(&mut self, level: Level) -> &mut C {
        match (level, &mut self.near) {
            (Level::Near, Some(near)) => &mut near.backend,
            _ => &mut self.far,
        }
    }

    pub fn each(&mut self) -> impl Iterator<Item = &mut C> {
        [&mut self.far].into_iter().chain(self.near.as_mut().map(|near| &mut near.backend))
    }

    /// The request that copies a value to the near cache, given how long the far copy has `left`;
    /// `None` where no copy is to be made.
    pub fn near_copy(&self, key: &[u8], value: &Value, left: Duration) -> Option<Request> {
        let near = self.near.as_ref().filter(|near| !near.backend.borrow().target().read_only)?;
        let limit = left.saturating_sub(self.margin.unwrap_or_default());
        ttl::copy(near.backend.borrow().capabilities(), near.keys.of(key), value, near.ttl, limit)
    }
}

//! The read path through the levels of a cache.
//!
//! A `Lookup` goes one reply at a time, so `fetch` can run one to its end while `bench` keeps
//! thousands under way.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::levels::{Level, Levels};
use crate::backend::{Pipeline, ttl};
use crate::model::{Bytes, Error, Reply, Request, Result, Value};

pub struct Hit {
    pub value: Value,
    pub level: Level,
    /// The least TTL that the far key has left, where that was asked.
    pub left: Option<Duration>,
}

/// A read with a request in flight.
pub struct Lookup {
    stage: Stage,
    sent: Result<()>,
    warning: Option<(Level, Error)>,
}

enum Stage {
    Near(Arc<Request>),
    Far,
    /// The far cache was asked for the time left, and then for the value.
    FarWithTime {
        key: Bytes,
        asked: Instant,
        sent_value: Result<()>,
    },
    Fill(Hit),
}

pub enum LookupStep {
    Waiting(Lookup),
    Done(Found),
}

pub struct Found {
    /// An error is the far cache's.
    pub hit: Result<Option<Hit>>,
    /// A failure that the lookup worked around.
    pub warning: Option<(Level, Error)>,
}

/// One whole read.
pub fn read(levels: &mut Levels, key: &[u8]) -> Found {
    let levels = &mut levels.pipelined();
    let mut lookup = Lookup::start(levels, Request::Get(key.to_vec()).into());
    loop {
        match lookup.advance(levels) {
            LookupStep::Waiting(next) => lookup = next,
            LookupStep::Done(found) => return found,
        }
    }
}

impl Lookup {
    /// `get` is a `Request::Get`, which the caller may reuse afterwards.
    pub fn start(levels: &mut Levels<Pipeline>, get: Arc<Request>) -> Self {
        match &mut levels.near {
            Some(near) => {
                let sent = near.backend.send(Request::Get(near.keys.of(&key_of(&get))).into());
                Self { stage: Stage::Near(get), sent, warning: None }
            }
            None => Self::ask_far(levels, get, None),
        }
    }

    fn ask_far(
        levels: &mut Levels<Pipeline>,
        get: Arc<Request>,
        warning: Option<(Level, Error)>,
    ) -> Self {
        let far = &mut levels.far;
        if levels.near.is_none() && levels.margin.is_none() {
            return Self { stage: Stage::Far, sent: far.send(get), warning };
        }
        // In this order, a write in between cannot pair its new TTL with the old value.
        let (key, asked) = (key_of(&get), Instant::now());
        let sent = far.send(Request::TtlMillis(key.clone()).into());
        let sent_value = far.send(get);
        Self { stage: Stage::FarWithTime { key, asked, sent_value }, sent, warning }
    }

    /// The level whose reply `advance` will wait for, if any.
    pub fn awaits(&self) -> Option<Level> {
        self.sent.is_ok().then_some(match self.stage {
            Stage::Near(_) | Stage::Fill(_) => Level::Near,
            Stage::Far | Stage::FarWithTime { .. } => Level::Far,
        })
    }

    /// Takes the reply. Lookups that share `levels` must advance in the order of their last step.
    pub fn advance(self, levels: &mut Levels<Pipeline>) -> LookupStep {
        let level = self.awaits().unwrap_or(Level::Far);
        let Self { stage, sent, warning } = self;
        let reply = sent.and_then(|()| levels.at(level).receive());
        let done = |hit, warning| LookupStep::Done(Found { hit, warning });
        match stage {
            Stage::Near(get) => match reply.map(|reply| Hit::of(reply, Level::Near, None)) {
                Ok(Some(hit)) => done(Ok(Some(hit)), None),
                missed => {
                    let warning = missed.err().map(|error| (Level::Near, error));
                    LookupStep::Waiting(Self::ask_far(levels, get, warning))
                }
            },
            Stage::Far => done(reply.map(|reply| Hit::of(reply, Level::Far, None)), warning),
            Stage::FarWithTime { key, asked, sent_value } => {
                let value = sent_value.and_then(|()| levels.far.receive());
                let store = levels.far.capabilities();
                let left = reply.as_ref().ok().map(|reply| ttl::at_least(store, reply));
                let warning = warning.or(reply.err().map(|error| (Level::Far, error)));
                match value.map(|value| Hit::of(value, Level::Far, left)) {
                    Ok(Some(hit)) if warning.is_none() => Self::fill(levels, key, hit, asked),
                    hit => done(hit, warning),
                }
            }
            Stage::Fill(hit) => done(Ok(Some(hit)), reply.err().map(|error| (Level::Near, error))),
        }
    }

    fn fill(levels: &mut Levels<Pipeline>, key: Bytes, hit: Hit, asked: Instant) -> LookupStep {
        let left = hit.left.map(|left| left.saturating_sub(asked.elapsed()));
        match left.and_then(|left| levels.near_copy(&key, &hit.value, left)) {
            Some(copy) => {
                let sent = levels.at(Level::Near).send(copy.into());
                LookupStep::Waiting(Self { stage: Stage::Fill(hit), sent, warning: None })
            }
            None => LookupStep::Done(Found { hit: Ok(Some(hit)), warning: None }),
        }
    }
}

impl Hit {
    fn of(reply: Reply, level: Level, left: Option<Duration>) -> Option<Self> {
        if let Reply::Value(value) = reply { Some(Self { value, level, left }) } else { None }
    }
}

/// The key of a request that has one.
pub fn key_of(request: &Request) -> Bytes {
    request.keys().into_iter().flatten().next().cloned().unwrap_or_default()
}

//! One simulated client: its connections, and the requests that it has in flight.

use std::collections::VecDeque;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::load::Load;
use super::results::Outcome;
use crate::backend::Pipeline;
use crate::model::{Bytes, Error, ErrorKind, Request, Result, StoreMode};
use crate::syntax::format_duration;
use crate::tools::near_cache::levels::{Level, Levels};
use crate::tools::near_cache::lookup::{Found, Lookup, LookupStep, key_of};

/// Enough that every node almost certainly gets one, and so is connected to.
const WARM_UP_KEYS_PER_NODE: usize = 10;

pub struct SimulatedClient {
    levels: Levels<Pipeline<'static>>,
    /// One reusable request for each position in the pipeline.
    batch: Vec<Arc<Request>>,
    /// In the order of their last step, which is the order of each level's replies.
    pending: VecDeque<Pending>,
    /// When it last sent a batch or got a reply.
    pub active_at: Instant,
    /// When it may send its next batch.
    pub free_at: Instant,
    /// A connection has failed, and is to be replaced once no request is in flight.
    pub needs_reconnect: bool,
}

struct Pending {
    start: Instant,
    operation: Operation,
}

enum Operation {
    Read(Lookup),
    /// With two levels, a write to the far one is followed by deleting the `stale` near copy.
    Write {
        level: Level,
        sent: Result<()>,
        stale: Option<Bytes>,
    },
}

/// A request that has succeeded or failed.
pub struct Completion {
    pub start: Instant,
    pub is_write: bool,
    pub result: Result<Outcome>,
}

impl SimulatedClient {
    /// Makes every connection now, so that none of that is timed.
    pub fn connect(mut levels: Levels, load: &Load) -> Result<Self> {
        for backend in levels.each() {
            let count = match backend.primaries()?.len() {
                1 => 1,
                nodes => nodes * WARM_UP_KEYS_PER_NODE,
            };
            let absent =
                (0..count).map(|index| [load.prefix(), format!("-{index}").as_bytes()].concat());
            let mut warm_up = vec![Request::Delete(absent.collect())];
            let largest = *load.value_size.end();
            if load.ratio.writes > 0 && largest > backend.capabilities().largest_plain_store {
                warm_up.push(load.store(StoreMode::Replace, load.key(0), largest));
            }
            let mut errors = backend.call_all(warm_up).into_iter().filter_map(Result::err);
            errors.find(|error| error.kind() != ErrorKind::Server).map_or(Ok(()), Err)?;
        }
        let now = Instant::now();
        let batch = (0..load.pipeline).map(|_| Request::Ping.into()).collect();
        Ok(Self {
            levels: levels.into_pipelined(),
            batch,
            pending: VecDeque::new(),
            active_at: now,
            free_at: now,
            needs_reconnect: false,
        })
    }

    pub fn is_busy(&self) -> bool {
        !self.pending.is_empty()
    }

    /// Queues the next request of a batch, to be timed from `start`.
    pub fn send_request(&mut self, start: Instant, load: &Load, rng: &mut Rng) {
        let request = &mut self.batch[self.pending.len()];
        load.pick_request(Arc::make_mut(request), rng);
        let operation = if let Request::Store(_) = **request {
            let stale = self.levels.near.as_ref().map(|near| near.keys.of(&key_of(request)));
            let sent = self.levels.far.send(request.clone());
            Operation::Write { level: Level::Far, sent, stale }
        } else {
            Operation::Read(Lookup::start(&mut self.levels, request.clone()))
        };
        self.pending.push_back(Pending { start, operation });
    }

    pub fn flush(&mut self) {
        self.levels.each().for_each(|backend| backend.flush());
    }

    /// The socket that `step` would have to wait for, and how long it may take.
    pub fn waiting_on(&self) -> Option<(BorrowedFd<'_>, Option<Duration>)> {
        let backend = match (self.awaits()?, &self.levels.near) {
            (Level::Near, Some(near)) => &near.backend,
            _ => &self.levels.far,
        };
        Some((backend.waiting_on()?, backend.target().timeouts.reply))
    }

    fn awaits(&self) -> Option<Level> {
        match &self.pending.front()?.operation {
            Operation::Read(lookup) => lookup.awaits(),
            Operation::Write { level, sent, .. } => sent.is_ok().then_some(*level),
        }
    }

    /// Takes the oldest reply, which may be the last one of its request.
    pub fn step(&mut self) -> Option<Completion> {
        let level = self.awaits();
        let Pending { start, operation } = self.pending.pop_front()?;
        let is_write = matches!(operation, Operation::Write { .. });
        let mut requeue = |operation| {
            self.pending.push_back(Pending { start, operation });
            None
        };
        let result = match operation {
            Operation::Read(lookup) => match lookup.advance(&mut self.levels) {
                LookupStep::Waiting(lookup) => requeue(Operation::Read(lookup)),
                LookupStep::Done(found) => Some(outcome(found)),
            },
            Operation::Write { level, sent, stale } => {
                match (sent.and_then(|()| self.levels.at(level).receive()), stale) {
                    (Ok(_), Some(key)) => {
                        let sent =
                            self.levels.at(Level::Near).send(Request::Delete(vec![key]).into());
                        requeue(Operation::Write { level: Level::Near, sent, stale: None })
                    }
                    (reply, _) => Some(reply.map(|_| Outcome::Written)),
                }
            }
        };
        // Send the requests that one level's replies caused as one batch.
        if self.levels.near.is_some() && self.awaits() != level {
            self.flush();
        }
        result.map(|result| Completion { start, is_write, result })
    }

    /// Fails every request in flight with a timeout.
    pub fn time_out(&mut self, waited: Duration) -> Vec<Completion> {
        let level = self.awaits().unwrap_or(Level::Far);
        let cache = self.levels.at(level).target().label();
        let why = format!("{cache} gave no answer in {}", format_duration(waited));
        let error =
            Error::new(ErrorKind::Lost, why).try_this("if it is only slow, raise --timeout");
        let completion = |Pending { start, operation }| Completion {
            start,
            is_write: matches!(operation, Operation::Write { .. }),
            result: Err(error.clone()),
        };
        self.pending.drain(..).map(completion).collect()
    }

    /// The next request connects again.
    pub fn disconnect(&mut self) {
        self.levels.each().for_each(|backend| backend.disconnect());
        self.needs_reconnect = false;
    }
}

/// A read that bypassed a failing level counts as an error, as it measures something else.
fn outcome(Found { hit, warning }: Found) -> Result<Outcome> {
    match (hit?, warning) {
        (_, Some((_, error))) => Err(error),
        (Some(hit), None) if hit.level == Level::Near => Ok(Outcome::NearHit),
        (Some(_), None) => Ok(Outcome::Hit),
        (None, None) => Ok(Outcome::Miss),
    }
}

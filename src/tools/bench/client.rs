//! One simulated client: its connections, and the requests that it has under way.

use std::collections::VecDeque;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;

use super::load::Load;
use super::tally::Outcome;
use crate::backend::Pipeline;

use crate::model::{Bytes, Error, ErrorKind, Request, Result, StoreMode};
use crate::syntax::format_duration;
use crate::tools::near_cache::levels::{Level, Levels};
use crate::tools::near_cache::lookup::{Found, Lookup, LookupStep, key_of};

/// Enough keys for each node that every node is all but sure to get one.
const GREETINGS_PER_NODE: usize = 10;

pub struct SimulatedClient {
    levels: Levels<Pipeline<'static>>,
    /// A request for each place in the pipeline.
    batch: Vec<Arc<Request>>,
    /// In the order of their last step, which is the order of each level's replies.
    flights: VecDeque<Flight>,
    /// When it last sent a batch or got a reply.
    pub active_at: Instant,
    /// When it may send its next batch.
    pub free_at: Instant,
    /// A connection has failed, and is to be replaced once nothing is under way.
    pub is_broken: bool,
}

struct Flight {
    start: Instant,
    errand: Errand,
}

enum Errand {
    Read(Lookup),
    /// With two levels, a write to the far one is followed by deleting the `stale` near copy.
    Write {
        level: Level,
        sent: Result<()>,
        stale: Option<Bytes>,
    },
}

/// A request that has come to its end.
pub struct Landing {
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
                nodes => nodes * GREETINGS_PER_NODE,
            };
            let absent =
                (0..count).map(|index| [load.prefix(), format!("-{index}").as_bytes()].concat());
            let mut greetings = vec![Request::Delete(absent.collect())];
            let largest = *load.value_size.end();
            if load.ratio.writes > 0 && largest > backend.capabilities().largest_plain_store {
                greetings.push(load.store(StoreMode::Replace, load.key(0), largest));
            }
            let mut errors = backend.call_all(greetings).into_iter().filter_map(Result::err);
            errors.find(|error| error.kind() != ErrorKind::Server).map_or(Ok(()), Err)?;
        }
        let now = Instant::now();
        let batch = (0..load.pipeline).map(|_| Request::Ping.into()).collect();
        Ok(Self {
            levels: levels.into_pipelined(),
            batch,
            flights: VecDeque::new(),
            active_at: now,
            free_at: now,
            is_broken: false,
        })
    }

    pub fn is_busy(&self) -> bool {
        !self.flights.is_empty()
    }

    /// Queues the next request of a batch, to be timed from `start`.
    pub fn launch(&mut self, start: Instant, load: &Load, rng: &mut Rng) {
        let request = &mut self.batch[self.flights.len()];
        load.pick_request(Arc::make_mut(request), rng);
        let errand = if let Request::Store(_) = **request {
            let stale = self.levels.near.is_some().then(|| key_of(request));
            Errand::Write { level: Level::Far, sent: self.levels.far.send(request.clone()), stale }
        } else {
            Errand::Read(Lookup::start(&mut self.levels, request.clone()))
        };
        self.flights.push_back(Flight { start, errand });
    }

    pub fn flush(&mut self) {
        self.levels.each().for_each(|backend| backend.flush());
    }

    /// The socket that `step` would have to wait for, and how long it may stay silent.
    pub fn waiting_on(&self) -> Option<(BorrowedFd<'_>, Option<Duration>)> {
        let backend = match (self.awaits()?, &self.levels.near) {
            (Level::Near, Some(near)) => &near.backend,
            _ => &self.levels.far,
        };
        Some((backend.waiting_on()?, backend.target().timeouts.reply))
    }

    fn awaits(&self) -> Option<Level> {
        match &self.flights.front()?.errand {
            Errand::Read(lookup) => lookup.awaits(),
            Errand::Write { level, sent, .. } => sent.is_ok().then_some(*level),
        }
    }

    /// Takes the oldest reply, which may be the last one of its request.
    pub fn step(&mut self) -> Option<Landing> {
        let level = self.awaits();
        let Flight { start, errand } = self.flights.pop_front()?;
        let is_write = matches!(errand, Errand::Write { .. });
        let mut go_on = |errand| {
            self.flights.push_back(Flight { start, errand });
            None
        };
        let result = match errand {
            Errand::Read(lookup) => match lookup.advance(&mut self.levels) {
                LookupStep::Waiting(lookup) => go_on(Errand::Read(lookup)),
                LookupStep::Done(found) => Some(outcome(found)),
            },
            Errand::Write { level, sent, stale } => {
                match (sent.and_then(|()| self.levels.at(level).receive()), stale) {
                    (Ok(_), Some(key)) => {
                        let sent =
                            self.levels.at(Level::Near).send(Request::Delete(vec![key]).into());
                        go_on(Errand::Write { level: Level::Near, sent, stale: None })
                    }
                    (reply, _) => Some(reply.map(|_| Outcome::Written)),
                }
            }
        };
        // What one level's replies led to goes out together.
        if self.levels.near.is_some() && self.awaits() != level {
            self.flush();
        }
        result.map(|result| Landing { start, is_write, result })
    }

    /// Fails all that is under way, after this long a silence.
    pub fn time_out(&mut self, silence: Duration) -> Vec<Landing> {
        let level = self.awaits().unwrap_or(Level::Far);
        let cache = self.levels.at(level).target().label();
        let why = format!("{cache} gave no answer in {}", format_duration(silence));
        let error =
            Error::new(ErrorKind::Lost, why).try_this("if it is only slow, raise --timeout");
        let landing = |Flight { start, errand }| Landing {
            start,
            is_write: matches!(errand, Errand::Write { .. }),
            result: Err(error.clone()),
        };
        self.flights.drain(..).map(landing).collect()
    }

    /// The next request connects again.
    pub fn disconnect(&mut self) {
        self.levels.each().for_each(|backend| backend.disconnect());
        self.is_broken = false;
    }
}

/// A read that had to go round a failing level did not take the path under test.
fn outcome(Found { hit, setback }: Found) -> Result<Outcome> {
    match (hit?, setback) {
        (_, Some((_, error))) => Err(error),
        (Some(hit), None) if hit.level == Level::Near => Ok(Outcome::NearHit),
        (Some(_), None) => Ok(Outcome::Hit),
        (None, None) => Ok(Outcome::Miss),
    }
}

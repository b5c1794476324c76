//! Keeps thousands of small keys in flight, each at one of its steps, within a limit on the bytes
//! that the server has to buffer.

use std::collections::VecDeque;

use super::field_ttls::FieldTtls;
use super::group::{Answer, Query, only};
use super::guesses::Guesses;
use super::nodes::{Nodes, Route};
use super::replies::{self, Attempt, Failure, malformed, strings, unsigned};
use super::single;
use super::size::{REPLY_BUDGET, SMALL};
use super::step::{Memory, Next, ReadStep};
use super::whole::{Found, TtlSource, WholeRead};
use crate::backend::records::Batcher;
use crate::backend::redis::cursor;
use crate::backend::redis::denied::is_denied;
use crate::model::record::{Record, Timestamp};
use crate::model::{Bytes, KeyType, Result, ServerError};
use crate::target::Target;

/// The sum of the replies' bounds, which few of them reach. It sets the speed over a slow network.
const MOST_IN_FLIGHT: usize = 6 << 20;
/// What stays in flight while answers are handled, so that the server has work meanwhile.
const KEPT_IN_FLIGHT: usize = MOST_IN_FLIGHT - (256 << 10);
/// After this many changes or redirects, a key is read by itself.
const RETRIES: u8 = 3;
/// A TTL that was told after a stall is asked for again, but a slow consumer stalls every try.
const LATE_RETRIES: u8 = 2;

pub struct BatchReader {
    nodes: Nodes,
    field_ttls: FieldTtls,
    guesses: Guesses,
    unsent: VecDeque<Task>,
    in_flight: VecDeque<Sent>,
    /// Of the steps in flight.
    weight: usize,
    is_memory_usage_denied: bool,
    /// The keys that were found not to exist. The caller empties it.
    pub absent: Vec<Bytes>,
}

struct Task {
    key: Bytes,
    step: ReadStep,
    route: Route,
    retries: u8,
}

struct Sent {
    task: Task,
    node: usize,
    asked_at: Timestamp,
}

impl BatchReader {
    pub fn new(target: &Target) -> Result<Self> {
        Ok(Self {
            nodes: Nodes::discover(target)?,
            field_ttls: FieldTtls::default(),
            guesses: Guesses::new(),
            unsent: VecDeque::new(),
            in_flight: VecDeque::new(),
            weight: 0,
            is_memory_usage_denied: false,
            absent: Vec::new(),
        })
    }

    /// Starts to read these keys, and waits only for as many answers as that takes.
    pub fn add(&mut self, keys: impl IntoIterator<Item = Bytes>, out: &mut Batcher) -> Result<()> {
        for key in keys {
            let step = self.guesses.first_step();
            self.unsent.push_back(Task { key, step, route: Route::Owner, retries: 0 });

            if out.is_paced() && self.unsent.len() >= out.most_keys {
                self.finish(out)?;
            }
        }
        if out.is_paced() { Ok(()) } else { self.send_all(out) }
    }

    pub fn finish(&mut self, out: &mut Batcher) -> Result<()> {
        while !self.unsent.is_empty() || !self.in_flight.is_empty() {
            self.send_all(out)?;
            self.receive_down_to(0, out)?;
        }
        Ok(())
    }

    pub fn connects(&self) -> u64 {
        self.nodes.connects()
    }

    fn send_all(&mut self, out: &mut Batcher) -> Result<()> {
        let mut asked_at = Timestamp::now();
        while let Some(task) = self.unsent.pop_front() {
            let weight = task.step.weight();
            if self.weight + weight > MOST_IN_FLIGHT {
                self.nodes.flush()?;
                self.receive_down_to(KEPT_IN_FLIGHT.saturating_sub(weight), out)?;
                asked_at = Timestamp::now();
            }
            let node = self.nodes.node_for(&task.key, task.route);
            self.nodes.connection(node).send(Query {
                requests: task.step.requests(&task.key),
                is_asking: matches!(task.route, Route::Asking(_)),
                may_skip_ttl: task.retries == 0,
            })?;
            self.weight += weight;
            self.in_flight.push_back(Sent { task, node, asked_at });
        }
        self.nodes.flush()
    }

    /// Handles answers until at most this weight is in flight, and then those that have been read.
    fn receive_down_to(&mut self, weight: usize, out: &mut Batcher) -> Result<()> {
        while let Some(Sent { task, node, asked_at }) = self.in_flight.pop_front_if(|sent| {
            self.weight > weight || self.nodes.connection(sent.node).has_answer()
        }) {
            self.weight -= task.step.weight();
            let answer = self.nodes.connection(node).receive()?;
            let is_late = self.nodes.connection(node).link().has_stalled_since(asked_at);
            self.handle(task, answer, asked_at, is_late, out)?;
        }
        out.flush()
    }

    fn handle(
        &mut self,
        Task { key, step, mut route, mut retries }: Task,
        answer: Answer,
        asked_at: Timestamp,
        is_late: bool,
        out: &mut Batcher,
    ) -> Result<()> {
        let next = match self.advance(&key, route, step, answer, asked_at) {
            Ok(Next::Found(found)) if is_late && found.has_ttl() && retries < LATE_RETRIES => {
                retries += 1;
                Next::Step(ReadStep::Type)
            }
            Ok(next) => next,
            Err(failure) => {
                if let Failure::Error(error) = failure {
                    let Some(redirected) = self.nodes.redirect(&error) else {
                        return out.failed(key, error);
                    };
                    route = redirected;
                }
                retries += 1;
                if retries > RETRIES { Next::ByItself } else { Next::Step(ReadStep::Type) }
            }
        };
        self.guesses.note(&next);
        match next {
            Next::Step(step) => self.unsent.push_back(Task { key, step, route, retries }),
            Next::Found(Found::Nothing) => self.absent.push(key),
            Next::Found(Found::Value { content, expires_at }) => {
                out.push(Record::whole(key, expires_at, content))?;
            }
            Next::Found(Found::TooLarge) | Next::ByItself => {
                single::read(&mut self.nodes, &mut self.field_ttls, &key, out, &mut self.absent)?;
            }
        }
        Ok(())
    }

    fn advance(
        &mut self,
        key: &[u8],
        route: Route,
        step: ReadStep,
        answer: Answer,
        asked_at: Timestamp,
    ) -> Attempt<Next> {
        Ok(match step {
            ReadStep::Type => match replies::key_type(&only(answer)?)? {
                None => Next::Found(Found::Nothing),
                Some(KeyType::String) => {
                    Next::Step(ReadStep::GuessedString(self.guesses.string_length))
                }
                Some(KeyType::Stream) => Next::ByItself,
                Some(other) if self.is_memory_usage_denied => self.plan(key, route, other, None)?,
                Some(other) => Next::Step(ReadStep::MemoryUsage(other)),
            },
            ReadStep::StringLength => {
                match unsigned::<usize>(&only(answer)?).ok_or_else(malformed)? {
                    REPLY_BUDGET.. => Next::ByItself,
                    // It may still be growing.
                    length => Next::Step(ReadStep::MeasuredString(length + length / 8)),
                }
            }
            ReadStep::MemoryUsage(key_type) => match only(answer) {
                Err(Failure::Error(error)) if is_denied(&error) => {
                    self.is_memory_usage_denied = !error.is(ServerError::KeyDenied);
                    self.plan(key, route, key_type, None)?
                }
                usage => {
                    let memory = unsigned(&usage?);
                    match ReadStep::recount(&key_type, memory) {
                        Some(step) => Next::Step(step),
                        None => self.plan(key, route, key_type, memory)?,
                    }
                }
            },
            ReadStep::ExactMemoryUsage(key_type, _) => {
                self.plan(key, route, key_type, unsigned(&only(answer)?))?
            }
            ReadStep::FieldNames(memory) => {
                let names = strings(match only(answer)? {
                    page if memory.is_none() => match cursor::split(page)? {
                        (None, names) => names,
                        (Some(_), _) => return Ok(Next::ByItself),
                    },
                    names => names.into_items(),
                })?;
                match self.field_ttls {
                    FieldTtls::Supported(command) if !names.is_empty() => {
                        let ttls = TtlSource::Names(command, names);
                        ReadStep::collection(&KeyType::Hash, memory, Some(ttls))
                    }
                    _ => Next::ByItself,
                }
            }
            ReadStep::GuessedString(most) => {
                match WholeRead::ShortString(most).parse(answer?, asked_at)? {
                    Found::TooLarge => Next::Step(ReadStep::StringLength),
                    found => Next::Found(found),
                }
            }
            ReadStep::MeasuredString(most) => {
                Next::Found(WholeRead::ShortString(most).parse(answer?, asked_at)?)
            }
            ReadStep::Value(read, _) => Next::Found(read.parse(answer?, asked_at)?),
        })
    }

    /// How to read a key that is neither a string nor a stream, and takes this much memory.
    fn plan(
        &mut self,
        key: &[u8],
        route: Route,
        key_type: KeyType,
        memory: Memory,
    ) -> Attempt<Next> {
        if memory >= Some(SMALL) {
            return Ok(Next::ByItself);
        }
        if let (KeyType::Hash, FieldTtls::Unknown) = (&key_type, self.field_ttls) {
            self.field_ttls.command(&mut self.nodes.link(key, route)?, key)?;
        }
        Ok(match (&key_type, self.field_ttls, memory) {
            (KeyType::Hash, FieldTtls::Supported(_), _) => Next::Step(ReadStep::FieldNames(memory)),
            (KeyType::Other(_), _, Some(_)) => {
                Next::Step(ReadStep::Value(WholeRead::Dump(key_type).into(), memory))
            }
            _ => ReadStep::collection(&key_type, memory, None),
        })
    }
}

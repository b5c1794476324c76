//! Reads many small keys in each round trip.
//!
//! A key passes through up to four steps, and one round trip carries the next step of thousands of
//! keys. No value is asked for until the size of its reply has a bound.

use std::collections::VecDeque;

use super::field_ttls::FieldTtls;
use super::nodes::{Nodes, Route};
use super::pages::Pager;
use super::replies::{self, Attempt, Failure, malformed, strings, unsigned};
use super::single::{self, Outcome};
use super::size::{
    CAUTIOUS_PAGE, LONGEST_PAGE, REPLY_BUDGET, SAMPLES, SMALL, SMALL_LENGTH, memory_usage,
};
use super::whole::{Found, TtlSource, WholeRead};
use crate::backend::records::Batcher;
use crate::backend::redis::cursor;
use crate::backend::redis::denied::is_denied;
use crate::model::record::{Content, Record, Timestamp};
use crate::model::{Bytes, KeyType, Reply, Request, Result, ServerError};
use crate::target::Target;
use crate::words;

/// A string is first read up to this length, which saves asking for the length of most.
const SHORT_STRING: usize = 1000;
/// The bytes that the reply to any step may take besides a value.
const STEP_OVERHEAD: usize = 24;
/// Enough to fill a round trip, even when half of them are at a step with no value.
const LONGEST_QUEUE: usize = 2 * REPLY_BUDGET / SHORT_STRING;
/// Packed numbers take many times more memory here than on the server.
const UNPACKING: usize = 6;
/// What a collection is assumed to take where MEMORY USAGE is denied.
const ASSUMED_BYTES: usize = 8 << 10;
/// After this many changes or redirects, a key is read by itself.
const RETRIES: u8 = 3;

pub struct BatchReader {
    nodes: Nodes,
    field_ttls: FieldTtls,
    queue: VecDeque<Task>,
    /// Nearly all keys of the last round trip were strings, so TYPE is not worth asking.
    expects_strings: bool,
    is_memory_usage_denied: bool,
    /// The keys that were found not to exist. The caller empties it.
    pub absent: Vec<Bytes>,
}

struct Task {
    key: Bytes,
    step: Step,
    route: Route,
    retries: u8,
}

enum Step {
    Type,
    StringLength,
    MemoryUsage(KeyType),
    /// The names of a hash's fields, so that their TTLs can be read along with their values.
    FieldNames(Memory),
    Value {
        read: WholeRead,
        weight: usize,
    },
}

/// What is known of a small collection's size.
#[derive(Clone, Copy)]
enum Memory {
    Measured(usize),
    Unknown,
}

impl Memory {
    /// The most elements to ask for.
    fn count(self) -> usize {
        match self {
            Self::Measured(_) => SMALL_LENGTH,
            Self::Unknown => CAUTIOUS_PAGE,
        }
    }

    fn weight(self) -> usize {
        UNPACKING * if let Self::Measured(bytes) = self { bytes } else { ASSUMED_BYTES }
    }
}

enum Next {
    Step(Step),
    Found(Found),
    ByItself,
}

impl Step {
    fn string(most: usize) -> Self {
        Self::Value { read: WholeRead::ShortString(most), weight: most }
    }

    fn collection(key_type: &KeyType, memory: Memory, ttls: Option<TtlSource>) -> Next {
        Pager::new(key_type).map_or(Next::ByItself, |pager| {
            let (count, field_ttls) = (memory.count(), ttls.map(Box::new));
            let read = WholeRead::Collection { pager, count, field_ttls };
            Next::Step(Self::Value { read, weight: memory.weight() })
        })
    }

    fn requests(&self, key: &[u8]) -> Vec<Request> {
        vec![match self {
            Self::Type => Request::read(words!["TYPE", key]),
            Self::StringLength => Request::read(words!["STRLEN", key]),
            Self::MemoryUsage(_) => memory_usage(key, SAMPLES),
            // Where the size is unknown, only a scan has a bound.
            Self::FieldNames(Memory::Unknown) => {
                Request::read(words!["HSCAN", key, 0, "COUNT", CAUTIOUS_PAGE, "NOVALUES"])
            }
            Self::FieldNames(_) => Request::read(words!["HKEYS", key]),
            Self::Value { read, .. } => return read.requests(key),
        }]
    }

    fn weight(&self) -> usize {
        match self {
            Self::FieldNames(memory) => memory.weight(),
            Self::Value { weight, .. } => *weight,
            Self::Type | Self::StringLength | Self::MemoryUsage(_) => 0,
        }
    }
}

impl BatchReader {
    pub fn new(target: &Target) -> Result<Self> {
        Ok(Self {
            nodes: Nodes::discover(target)?,
            field_ttls: FieldTtls::default(),
            queue: VecDeque::new(),
            expects_strings: false,
            is_memory_usage_denied: false,
            absent: Vec::new(),
        })
    }

    /// Queues a key, and makes a round trip whenever enough are waiting.
    pub fn add(&mut self, key: Bytes, out: &mut Batcher) -> Result<()> {
        let step = if self.expects_strings { Step::string(SHORT_STRING) } else { Step::Type };
        self.queue.push_back(Task { key, step, route: Route::Owner, retries: 0 });
        // Under --rate a key is not read long before it is written.
        let enough = if out.most_keys < LONGEST_PAGE { out.most_keys } else { LONGEST_QUEUE };
        while self.queue.len() >= enough {
            self.round_trip(out)?;
        }
        Ok(())
    }

    pub fn finish(&mut self, out: &mut Batcher) -> Result<()> {
        while !self.queue.is_empty() {
            self.round_trip(out)?;
        }
        Ok(())
    }

    fn round_trip(&mut self, out: &mut Batcher) -> Result<()> {
        let mut weight = 0;
        let fits = |task: &&Task| {
            weight += task.step.weight() + STEP_OVERHEAD;
            weight <= REPLY_BUDGET
        };
        let count = self.queue.iter().take_while(fits).count().max(1);
        let tasks: Vec<_> = self.queue.drain(..count).collect();
        let queries =
            tasks.iter().map(|task| (&*task.key, task.route, task.step.requests(&task.key)));
        let asked_at = Timestamp::now();
        let answers = self.nodes.ask(queries)?;

        let (mut others, mut by_itself) = (0, Vec::new());
        for (Task { key, step, mut route, mut retries }, answer) in tasks.into_iter().zip(answers) {
            let next = match self.advance(&key, route, step, answer, asked_at) {
                Ok(next) => next,
                Err(failure) => {
                    if let Failure::Error(error) = failure {
                        let Some(redirected) = self.nodes.redirect(&error) else {
                            out.failed(key, error)?;
                            continue;
                        };
                        route = redirected;
                    }
                    retries += 1;
                    if retries > RETRIES { Next::ByItself } else { Next::Step(Step::Type) }
                }
            };
            others += usize::from(!is_about_string(&next));
            match next {
                Next::Step(step) => self.queue.push_back(Task { key, step, route, retries }),
                Next::Found(Found::Nothing) => self.absent.push(key),
                Next::Found(Found::Value { content, expires_at }) => {
                    out.push(Record::whole(key, expires_at, content))?;
                }
                Next::Found(Found::TooLarge) | Next::ByItself => by_itself.push(key),
            }
        }
        self.expects_strings = others * 100 < count;
        for key in by_itself {
            if single::read(&mut self.nodes, &mut self.field_ttls, &key, out)? == Outcome::Absent {
                self.absent.push(key);
            }
        }
        out.flush()
    }

    fn advance(
        &mut self,
        key: &[u8],
        route: Route,
        step: Step,
        answer: Attempt<Vec<Reply>>,
        asked_at: Timestamp,
    ) -> Attempt<Next> {
        let only =
            |answer: Attempt<Vec<Reply>>| answer.map(|mut all| all.pop().unwrap_or_default());
        Ok(match step {
            Step::Type => match replies::key_type(&only(answer)?)? {
                None => Next::Found(Found::Nothing),
                Some(KeyType::String) => Next::Step(Step::string(SHORT_STRING)),
                Some(KeyType::Stream) => Next::ByItself,
                Some(other) if self.is_memory_usage_denied => self.plan(key, route, other, None)?,
                Some(other) => Next::Step(Step::MemoryUsage(other)),
            },
            Step::StringLength => match unsigned::<usize>(&only(answer)?).ok_or_else(malformed)? {
                REPLY_BUDGET.. => Next::ByItself,
                // It may still be growing.
                length => Next::Step(Step::string(length + length / 8)),
            },
            Step::MemoryUsage(key_type) => match only(answer) {
                Err(Failure::Error(error)) if is_denied(&error) => {
                    self.is_memory_usage_denied = !error.is(ServerError::KeyDenied);
                    self.plan(key, route, key_type, None)?
                }
                usage => self.plan(key, route, key_type, unsigned(&usage?))?,
            },
            Step::FieldNames(memory) => {
                let names = strings(match only(answer)? {
                    page if matches!(memory, Memory::Unknown) => match cursor::split(page)? {
                        (None, names) => names,
                        (Some(_), _) => return Ok(Next::ByItself),
                    },
                    names => names.into_items(),
                })?;
                match self.field_ttls {
                    FieldTtls::Supported(command) if !names.is_empty() => {
                        let ttls = TtlSource::Names(command, names);
                        Step::collection(&KeyType::Hash, memory, Some(ttls))
                    }
                    _ => Next::ByItself,
                }
            }
            Step::Value { read, .. } => {
                let is_first_try = matches!(read, WholeRead::ShortString(SHORT_STRING));
                match read.parse(answer?, asked_at)? {
                    Found::TooLarge if is_first_try => Next::Step(Step::StringLength),
                    found => Next::Found(found),
                }
            }
        })
    }

    /// How to read a key that is neither a string nor a stream, and takes this much memory.
    fn plan(
        &mut self,
        key: &[u8],
        route: Route,
        key_type: KeyType,
        bytes: Option<usize>,
    ) -> Attempt<Next> {
        let memory = match bytes {
            Some(SMALL..) => return Ok(Next::ByItself),
            Some(bytes) => Memory::Measured(bytes),
            None => Memory::Unknown,
        };
        if let (KeyType::Hash, FieldTtls::Unknown) = (&key_type, self.field_ttls) {
            self.field_ttls.command(&mut self.nodes.link(key, route)?, key)?;
        }
        Ok(match (&key_type, self.field_ttls, bytes) {
            (KeyType::Hash, FieldTtls::Supported(_), _) => Next::Step(Step::FieldNames(memory)),
            (KeyType::Other(_), _, Some(_)) => {
                Next::Step(Step::Value { read: WholeRead::Dump(key_type), weight: memory.weight() })
            }
            _ => Step::collection(&key_type, memory, None),
        })
    }
}

fn is_about_string(next: &Next) -> bool {
    matches!(
        next,
        Next::Step(Step::StringLength | Step::Value { read: WholeRead::ShortString(_), .. })
            | Next::Found(Found::Nothing | Found::Value { content: Content::String { .. }, .. })
    )
}

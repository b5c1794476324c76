//! Counters that never damage a value.
//!
//! memcached reads `12 abc` as 12 and overwrites it, and pads a number that has shrunk with
//! spaces. So a counter is held back until its value has been seen, and trimmed afterwards. All
//! the counters in flight share those round trips.

use std::collections::{HashMap, VecDeque};

use super::server::{Pending, Server, State, value_of};
use super::stores::{MOST_ATTEMPTS, contended};
use super::wire::{self, Exptime, Op, Response};
use crate::backend::transport::link::with_outcome;
use crate::model::{Count, Error, Reply, Request, Result, StoreMode, parse};

/// What a counter's key holds.
#[derive(Clone)]
pub(super) enum Found {
    Nothing,
    /// `width` is the most bytes that it has taken, and `last` its latest value from here.
    Number {
        width: usize,
        last: Option<u64>,
    },
}

enum Step {
    Count,
    Create(u64),
}

impl Server {
    pub(super) fn hold_count(&mut self, count: &Count) -> Result<State> {
        wire::check_key(&count.key, Op::Get)?;
        let exptime = match count.initial {
            Some(initial) if u64::try_from(initial.value).is_err() => {
                return Err(Error::usage(format!(
                    "memcached's counters run from 0 to {}",
                    u64::MAX
                )));
            }
            Some(initial) => self.exptime(initial.expiry)?,
            None => Exptime::NEVER,
        };
        let looks = !self.counting.contains(&count.key);
        if looks {
            self.transmit([(&count.key[..], Op::Get)])?;
            self.counting.insert(count.key.clone());
        }
        Ok(State::Held { looks, exptime })
    }

    pub(super) fn read_counter(&mut self, request: &Request) -> Result<Found> {
        let Request::Count(count) = request else { return Ok(Found::Nothing) };
        match value_of(self.read_item(&count.key)?).as_bytes() {
            None => Ok(Found::Nothing),
            Some(bytes) if parse::<u64>(bytes.trim_ascii_end()).is_some() => {
                Ok(Found::Number { width: bytes.len(), last: None })
            }
            Some(_) => Err(Error::server(format!(
                "the value is not an integer from 0 to {}, so it was left as it is",
                u64::MAX
            ))),
        }
    }

    /// Runs the held counters, given their positions and the first look at each key.
    pub(super) fn run_counters(
        &mut self,
        pending: &mut VecDeque<Pending>,
        held: Vec<(usize, Option<Result<Found>>)>,
    ) {
        self.counting.clear();
        let mut keys: HashMap<Vec<u8>, Result<Found>> = HashMap::new();
        let mut sent = Vec::new();
        for (position, look) in held {
            let entry = &mut pending[position];
            let (Request::Count(count), State::Held { exptime, .. }) =
                (&*entry.request, &entry.state)
            else {
                continue;
            };
            let found =
                keys.entry(count.key.clone()).or_insert_with(|| look.unwrap_or(Ok(Found::Nothing)));
            match found
                .as_mut()
                .map_err(|error| error.clone())
                .and_then(|found| self.send_step(count, found, *exptime))
            {
                Ok(Some(step)) => sent.push((position, step, *exptime)),
                unsent => entry.state = State::Done(unsent.map(|_| Reply::Nil)),
            }
        }
        let results: Vec<_> = sent.iter().map(|(_, step, _)| self.read_step(step)).collect();
        for ((position, _, exptime), result) in sent.into_iter().zip(results) {
            let entry = &mut pending[position];
            let Request::Count(count) = &*entry.request else { continue };
            let result = match result {
                Ok(None) if count.initial.is_some() => {
                    self.count_or_create(count, exptime).map(Some)
                }
                result => result,
            };
            if let (Ok(Some(value)), Some(Ok(Found::Number { width, last }))) =
                (&result, keys.get_mut(&count.key))
            {
                (*width, *last) = (digits(*value).max(*width), Some(*value));
            }
            let reply = result.map(|value| value.map_or(Reply::Nil, Reply::unsigned));
            entry.state = State::Done(reply.map_err(|error| with_outcome(error, &entry.request)));
        }
        for (key, found) in keys {
            if matches!(found, Ok(Found::Number { width, last: Some(last) }) if digits(last) < width)
            {
                // The count itself is done, and the padding harms no counter.
                let _ = self.unless_proxy(|server| server.trim(&key));
            }
        }
    }

    fn send_step(
        &mut self,
        count: &Count,
        found: &mut Found,
        exptime: Exptime,
    ) -> Result<Option<Step>> {
        let step = match (&found, count.initial) {
            (Found::Number { .. }, _) => Step::Count,
            (Found::Nothing, None) => return Ok(None),
            (Found::Nothing, Some(initial)) => {
                *found = Found::Number { width: 0, last: None };
                Step::Create(initial.value as u64)
            }
        };
        let mut digits = itoa::Buffer::new();
        let op = match step {
            Step::Count => Op::Count(count.delta),
            Step::Create(value) => Op::Store {
                mode: StoreMode::Add,
                value: digits.format(value).as_bytes(),
                flags: 0,
                exptime,
            },
        };
        self.transmit([(&count.key[..], op)]).map(|_| Some(step))
    }

    /// `None` if another client made or removed the key meanwhile.
    fn read_step(&mut self, step: &Step) -> Result<Option<u64>> {
        Ok(match (self.read()?, step) {
            (Response::Number(value), _) | (Response::Done, &Step::Create(value)) => Some(value),
            (Response::Item { item, .. }, _) => parse(&item.value.bytes),
            _ => None,
        })
    }

    fn count_or_create(&mut self, count: &Count, exptime: Exptime) -> Result<u64> {
        let guesses = [Found::Number { width: 0, last: None }, Found::Nothing];
        for mut guess in guesses.into_iter().cycle().take(MOST_ATTEMPTS) {
            if let Some(step) = self.send_step(count, &mut guess, exptime)?
                && let Some(value) = self.read_step(&step)?
            {
                return Ok(value);
            }
        }
        Err(contended())
    }

    /// Takes the padding off, unless another client has written since.
    fn trim(&mut self, key: &[u8]) -> Result<()> {
        let Some(item) = self.peek(key, true)? else { return Ok(()) };
        let value = item.value.bytes.trim_ascii_end();
        if value.len() < item.value.bytes.len() && parse::<u64>(value).is_some() {
            let exptime = self.remaining(&item)?;
            self.ask(
                key,
                Op::Store {
                    mode: StoreMode::Swap(item.token),
                    value,
                    flags: item.value.flags.unwrap_or(0),
                    exptime,
                },
            )?;
        }
        Ok(())
    }
}

fn digits(number: u64) -> usize {
    number.checked_ilog10().map_or(1, |log| log as usize + 1)
}

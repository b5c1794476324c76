//! The backend for one memcached server.

use std::collections::{HashSet, VecDeque};
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use super::stores::Limits;
use super::wire::{self, Exptime, Op, Response};
use crate::backend::transport::link::nothing_sent;
use crate::backend::transport::link::{Link, with_outcome};
use crate::backend::{Backend, Member, Role};
use crate::model::{Bytes, Error, ErrorKind, Expiry, Reply, Request, Result, StoreMode};
use crate::target::{Address, Target};

/// memcached answers this with a miss. Redis finds an open quote in it, and hangs up.
pub(super) const PROBE_KEY: &[u8] = b"cachectl:probe\"";

pub struct Server {
    pub(super) link: Link,
    pub(super) pending: VecDeque<Pending>,
    pub(super) limits: Limits,
    /// The keys of the counters among `pending`, whose own command has yet to be sent.
    pub(super) counting: HashSet<Bytes>,
    /// Stale items whose right to be refreshed was taken by reading them, with their tokens.
    won: Vec<(Bytes, u64)>,
}

pub(super) struct Pending {
    pub request: Arc<Request>,
    pub state: State,
}

pub(super) enum State {
    /// The number of responses to read.
    Sent(usize),
    /// A counter that waits for a look at its value, which `looks` says was asked for with it.
    Held {
        looks: bool,
        exptime: Exptime,
    },
    Done(Result<Reply>),
}

impl Server {
    pub fn new(target: Target) -> Self {
        Self {
            link: Link::new(target),
            pending: VecDeque::new(),
            limits: Limits::default(),
            counting: HashSet::new(),
            won: Vec::new(),
        }
    }

    pub(super) fn connect(&mut self) -> Result<()> {
        if self.link.is_closed()
            && let Some(address) = self.link.address().cloned()
        {
            self.link.connect(&address, log_in)?;
        }
        Ok(())
    }

    /// Sends all of the commands or none.
    pub(super) fn transmit<'a>(
        &mut self,
        commands: impl IntoIterator<Item = (&'a [u8], Op<'a>)> + Clone,
    ) -> Result<State> {
        let count = commands
            .clone()
            .into_iter()
            .try_fold(0, |count, (key, op)| wire::check_key(key, op).map(|()| count + 1))?;
        self.connect()?;
        self.link
            .expecting(count)?
            .send(|out| commands.into_iter().for_each(|(key, op)| wire::encode(key, op, out)));
        Ok(State::Sent(count))
    }

    /// Sends a line that concerns no key.
    pub(super) fn transmit_line(&mut self, line: &str) -> Result<State> {
        self.connect()?;
        self.link.expecting(1)?.send(|out| out.extend(line.bytes().chain(*b"\r\n")));
        Ok(State::Sent(1))
    }

    pub(super) fn read(&mut self) -> Result<Response> {
        match self.link.read(false, wire::read)? {
            Response::Error(error) if error.is_connection() => Err(self.link.fail(error)),
            Response::Error(error) => Err(error),
            response => Ok(response),
        }
    }

    /// One command and its response. Nothing may be in flight.
    pub(super) fn ask(&mut self, key: &[u8], op: Op) -> Result<Response> {
        self.transmit([(key, op)])?;
        self.read()
    }

    fn dispatch(&mut self, request: &Request) -> Result<State> {
        let mut each = |keys: &[Bytes], op| self.transmit(keys.iter().map(|key| (&key[..], op)));
        let one = std::slice::from_ref;
        match request {
            Request::Get(key) => each(one(key), Op::Get),
            Request::GetMany(keys) => each(keys, Op::Get),
            Request::Gets(key) => each(one(key), Op::Gets),
            Request::Delete(keys) | Request::Unlink(keys) => each(keys, Op::Delete),
            Request::Exists(keys) => each(keys, Op::Exists),
            Request::Ttl(key) | Request::TtlMillis(key) => {
                each(one(key), Op::Peek { with_value: false })
            }
            Request::Peek { key, with_value } => {
                each(one(key), Op::Peek { with_value: *with_value })
            }
            Request::Persist(key) => self.transmit([
                (&key[..], Op::Peek { with_value: false }),
                (key, Op::Touch(Exptime::NEVER)),
            ]),
            Request::Expire { conditions, .. } if !conditions.is_empty() => {
                Err(redis_only("a condition on `expire`"))
            }
            Request::Expire { key, ttl: Duration::ZERO, .. } => each(one(key), Op::Delete),
            Request::Expire { key, ttl, .. } => {
                let exptime = self.exptime(Expiry::After(*ttl))?;
                self.transmit([(&key[..], Op::Touch(exptime))])
            }
            Request::ExpireIfHolds { key, value, ttl } => {
                Ok(State::Done(self.expire_if_holds(key, value, *ttl)))
            }
            Request::Store(store) => self.store(store),
            Request::Count(count) => self.hold_count(count),
            Request::Flush { .. } => self.transmit_line("flush_all"),
            Request::Ping => self.transmit_line("version"),
            Request::Native(_) => Err(redis_only("this command")),
        }
    }

    /// Reads the `count` responses to `request` and makes its reply of them.
    pub(super) fn collect(&mut self, request: &Request, count: usize) -> Result<Reply> {
        let reply = match request {
            Request::Store(store) => self.collect_store(store, count),
            Request::Get(key)
            | Request::Gets(key)
            | Request::Peek { key, .. }
            | Request::Ttl(key)
            | Request::TtlMillis(key) => self.read_item(key).map(|found| match (request, found) {
                (Request::Get(_), found) => value_of(found),
                (Request::Ttl(_), Reply::Item(item)) => {
                    Reply::Int(item.ttl.map_or(-1, |ttl| ttl.as_secs() as i64))
                }
                (Request::TtlMillis(_), Reply::Item(item)) => {
                    Reply::Int(item.ttl.map_or(-1, |ttl| ttl.as_millis() as i64))
                }
                (Request::Ttl(_) | Request::TtlMillis(_), _) => Reply::Int(-2),
                (_, found) => found,
            }),
            Request::GetMany(keys) => {
                let values: Vec<_> =
                    keys.iter().map(|key| self.read_item(key).map(value_of)).collect();
                values.into_iter().collect::<Result<_>>().map(Reply::List)
            }
            Request::Persist(key) => match (self.read_item(key), self.read()) {
                (Err(error), _) | (_, Err(error)) => Err(error),
                (Ok(before), Ok(_)) => {
                    Ok(Reply::Int(matches!(before, Reply::Item(item) if item.ttl.is_some()).into()))
                }
            },
            Request::Flush { .. } => self.read().map(|_| Reply::OK),
            Request::Ping => self.read().map(|_| Reply::text("PONG")),
            _ => {
                let found: Vec<_> = (0..count)
                    .map(|_| {
                        self.read()
                            .map(|response| i64::from(!matches!(response, Response::Missing)))
                    })
                    .collect();
                found.into_iter().sum::<Result<_>>().map(Reply::Int)
            }
        };
        reply.map_err(|error| with_outcome(error, request))
    }

    pub(super) fn read_item(&mut self, key: &[u8]) -> Result<Reply> {
        Ok(match self.read()? {
            Response::Value(value) => Reply::Value(value),
            Response::Item { item, won } => {
                self.won.extend(won.then(|| (key.to_vec(), item.token)));
                Reply::Item(item)
            }
            _ => Reply::Nil,
        })
    }

    /// Gets the answer to everything in flight, which frees the connection for a dialogue.
    pub(super) fn settle(&mut self) {
        let mut pending = std::mem::take(&mut self.pending);
        let mut counters = Vec::new();
        for (position, entry) in pending.iter_mut().enumerate() {
            match entry.state {
                State::Sent(count) => {
                    entry.state = State::Done(self.collect(&entry.request, count))
                }
                State::Held { looks, .. } => {
                    counters.push((position, looks.then(|| self.read_counter(&entry.request))))
                }
                State::Done(_) => {}
            }
        }
        self.run_counters(&mut pending, counters);
        self.pending = pending;
        for (key, token) in std::mem::take(&mut self.won) {
            // The application still has to refresh the item, so it gets its turn back.
            let _ = self.ask(&key, Op::Invalidate(token));
        }
    }
}

pub(super) fn value_of(found: Reply) -> Reply {
    match found {
        Reply::Item(item) => Reply::Value(item.value),
        other => other,
    }
}

pub(super) fn redis_only(what: &str) -> Error {
    Error::usage(format!("{what} is only for Redis, and this is memcached"))
}

/// The login is a `set`, which an open server would store, so it is only sent on demand.
fn log_in(link: &mut Link) -> Result<()> {
    let (Some(user), Some(password)) = (&link.target.login.user, &link.target.login.password)
    else {
        return Ok(());
    };
    let value = [user, &b" "[..], password.expose()].concat();
    link.expecting(1)?.send(|out| wire::encode(PROBE_KEY, Op::Touch(Exptime::NEVER), out));
    if !matches!(link.read(false, wire::read)?, Response::Error(error) if error.kind() == ErrorKind::Unreachable)
    {
        return Ok(());
    }
    let login =
        Op::Store { mode: StoreMode::Set, value: &value, flags: 0, exptime: Exptime::NEVER };
    link.expecting(1)?.send_secret("set login", |out| wire::encode(b"login", login, out));
    match link.read(false, wire::read)? {
        Response::Error(_) => Err(Error::unreachable(format!(
            "cannot log in at {}: it rejects this user and password",
            link.target.label()
        ))),
        _ => Ok(()),
    }
}

impl Backend for Server {
    fn target(&self) -> &Target {
        &self.link.target
    }

    fn send(&mut self, request: Arc<Request>) -> Result<()> {
        if !self.counting.is_empty() && !matches!(*request, Request::Count(_)) {
            let keys = request.keys().unwrap_or_default();
            if keys.is_empty() || keys.iter().any(|key| self.counting.contains(*key)) {
                self.settle();
            }
        }
        let state = match self.dispatch(&request)? {
            State::Done(Err(error)) => State::Done(Err(with_outcome(error, &request))),
            state => state,
        };
        self.pending.push_back(Pending { request, state });
        Ok(())
    }

    fn flush(&mut self) {
        self.link.flush();
    }

    fn receive(&mut self) -> Result<Reply> {
        if matches!(self.pending.front(), Some(Pending { state: State::Held { .. }, .. })) {
            self.settle();
        }
        let result = match self.pending.pop_front() {
            Some(Pending { request, state: State::Sent(count) }) => self.collect(&request, count),
            Some(Pending { state: State::Done(result), .. }) => result,
            _ => Err(nothing_sent()),
        };
        if !self.won.is_empty() {
            self.settle();
        }
        result
    }

    fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        self.pending
            .front()
            .filter(|pending| !matches!(pending.state, State::Done(_)))
            .and_then(|_| self.link.waiting_on())
    }

    fn members(&mut self) -> Result<Vec<Member>> {
        Ok(self
            .link
            .address()
            .map(|address| Member::new(address.clone(), Role::Primary))
            .into_iter()
            .collect())
    }

    fn home_of(&mut self, _key: &[u8]) -> Result<Option<Address>> {
        Ok(self.link.address().cloned())
    }

    fn disconnect(&mut self) {
        *self = Self::new(self.link.target.clone());
    }
}

//! One memcached server behind the `Backend` trait. Requests reach it in the order that they came.

use std::mem::take;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::counters::{self, Counters};
use super::server::{Progress, Server};
use super::wire::{self, Exptime, Op};
use super::{error, stores};
use crate::backend::transport::link::{nothing_sent, with_outcome};
use crate::backend::{Backend, Member, Role};
use crate::model::{Bytes, ErrorKind, Expiry, Reply, Request, Result};
use crate::target::{Address, Target};

const LONG_PIPELINE: usize = 128;

impl Backend for Server {
    fn target(&self) -> &Target {
        &self.link.target
    }

    fn send(&mut self, request: Arc<Request>) -> Result<()> {
        if let Request::Count(count) = &*request {
            counters::check(count)?;
            self.connect()?;
        } else if self.held.is_empty() {
            let progress = dispatch(self, &request)?;
            enqueue(self, request, progress);
            return Ok(());
        }
        self.held.push(request);
        Ok(())
    }

    fn flush(&mut self) {
        self.link.flush();
    }

    fn receive(&mut self) -> Result<Reply> {
        if self.pending.is_empty() {
            send_held(self);
        }
        let reply = match self.pending.pop_front().ok_or_else(nothing_sent)? {
            (request, Progress::Sent(count)) => self.replies().collect(&request, count),
            (_, Progress::Done(reply)) => reply,
        };
        if !self.repairs.won.is_empty() || !self.repairs.padded.is_empty() {
            repair(self);
        }
        reply
    }

    fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        match self.pending.front()? {
            (_, Progress::Sent(_)) => self.link.waiting_on(),
            (_, Progress::Done(_)) => None,
        }
    }

    fn members(&mut self) -> Result<Vec<Member>> {
        let address = self.link.address().cloned();
        Ok(Vec::from_iter(address.map(|address| Member::new(address, Role::Primary))))
    }

    fn home_of(&mut self, _key: &[u8]) -> Result<Option<Address>> {
        Ok(self.link.address().cloned())
    }

    fn disconnect(&mut self) {
        *self = Self::new(self.link.target.clone());
    }
}

fn enqueue(server: &mut Server, request: Arc<Request>, mut progress: Progress) {
    if let Progress::Done(Err(error)) = &mut progress {
        *error = with_outcome(error.clone(), &request);
    }
    server.pending.push_back((request, progress));
}

/// Sends the held requests in their order, once the keys of their counters have been read.
fn send_held(server: &mut Server) {
    let held = take(&mut server.held);
    let mut counters = Counters::read(server, &held);
    for request in &held {
        let sent = match &**request {
            Request::Count(count) => counters.send(server, count),
            request => {
                if counters.note(request) {
                    repair(server);
                }
                dispatch(server, request)
            }
        };
        enqueue(server, request.clone(), sent.unwrap_or_else(|error| Progress::Done(Err(error))));
    }
    // Later requests must not see any padding either.
    repair(server);
}

/// Failures are ignored: the requests themselves are done, and these only tidy up after them.
fn repair(server: &mut Server) {
    server.drain();
    for key in take(&mut server.repairs.padded).into_iter().sorted_unstable().dedup() {
        let _ = server.unless_unsupported(|server| counters::trim(server, &key));
    }
    for (key, token) in take(&mut server.repairs.won) {
        // The application still has to recache the item, so it gets that right back.
        let _ = server.ask(&key, Op::Invalidate(token));
    }
}

/// How to read a value. Only a long pipeline is worth the round trips that tell what the server has.
fn get_op(server: &mut Server) -> Result<Op<'static>> {
    let has_meta = server.pending.len() >= LONG_PIPELINE
        && server.settings()?.are_known()
        && server.software()?.has_meta_commands;
    Ok(if has_meta { Op::MetaGet } else { Op::Get })
}

fn dispatch(server: &mut Server, request: &Request) -> Result<Progress> {
    let get =
        if let Request::Get(_) | Request::GetMany(_) = request { get_op(server)? } else { Op::Get };
    let mut each = |keys: &[Bytes], op| server.transmit(keys.iter().map(|key| (&key[..], op)));
    let one = std::slice::from_ref;
    let metadata = Op::Peek { with_value: false };
    match request {
        Request::Get(key) => each(one(key), get),
        Request::GetMany(keys) => each(keys, get),
        Request::Gets(key) => each(one(key), Op::Gets),
        Request::Delete(keys) | Request::Unlink(keys) => each(keys, Op::Delete),
        Request::Exists(keys) => exists(server, request, keys),
        Request::Ttl(key) | Request::TtlMillis(key) => each(one(key), metadata),
        Request::Peek { key, with_value } => each(one(key), Op::Peek { with_value: *with_value }),
        Request::Persist(key) => {
            server.transmit([(&key[..], metadata), (key, Op::Touch(Exptime::NEVER))])
        }
        Request::Expire { conditions, .. } if !conditions.is_empty() => {
            Err(error::redis_only("a condition on `expire`"))
        }
        Request::Expire { key, ttl: Duration::ZERO, .. } => each(one(key), Op::Delete),
        Request::Expire { key, ttl, .. } => {
            let exptime = server.exptime(Expiry::After(*ttl))?;
            server.transmit([(&key[..], Op::Touch(exptime))])
        }
        Request::ExpireIfHolds { key, value, ttl } => {
            Ok(Progress::Done(stores::expire_if_holds(server, key, value, *ttl)))
        }
        Request::Store(store) => stores::send(server, store),
        Request::Count(count) => Counters::default().send(server, count),
        Request::Flush { .. } => server.transmit_line("flush_all"),
        Request::Admin(line) => server.transmit_line(line),
        Request::Ping => server.transmit_line("version"),
        Request::Native(_) => Err(error::redis_only("this command")),
    }
}

/// Some services lack `me`. Until that is known the reply is awaited at once, so that a second
/// attempt does not come after later requests.
fn exists(server: &mut Server, request: &Request, keys: &[Bytes]) -> Result<Progress> {
    let lacks_debug = server.has_meta_debug == Some(false);
    let op = if lacks_debug { Op::Peek { with_value: false } } else { Op::Exists };
    let progress = server.transmit(keys.iter().map(|key| (&key[..], op)))?;
    if server.has_meta_debug.is_some() || !keys.iter().any(|key| wire::suits_meta_debug(key)) {
        return Ok(progress);
    }
    server.drain();
    match server.replies().collect(request, keys.len()) {
        Err(error) if error.kind() == ErrorKind::Server => {
            server.has_meta_debug = Some(false);
            exists(server, request, keys)
        }
        reply => {
            server.has_meta_debug = reply.is_ok().then_some(true);
            Ok(Progress::Done(reply))
        }
    }
}

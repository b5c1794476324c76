//! `--read-only` and `--prefix`, as a backend around the real one, so that nothing gets past them.

use std::collections::VecDeque;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use crate::backend::{self, Backend, Member, Scan, sweep};
use crate::model::{Effect, Error, Keys, KeysInReply, Reply, Request, Result, Value};
use crate::syntax::shown;
use crate::target::{Address, Target};

/// A backend that keeps to the target's guards.
pub fn open(target: Target) -> Box<dyn Backend> {
    let is_guarded = target.read_only || !target.prefix.is_empty();
    let inner = backend::open(target);
    if is_guarded { Box::new(Guarded { inner, pending: VecDeque::new() }) } else { inner }
}

/// The request as the server is to get it, if the prefix changes it; or why it must not be sent.
pub fn admit(target: &Target, request: &Request) -> Result<Option<Request>> {
    let name = || {
        request
            .as_native()
            .and_then(|native| native.words.first())
            .map_or("this command".into(), |name| format!("`{}`", shown(name)))
    };
    if target.read_only && request.effect() == Effect::Write {
        let is_known =
            request.as_native().is_none_or(|native| !matches!(native.traits.keys, Keys::Unknown));
        let why = if is_known { "can write" } else { "is not known to be a read" };
        return Err(Error::refused(format!("{target} is read-only here, and {} {why}", name())));
    }
    if target.prefix.is_empty() || matches!(request, Request::Flush { all_databases: false }) {
        return Ok(None);
    }
    let confined = request.prefixed(&target.prefix);
    confined.map(Some).ok_or_else(|| {
        Error::refused(format!(
            "{} could reach keys outside the prefix `{}`",
            name(),
            shown(&target.prefix)
        ))
    })
}

struct Guarded {
    inner: Box<dyn Backend>,
    pending: VecDeque<Pending>,
}

enum Pending {
    Sent(KeysInReply),
    /// A flush of the prefix, which is done when its turn comes. Nothing may be sent behind it.
    Flush,
}

impl Guarded {
    fn flush_prefix(&mut self) -> Result<Reply> {
        let mut everywhere = sweep::on_every_node(self.target()).map(open);
        let backend = everywhere.as_deref_mut().unwrap_or(self);
        for page in backend::scan(backend, &Scan::default())? {
            let keys = page?.into_iter().map(|info| info.key).collect();
            let requests = sweep::unlink(keys, backend.target());
            backend.call_all(requests).into_iter().try_for_each(|result| result.map(drop))?;
        }
        Ok(Reply::OK)
    }
}

/// Takes the prefix off the key names in a reply.
pub fn strip_prefix(reply: &mut Reply, place: KeysInReply, prefix: &[u8]) {
    let is_map = matches!(reply, Reply::Map(_));
    let strip = |name: &mut Reply| match name {
        Reply::Text(key) | Reply::Value(Value { bytes: key, .. }) if key.starts_with(prefix) => {
            drop(key.drain(..prefix.len()))
        }
        _ => {}
    };
    let items = reply.items_mut().iter_mut();
    match place {
        KeysInReply::None => {}
        KeysInReply::First => items.take(1).for_each(strip),
        KeysInReply::FirstOfEach if is_map => items.step_by(2).for_each(strip),
        KeysInReply::FirstOfEach => {
            items.filter_map(|item| item.items_mut().first_mut()).for_each(strip)
        }
    }
}

impl Backend for Guarded {
    fn target(&self) -> &Target {
        self.inner.target()
    }

    fn send(&mut self, request: Arc<Request>) -> Result<()> {
        let place = request.keys_in_reply();
        match admit(self.target(), &request)? {
            None if !self.target().prefix.is_empty() => self.pending.push_back(Pending::Flush),
            confined => {
                self.inner.send(confined.map_or(request, Arc::new))?;
                self.pending.push_back(Pending::Sent(place));
            }
        }
        Ok(())
    }

    fn flush(&mut self) {
        self.inner.flush();
    }

    fn receive(&mut self) -> Result<Reply> {
        let Pending::Sent(place) =
            self.pending.pop_front().unwrap_or(Pending::Sent(KeysInReply::None))
        else {
            return self.flush_prefix();
        };
        let mut reply = self.inner.receive()?;
        strip_prefix(&mut reply, place, &self.target().prefix);
        Ok(reply)
    }

    fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        self.inner.waiting_on()
    }

    fn listen(&mut self) -> Result<Reply> {
        self.inner.listen()
    }

    fn members(&mut self) -> Result<Vec<Member>> {
        self.inner.members()
    }

    fn home_of(&mut self, key: &[u8]) -> Result<Option<Address>> {
        let key = [&self.target().prefix[..], key].concat();
        self.inner.home_of(&key)
    }

    fn disconnect(&mut self) {
        self.pending.clear();
        self.inner.disconnect();
    }

    fn reopen(&self) -> Box<dyn Backend> {
        open(self.target().clone())
    }
}

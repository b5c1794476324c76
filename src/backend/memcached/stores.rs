//! Stores values without falling into memcached's traps: long expiries and oversize values.

use std::time::{Duration, SystemTime};

use super::server::{PROBE_KEY, Server, State, redis_only};
use super::wire::{self, Exptime, Op, Response};
use crate::backend::node::Node;
use crate::model::{Error, ErrorKind, Expiry, Item, Reply, Result, Store, StoreMode};

/// Key and value together always fit any server, whose smallest limit is 1 kB.
const ALWAYS_FITS: usize = 900;
/// No server takes more. Far past it the header is rejected, and the value run as commands.
const NEVER_FITS: usize = 1 << 30;
/// What the server adds to a key and value: its header, token, flags and terminators.
const OVERHEAD: usize = 63;
pub(super) const MOST_ATTEMPTS: usize = 32;

/// What has been learnt about the server so far.
#[derive(Default)]
pub(super) struct Limits {
    largest_stored: usize,
    item_size_max: Option<usize>,
    /// The server's clock less ours, in seconds.
    clock_offset: Option<i64>,
}

impl Server {
    pub(super) fn store(&mut self, store: &Store) -> Result<State> {
        if !store.modifiers.is_empty() {
            return Err(redis_only("a word after the value").try_this(
                "use --ttl, `add` or `replace`, and put quotes around a value with spaces",
            ));
        }
        self.check_size(store)?;
        if store.expiry == Expiry::Keep && store.mode != StoreMode::Add {
            return Ok(State::Done(self.store_keeping_ttl(store)));
        }
        let (key, exptime) = (&store.key[..], self.exptime(store.expiry)?);
        let as_mode = |mode| {
            Some((key, Op::Store { mode, value: &store.value, flags: store.flags, exptime }))
        };
        let commands = match store.mode {
            // An oversize `set` deletes the old value, and these two do not.
            StoreMode::Set if size(store) > self.limits.largest_stored.max(ALWAYS_FITS) => {
                [as_mode(StoreMode::Replace), as_mode(StoreMode::Add)]
            }
            // An append that outgrows the limit answers like a miss. Adding an expired item tells them apart.
            StoreMode::Append | StoreMode::Prepend => [
                as_mode(store.mode),
                Some((
                    key,
                    Op::Store {
                        mode: StoreMode::Add,
                        value: b"",
                        flags: 0,
                        exptime: Exptime::PAST,
                    },
                )),
            ],
            mode => [as_mode(mode), None],
        };
        wire::check_key(key, Op::Get)?;
        self.connect()?;
        // Redis would run the value's lines as commands, so it is first made to hang up.
        let probe = (!self.link.expecting(0)?.has_answered())
            .then_some((PROBE_KEY, Op::Touch(Exptime::NEVER)));
        self.transmit(probe.into_iter().chain(commands.into_iter().flatten()))
    }

    pub(super) fn collect_store(&mut self, store: &Store, count: usize) -> Result<Reply> {
        let mut responses: Vec<_> = (0..count).map(|_| self.read()).collect();
        let stored = |response: &Response| matches!(response, Response::Done);
        let last = responses.pop().unwrap_or(Ok(Response::Missing));
        let before = responses.pop().unwrap_or(Ok(Response::Missing));
        match store.mode {
            StoreMode::Append | StoreMode::Prepend => match (stored(&before?), last) {
                (true, _) => Ok(Reply::OK),
                (false, Ok(Response::Declined)) => Err(wire::too_large()),
                (false, last) => last.map(|_| Reply::Nil),
            },
            mode => {
                let is_stored = stored(&last?);
                if mode == StoreMode::Set && !is_stored {
                    // Its `replace` stored it, or else another client's write came between and stands.
                    before?;
                } else if !is_stored {
                    return Ok(Reply::Nil);
                }
                self.limits.largest_stored = self.limits.largest_stored.max(size(store));
                Ok(Reply::OK)
            }
        }
    }

    /// An oversize meta store deletes the old value in every mode, so only the limit itself will do.
    fn check_size(&mut self, store: &Store) -> Result<()> {
        let size = store.key.len() + store.value.len();
        if size > ALWAYS_FITS
            && !wire::is_classic(&store.key)
            && self.limits.item_size_max.is_none()
        {
            self.settle();
            self.limits.item_size_max = self.stats(Some("settings"))?.get("item_size_max");
        }
        let limit = self
            .limits
            .item_size_max
            .filter(|_| !wire::is_classic(&store.key))
            .unwrap_or(NEVER_FITS);
        if size + OVERHEAD > limit { Err(wire::too_large()) } else { Ok(()) }
    }

    fn store_keeping_ttl(&mut self, store: &Store) -> Result<Reply> {
        self.settle();
        for _ in 0..MOST_ATTEMPTS {
            let (mode, exptime) = match (self.peek(&store.key, false)?, store.mode) {
                (None, StoreMode::Set) => (StoreMode::Add, Exptime::NEVER),
                (None, _) => return Ok(Reply::Nil),
                (Some(item), StoreMode::Swap(token)) if token != item.token => {
                    return Ok(Reply::Nil);
                }
                (Some(item), _) => (StoreMode::Swap(item.token), self.remaining(&item)?),
            };
            if let Response::Done = self.ask(
                &store.key,
                Op::Store { mode, value: &store.value, flags: store.flags, exptime },
            )? {
                return Ok(Reply::OK);
            }
        }
        Err(contended())
    }

    pub(super) fn expire_if_holds(
        &mut self,
        key: &[u8],
        value: &[u8],
        ttl: Duration,
    ) -> Result<Reply> {
        self.settle();
        let exptime = if ttl.is_zero() { Exptime::PAST } else { self.exptime(Expiry::After(ttl))? };
        let changed = match self.ask(key, Op::Gets)? {
            Response::Item { item, .. } if item.value.bytes == value => {
                let swap = Op::Store {
                    mode: StoreMode::Swap(item.token),
                    value,
                    flags: item.value.flags.unwrap_or(0),
                    exptime,
                };
                matches!(self.ask(key, swap)?, Response::Done)
            }
            _ => false,
        };
        Ok(Reply::Int(changed.into()))
    }

    /// Nothing may be in flight.
    pub(super) fn peek(&mut self, key: &[u8], with_value: bool) -> Result<Option<Box<Item>>> {
        self.transmit([(key, Op::Peek { with_value })])?;
        Ok(if let Reply::Item(item) = self.read_item(key)? { Some(item) } else { None })
    }

    pub(super) fn remaining(&mut self, item: &Item) -> Result<Exptime> {
        self.exptime(item.ttl.map_or(Expiry::Never, Expiry::After))
    }

    pub(super) fn exptime(&mut self, expiry: Expiry) -> Result<Exptime> {
        let Expiry::After(ttl) = expiry else { return Ok(Exptime::NEVER) };
        let seconds = ttl.as_secs().saturating_add((ttl.subsec_nanos() > 0).into()).max(1);
        if seconds <= Exptime::LONGEST_RELATIVE.into() {
            return Ok(Exptime(seconds as u32));
        }
        let end = self.clock()?.saturating_add_unsigned(seconds);
        i32::try_from(end).map(|end| Exptime(end as u32)).map_err(|_| {
            Error::usage("memcached cannot hold an expiry after January 2038")
                .try_this("use a shorter one, or --ttl 0 for none")
        })
    }

    /// The server's Unix time, which is what it reads a long expiry against.
    pub(super) fn clock(&mut self) -> Result<i64> {
        let ours = || SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs() as i64);
        if self.limits.clock_offset.is_none() {
            self.settle();
            let theirs = self
                .unless_proxy(|server| server.stats(None))?
                .and_then(|figures| figures.get::<i64>("time"));
            self.limits.clock_offset = Some(theirs.map_or(0, |theirs| theirs - ours()));
        }
        Ok(ours() + self.limits.clock_offset.unwrap_or(0))
    }

    /// `None` where a proxy or the server will not have it. Nothing may be in flight.
    pub(super) fn unless_proxy<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.link.is_proxy() {
            return Ok(None);
        }
        match work(self) {
            Err(_) if self.link.is_proxy() => self.link.reset(),
            Err(error) if error.kind() == ErrorKind::Server => {}
            result => return result.map(Some),
        }
        Ok(None)
    }
}

/// Flags take room only when they are set.
fn size(store: &Store) -> usize {
    store.key.len() + store.value.len() + if store.flags == 0 { 0 } else { 4 }
}

pub(super) fn contended() -> Error {
    Error::server(
        "the key kept changing, or this memcached runs without tokens (-C); nothing was stored",
    )
}

//! What a destination can hold, found by asking it.

use std::time::Duration;

use crate::backend::records::is_unknown_command;
use crate::backend::{self, Backend};
use crate::model::record::Timestamp;
use crate::model::{Effect, Error, ErrorKind, Keys, Reply, Request, Result};
use crate::syntax::format_size;
use crate::words;

/// What differs between Redis's versions, and between its users.
#[derive(Clone, Copy)]
pub struct Abilities {
    pub field_ttls: bool,
    pub stream_counters: bool,
    pub scripts: bool,
}

impl Abilities {
    /// Asks about `key`, which the user is likely to be allowed. Nothing may be in flight.
    pub fn of(backend: &mut dyn Backend, key: &[u8]) -> Result<Self> {
        let mut refusal = |request| match backend.call(request) {
            Err(error) if error.kind() != ErrorKind::Server => Err(error),
            answer => Ok(answer.err()),
        };
        let is_known =
            |refusal: Option<Error>| !refusal.is_some_and(|why| is_unknown_command(&why));
        let script = Request::native(Effect::Read, Keys::at(3), words!["EVAL", "return 1", 1, key]);
        Ok(Self {
            field_ttls: is_known(refusal(Request::read(words!["HPTTL", key, "FIELDS", 1, "f"]))?),
            // It came with them in Redis 7, and can be tried without writing.
            stream_counters: is_known(refusal(Request::read(words!["PEXPIRETIME", key]))?),
            scripts: refusal(script)?.is_none(),
        })
    }
}

/// What memcached would refuse, for a dry run, which cannot find out by trying.
pub struct ItemLimits {
    largest: Option<usize>,
    prefix_length: usize,
}

impl ItemLimits {
    /// An item's header, token and terminators.
    const OVERHEAD: usize = 59;
    const LAST_EXPIRY: Duration = Duration::from_secs(i32::MAX as u64);

    pub fn of(backend: &mut dyn Backend) -> Result<Self> {
        let (nodes, target) = (backend.primaries()?, backend.target());
        let limits = nodes.into_iter().filter_map(|node| {
            backend::figures(target.at(node), Some("settings")).ok()?.get("item_size_max")
        });
        Ok(Self { largest: limits.min(), prefix_length: target.prefix.len() })
    }

    pub fn objection(&self, bytes: usize, flags: u32, expiry: Option<Timestamp>) -> Option<String> {
        let size = Self::OVERHEAD + self.prefix_length + bytes + if flags == 0 { 0 } else { 4 };
        if let Some(largest) = self.largest.filter(|largest| size > *largest) {
            let limit = format_size(largest as u64);
            return Some(format!(
                "the value is too large for this memcached, whose limit is {limit}"
            ));
        }
        (expiry > Some(Timestamp(0).after(Self::LAST_EXPIRY)))
            .then(|| "memcached cannot hold an expiry after January 2038".into())
    }
}

pub fn exists(answer: &Reply) -> bool {
    answer.as_int() != Some(0)
}

//! What a Redis destination can do, found by asking it.

use crate::backend::Driver;

use crate::model::{Effect, Error, ErrorKind, Keys, Request, Result, ServerError};
use crate::words;

/// What differs between Redis's versions, and between its users.
#[derive(Clone, Copy)]
pub struct Features {
    pub field_ttls: bool,
    pub stream_counters: bool,
    pub scripts: bool,
}

impl Features {
    /// Asks about `key`, which the user is likely to have access to.
    pub fn of(store: &mut dyn Driver, key: &[u8]) -> Result<Self> {
        let mut refusal = |request| match store.call(request) {
            Err(error) if error.kind() != ErrorKind::Server => Err(error),
            answer => Ok(answer.err()),
        };
        let is_known = |refusal: Option<Error>| {
            !refusal.is_some_and(|why| why.is(ServerError::UnknownCommand))
        };
        let script = Request::native(Effect::Read, Keys::at(3), words!["EVAL", "return 1", 1, key]);
        Ok(Self {
            field_ttls: is_known(refusal(Request::read(words!["HPTTL", key, "FIELDS", 1, "f"]))?),
            // Redis 7 added both, and PEXPIRETIME can be tried without writing.
            stream_counters: is_known(refusal(Request::read(words!["PEXPIRETIME", key]))?),
            scripts: refusal(script)?.is_none(),
        })
    }
}

//! What a Redis destination can do, found by asking it.

use crate::backend::Driver;
use crate::model::ServerError::{Syntax, UnknownCommand, WrongArity};
use crate::model::{Effect, Error, ErrorKind, Keys, Request, Result};
use crate::words;

/// What differs between Redis's versions, and between its users.
#[derive(Clone, Copy)]
pub struct Features {
    pub field_ttls: Option<FieldExpiry>,
    pub stream_counters: bool,
    pub scripts: bool,
}

/// How exactly a hash field can be given a TTL.
#[derive(Clone, Copy)]
pub enum FieldExpiry {
    Millis,
    /// Dragonfly has only HEXPIRE.
    Seconds,
}

impl Features {
    /// Asks about `key`, which the user is likely to have access to. A dry run sends only reads, and
    /// needs to know only whether fields can have TTLs.
    pub fn of(store: &mut dyn Driver, key: &[u8], is_dry_run: bool) -> Result<Self> {
        let mut refusal = |request| match store.call(request) {
            Err(error) if error.kind() != ErrorKind::Server => Err(error),
            answer => Ok(answer.err()),
        };
        let is_known = |refusal: Option<Error>| !refusal.is_some_and(|why| why.is(UnknownCommand));
        if is_dry_run {
            let has_ttls =
                is_known(refusal(Request::read(words!["HTTL", key, "FIELDS", 1, "any"]))?);
            let field_ttls = has_ttls.then_some(FieldExpiry::Millis);
            return Ok(Self { field_ttls, stream_counters: false, scripts: false });
        }
        // The ID is invalid, so nothing is written. Redis 6 and Dragonfly object to the option.
        let set_counter = Request::read(words!["XSETID", key, "none", "ENTRIESADDED", 0]);
        let script = Request::native(Effect::Read, Keys::at(3), words!["EVAL", "return 1", 1, key]);
        let mut field_ttls = None;
        for (command, expiry) in
            [("HPEXPIRE", FieldExpiry::Millis), ("HEXPIRE", FieldExpiry::Seconds)]
        {
            // With no fields it is an error that changes nothing.
            if is_known(refusal(Request::read(words![command, key]))?) {
                field_ttls = Some(expiry);
                break;
            }
        }
        Ok(Self {
            field_ttls,
            stream_counters: !refusal(set_counter)?.is_some_and(|why| {
                matches!(why.server_error(), Some(WrongArity | Syntax | UnknownCommand))
            }),
            scripts: refusal(script)?.is_none(),
        })
    }
}

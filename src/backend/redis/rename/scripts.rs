//! Renames with scripts, so that a batch takes one round trip for each step.

use std::time::Instant;

use super::command::{self, Dumped};
use crate::backend::redis::denied::is_denied;
use crate::backend::redis::filter_check::FilterCheck;
use crate::backend::rename::{Mover, Outcomes};
use crate::backend::{Backend, Rename, Renamed};
use crate::model::{Bytes, Effect, Keys, Reply, Request, Result, ServerError};
use crate::words;

/// With `LARGEST`, this bounds the replies that a server holds to 4 MiB.
const KEYS_PER_ROUND_TRIP: usize = 256;
const LARGEST: usize = 16 << 10;

/// `state` gives the digest of a key's value, and its expiry by the server's clock or -1.
const PRELUDE: &str = "local call, key = redis.call, KEYS[1]
local function state(dump)
  local now, ttl = call('TIME'), call('PTTL', key)
  if ttl >= 0 then ttl = ttl + now[1] * 1000 + math.floor(now[2] / 1000) end
  return {redis.sha1hex(dump), string.format('%.0f', ttl)}
end
";

/// Follows the filter. The reply is 0 for a key that is too large.
const READ: &str = "local largest = tonumber(ARGV[4])
if (tonumber(redis.pcall('MEMORY', 'USAGE', key)) or 0) > 16 * largest then return 0 end
local dump = call('DUMP', key)
if #dump > largest then return 0 end
return {dump, call('PTTL', key), state(dump)}";

/// A payload is not always the same once it has been restored.
const COPY: &str = "local done = redis.pcall('RESTORE', key, unpack(ARGV))
if done.err then return done end
return state(call('DUMP', key) or '')";

/// The reply is `Nil` for an absent key. The clock may step between `TIME` and `PTTL`.
const DELETE_IF_SAME: &str = "local dump = call('DUMP', key)
if not dump then return false end
local now = state(dump)
if now[1] ~= ARGV[1] or math.abs(now[2] - ARGV[2]) > 20 then return 0 end
return call('UNLINK', key)";

/// What the script's `state` gave.
type KeyState = Vec<Bytes>;

pub struct Scripts<'a> {
    pub store: &'a mut dyn Backend,
    pub was_denied: bool,
}

/// For keys within a slot. Each reply is that of the rename, or `Nil`.
pub fn rename_requests(check: &FilterCheck, renames: &[&Rename]) -> Vec<Request> {
    let (condition, arguments) = check.in_lua();
    let source = format!(
        "local call, key = redis.call, KEYS[1] \
         if call('EXISTS', key) == 1 and {condition} then return call(ARGV[4], key, KEYS[2]) end"
    );
    let request = |rename @ Rename { from, to, .. }: &&Rename| {
        let command = words![command::name(rename)];
        let words = [&words!["EVAL", source, 2, from, to][..], &arguments, &command].concat();
        Request::native(Effect::Write, Keys::range(3, 4), words)
    };
    renames.iter().map(request).collect()
}

impl Scripts<'_> {
    /// Returns the keys that are too large, or for which a script was denied.
    pub fn move_small_keys<'a>(
        &mut self,
        check: &FilterCheck,
        renames: Vec<&'a Rename>,
        out: &mut Outcomes<'a>,
    ) -> Vec<&'a Rename> {
        let (condition, mut arguments) = check.in_lua();
        arguments.extend(words![LARGEST]);
        let read =
            format!("if call('EXISTS', key) == 0 or not ({condition}) then return end\n{READ}");
        let mut others = Vec::new();
        for group in renames.chunks(KEYS_PER_ROUND_TRIP) {
            let read_at = Instant::now();
            let requests = group.iter().map(|rename| eval(&read, &rename.from, arguments.clone()));
            let mut found = Vec::new();
            for (&rename, reply) in group.iter().zip(self.store.call_all(requests)) {
                match reply {
                    Ok(Reply::Nil) => out.push((rename, Ok(Renamed::Skipped))),
                    Ok(reply) => match parse_read(reply, read_at) {
                        Some(key) => found.push((rename, key)),
                        None => others.push(rename),
                    },
                    Err(error) if is_denied(&error) => {
                        self.was_denied |= !error.is(ServerError::KeyDenied);
                        others.push(rename);
                    }
                    Err(error) => out.push((rename, Err(error))),
                }
            }
            self.move_keys(found, out);
        }
        others
    }
}

impl Mover for Scripts<'_> {
    type Original = (Dumped, KeyState);
    type Copy = KeyState;

    fn copy(
        &mut self,
        keys: &[(&Rename, Self::Original)],
        replace: bool,
    ) -> Vec<Result<Option<KeyState>>> {
        let requests = keys
            .iter()
            .map(|(rename, (dumped, _))| eval(COPY, &rename.to, dumped.restore_arguments(replace)));
        let state = |reply: Result<Reply>| match reply {
            Err(error) if error.is(ServerError::KeyExists) => Ok(None),
            reply => reply.map(parse_state).map(Some),
        };
        self.store.call_all(requests).into_iter().map(state).collect()
    }

    fn delete_originals(&mut self, keys: &[(&Rename, Self::Original)]) -> Vec<Result<bool>> {
        let requests = keys
            .iter()
            .map(|(rename, (_, state))| eval(DELETE_IF_SAME, &rename.from, state.clone()));
        let replies = self.store.call_all(requests).into_iter();
        replies.map(|reply| Ok(reply? == Reply::Int(1))).collect()
    }

    fn delete_copy(&mut self, rename: &Rename, copy: KeyState) -> Result<bool> {
        Ok(self.store.call(eval(DELETE_IF_SAME, &rename.to, copy))? != Reply::Int(0))
    }
}

fn eval(body: &str, key: &[u8], arguments: Vec<Bytes>) -> Request {
    let mut words = words!["EVAL", [PRELUDE, body].concat(), 1, key];
    words.extend(arguments);
    Request::native(Effect::Write, Keys::at(3), words)
}

fn parse_read(reply: Reply, read_at: Instant) -> Option<(Dumped, KeyState)> {
    let [payload, ttl, state]: [Reply; 3] = reply.into_items().try_into().ok()?;
    let dumped = Dumped { payload: payload.into_bytes()?, ttl: ttl.as_int()?, read_at };
    Some((dumped, parse_state(state)))
}

fn parse_state(reply: Reply) -> KeyState {
    reply.into_items().into_iter().filter_map(Reply::into_bytes).collect()
}

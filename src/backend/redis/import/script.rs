//! Puts a Redis collection in place with one command, so that it arrives whole or not at all.
//! The reply is `Nil` if the key exists and is not replaced.

use super::steps::{WriteStep, WriteSteps};
use crate::backend::redis::staging_key;
use crate::model::{Bytes, Effect, Expiry, Keys, Request};
use crate::words;

/// A script of more words would block the server too long.
const LONGEST_SCRIPT: usize = 4000;

/// ARGV: whether to replace, whether the staging key exists, then for each step its key's position,
/// its length and its words. The old value goes only once the new one is complete.
const INSTALL: &str = "local key, staging = KEYS[1], KEYS[2]
local exists, staged = redis.call('EXISTS', key) == 1, ARGV[2] == '1'
if exists and ARGV[1] == '0' then
  if staged then redis.call('UNLINK', staging) end
  return false
end
local into, at, done = (exists or staged) and staging or key, 3
while ARGV[at] do
  local last = at + 1 + ARGV[at + 1]
  local step = {unpack(ARGV, at + 2, last)}
  step[ARGV[at] + 1] = into
  done = redis.pcall(unpack(step))
  if type(done) == 'table' and done.err then
    redis.call('UNLINK', into)
    return done
  end
  at = last + 1
end
if into == staging then
  local is_built = redis.call('EXISTS', staging) == 1
  local has_expired = not is_built and done == 1
  if exists and (is_built or has_expired) then redis.call('UNLINK', key) end
  if has_expired then return 1 end
  return redis.pcall('RENAME', staging, key)
end
return 1";

/// `INSTALL` for the usual case, one step and no replacing. The server hashes a script's text at
/// every call, so it is short. ARGV: the command that sets the expiry and its time, or two empty
/// words, then the step's words without the key.
const CREATE: &str = "local r,k=redis.pcall,KEYS[1]
if redis.call('EXISTS',k)==1 then return end
local d=r(ARGV[3],k,unpack(ARGV,4))
if ARGV[1]~='' and (type(d)~='table' or d.ok) then
d=r(ARGV[1],k,ARGV[2]) if d~=1 then r('UNLINK',k) end
end
return d";

pub fn fits(steps: &WriteSteps) -> bool {
    let all = steps.now.iter().chain(&steps.closing);
    all.map(|step| step.words.len()).sum::<usize>() <= LONGEST_SCRIPT
}

/// Stores a key whose steps all fit in one script.
pub fn store(key: Bytes, steps: WriteSteps, expiry: Expiry, replace: bool) -> Request {
    let WriteSteps { mut now, closing } = steps;
    now.extend(closing);
    let expire = (expiry != Expiry::Never).then(|| WriteStep::expire(expiry));
    if now.len() == 1 && !replace {
        let mut words = words!["EVAL", CREATE, 1, key];
        words.extend(expire.map_or(words!["", ""], WriteStep::without_key));
        words.extend(now.remove(0).without_key());
        return Request::native(Effect::Write, Keys::at(3), words);
    }
    now.extend(expire);
    install(&key, &staging_key::for_key(&key), [replace, false], now)
}

/// Puts a complete staging key in the key's place.
pub fn commit(key: &[u8], staging: &[u8], expiry: Expiry, replace: bool) -> Request {
    install(key, staging, [replace, true], vec![WriteStep::expire(expiry)])
}

fn install(key: &[u8], staging: &[u8], switches: [bool; 2], steps: Vec<WriteStep>) -> Request {
    let [replace, is_staged] = switches.map(u32::from);
    let mut words = words!["EVAL", INSTALL, 2, key, staging, replace, is_staged];
    for step in steps {
        words.extend(words![u32::from(step.key_at), step.words.len()]);
        words.extend(step.words);
    }
    Request::native(Effect::Write, Keys::range(3, 4), words)
}

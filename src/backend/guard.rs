//! What `--read-only` and `--prefix` do to one request and its reply.

use crate::model::{Bytes, Effect, Error, Keys, KeysInReply, Reply, Request, Result, Value};
use crate::syntax::quote_if_needed;
use crate::target::Target;

/// For a job that will write, before it does anything.
pub fn check_writable(target: &Target) -> Result<()> {
    match target.read_only || target.is_file() {
        true => Err(Error::refused(format!("{target} is read-only here"))),
        false => Ok(()),
    }
}

/// The request as the server is to get it, if the prefix changes it; or why it must not be sent.
pub fn admit(target: &Target, request: &Request) -> Result<Option<Request>> {
    let name = || match request.as_native().and_then(|native| native.words.first()) {
        Some(name) => format!("`{}`", quote_if_needed(name)),
        None => "this command".into(),
    };
    if request.effect() == Effect::Write
        && let Err(error) = check_writable(target)
    {
        let is_known =
            request.as_native().is_none_or(|native| !matches!(native.info.keys, Keys::Unknown));
        let why = if is_known { "can write" } else { "is not known to be a read" };
        return Err(error.reworded(|text| format!("{text}, and {} {why}", name())));
    }
    if target.prefix.is_empty() || matches!(request, Request::Flush { all_databases: false }) {
        return Ok(None);
    }
    let confined = request.prefixed(&target.prefix);
    confined.map(Some).ok_or_else(|| {
        let (name, prefix) = (name(), quote_if_needed(&target.prefix));
        Error::refused(format!("{name} could reach keys outside the prefix `{prefix}`"))
    })
}

/// Takes the prefix off the key names in a reply.
pub fn strip_prefix(reply: &mut Reply, place: KeysInReply, prefix: &[u8]) {
    let is_map = matches!(reply, Reply::Map(_));
    let strip = |name: &mut Reply| {
        if let Reply::Text(key) | Reply::Value(Value { bytes: key, .. }) = name {
            strip_key(key, prefix);
        }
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

/// Takes the prefix off a key, and says whether the key had it.
pub fn strip_key(key: &mut Bytes, prefix: &[u8]) -> bool {
    // On some processors `memcmp` takes 100 ns for an empty vector, whose address is not mapped.
    let has_prefix = prefix.is_empty() || key.starts_with(prefix);
    if has_prefix {
        key.drain(..prefix.len());
    }
    has_prefix
}

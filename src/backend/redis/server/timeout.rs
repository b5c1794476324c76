//! How long a server may stay silent after a command.

use std::time::Duration;

use crate::model::{Bytes, Native, Request, parse};
use crate::target::Timeouts;

/// The reply timeout, plus the time that a blocking command asks to wait. `None` is for ever.
pub fn reply_timeout(request: &Request, timeouts: Timeouts) -> Option<Duration> {
    let Some(native) = request.as_native().filter(|_| request.is_blocking()) else {
        return timeouts.reply;
    };
    // Their time grows with the data, so only a timeout that the user has set applies.
    if native.is_any(&["shutdown", "save", "migrate"]) {
        return timeouts.reply.filter(|_| timeouts != Timeouts::DEFAULT);
    }
    timeouts.reply?.checked_add(blocking_time(native)?)
}

fn blocking_time(native: &Native) -> Option<Duration> {
    let words = &native.words;
    let (word, units_per_second) = if native.is_any(&["xread", "xreadgroup"]) {
        let is = |word: &Bytes, name: &str| word.eq_ignore_ascii_case(name.as_bytes());
        // A group or a consumer may have an option's name.
        let first = if native.is("xreadgroup") && is(words.get(1)?, "group") { 4 } else { 1 };
        let options = words.get(first..)?.iter().take_while(|word| !is(word, "streams"));
        match options.skip_while(|word| !is(word, "block")).nth(1) {
            Some(millis) => (millis, 1000.0),
            None => return Some(Duration::ZERO),
        }
    } else if native.is_any(&["wait", "waitaof"]) {
        (words.last()?, 1000.0)
    } else if native.is_any(&["blmpop", "bzmpop"]) {
        (words.get(1)?, 1.0)
    } else {
        (words.last()?, 1.0)
    };
    let time = Duration::try_from_secs_f64(parse::<f64>(word)? / units_per_second).ok()?;
    (!time.is_zero()).then_some(time)
}

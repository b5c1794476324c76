//! Parses an error reply, once, so that no other code searches its text.

use crate::model::{Error, ServerError};
use crate::syntax::{escape, is_unsafe};

pub fn parse(reply: &[u8]) -> Error {
    let text = escape(reply, is_unsafe);
    let class = classify(&text);
    Error::server(text).caused_by(class)
}

fn classify(text: &str) -> Option<ServerError> {
    let (code, detail) = text.split_once(' ').unwrap_or((text, ""));
    Some(match code {
        "MOVED" => {
            let (slot, endpoint) = detail.split_once(' ')?;
            ServerError::Moved { slot: slot.parse().ok()?, endpoint: endpoint.into() }
        }
        "ASK" => ServerError::Ask { endpoint: detail.split_once(' ')?.1.into() },
        "TRYAGAIN" => ServerError::TryAgain,
        "CLUSTERDOWN" => ServerError::ClusterDown,
        "CROSSSLOT" => ServerError::CrossSlot,
        "NOAUTH" => ServerError::LoginRequired,
        "DENIED" => ServerError::ConnectionRefused,
        "NOPERM" => denial(detail),
        "WRONGTYPE" => ServerError::WrongType,
        "BUSYKEY" => ServerError::KeyExists,
        "NOGROUP" => ServerError::NoSuchGroup,
        "NOQUORUM" => ServerError::NoQuorum,
        "OOM" => ServerError::OutOfMemory,
        "READONLY" => ServerError::ReadOnly,
        "MISCONF" | "LOADING" | "BUSY" | "NOREPLICAS" | "MASTERDOWN" => ServerError::Unavailable,
        "ERR" => generic(detail),
        "@user_script:" => within_script_error(detail),
        _ => return None,
    })
}

/// A user's name comes before this phrase and holds no space, so it cannot pass for the phrase.
fn denial(detail: &str) -> ServerError {
    match detail.split_once(" permissions to ") {
        Some((_, what)) if what.starts_with("access ") => ServerError::KeyDenied,
        _ => ServerError::CommandDenied,
    }
}

/// The errors that have no code of their own, by how they begin.
const OPENINGS: &[(&str, ServerError)] = &[
    ("unknown command", ServerError::UnknownCommand),
    // Upstash's words for the same.
    ("Command is not available", ServerError::UnknownCommand),
    // Redis Enterprise puts `ERR` before the code.
    ("CROSSSLOT ", ServerError::CrossSlot),
    ("wrong number of arguments", ServerError::WrongArity),
    ("syntax error", ServerError::Syntax),
    ("no such key", ServerError::NoSuchKey),
    ("MULTI calls can not be nested", ServerError::NestedMulti),
    ("Command 'multi' not allowed inside a transaction", ServerError::NestedMulti),
    ("max number of clients", ServerError::TooManyClients),
    ("The user executing the script can't access", ServerError::KeyDenied),
    ("The user executing the script can't run", ServerError::CommandDenied),
];

fn generic(detail: &str) -> ServerError {
    if let Some(denied) = detail.strip_prefix("ACL failure in script: ") {
        return denial(denied);
    }
    if detail.starts_with("Error running script") {
        return within_script_error(detail);
    }
    let known = OPENINGS.iter().find(|(opening, _)| detail.starts_with(opening));
    known.map_or(ServerError::Generic, |(_, class)| class.clone())
}

/// Redis 6 puts a script's error after its line, as in `@user_script: 1: -OOM ...`.
fn within_script_error(detail: &str) -> ServerError {
    let inner = detail.split(": ").find_map(|part| classify(part.trim_start_matches('-')));
    inner.unwrap_or(ServerError::Generic)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_name_does_not_decide_what_was_denied() {
        let command = "NOPERM User data-access has no permissions to run the 'set' command";
        assert_eq!(classify(command), Some(ServerError::CommandDenied));
        let key = "NOPERM User run has no permissions to access the 'k' key";
        assert_eq!(classify(key), Some(ServerError::KeyDenied));
    }

    #[test]
    fn redis_6_wraps_the_error_of_a_script() {
        let text = "ERR Error running script (call to f_1): @user_script:1: @user_script: 1: -OOM command not allowed";
        assert_eq!(classify(text), Some(ServerError::OutOfMemory));
        let returned = "@user_script: 3: -OOM command not allowed";
        assert_eq!(classify(returned), Some(ServerError::OutOfMemory));
    }
}

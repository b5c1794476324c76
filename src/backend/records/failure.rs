//! Tells the errors of one key from those that end the job.

use crate::model::{Error, ErrorKind, Result};

/// Errors that every later key would meet too.
const SERVER_WIDE: &[&str] =
    &["OOM", "READONLY", "MISCONF", "LOADING", "BUSY", "NOREPLICAS", "MASTERDOWN"];

/// Why one key failed; or the error itself, if it is one that ends the job.
pub fn reason_for_one_key(error: Error) -> Result<String> {
    let concerns_key = match (error.kind(), error.code()) {
        (ErrorKind::Usage, _) => true,
        (_, Some("NOPERM")) => error.message().contains("access"),
        (_, Some(code)) => {
            // From a script, Redis 6 gives the code after the script's line, with a dash.
            let wrapped = error.message().split(' ').filter_map(|word| word.strip_prefix('-'));
            !wrapped.chain([code]).any(|code| SERVER_WIDE.contains(&code))
        }
        (_, None) => false,
    };
    if concerns_key { Ok(error.message().into()) } else { Err(error) }
}

pub fn is_unknown_command(error: &Error) -> bool {
    error.message().starts_with("ERR unknown command")
}

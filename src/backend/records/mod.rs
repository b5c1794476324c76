//! Reads and writes whole keys as records, on any backend.

mod draft_name;
mod place;
mod read;
mod write;

pub use place::{is_same_place, other_databases};
pub use read::{Batch, Outbox, read};
pub use write::{Policy, Tally, Writer};

use crate::model::{Error, ErrorKind, Result};

/// Errors that every later key would meet too.
const SERVER_WIDE: &[&str] =
    &["OOM", "READONLY", "MISCONF", "LOADING", "BUSY", "NOREPLICAS", "MASTERDOWN"];

/// Why one key failed; or the error itself, if it is one that ends the job.
fn reason_for_one_key(error: Error) -> Result<String> {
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

fn is_unknown_command(error: &Error) -> bool {
    error.message().starts_with("ERR unknown command")
}

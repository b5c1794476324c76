//! Tells the errors of one key from those that end the job.

use crate::model::{Error, ErrorKind, Result, ServerError};

/// Why one key failed; or the error itself, if every later key would meet it too.
pub fn reason_for_one_key(error: Error) -> Result<String> {
    use ServerError::{CommandDenied, OutOfMemory, ReadOnly, Unavailable};
    let ends_job =
        matches!(error.server_error(), Some(CommandDenied | OutOfMemory | ReadOnly | Unavailable));
    match error.kind() {
        ErrorKind::Usage | ErrorKind::Server if !ends_job => Ok(error.message().into()),
        _ => Err(error),
    }
}

//! The one rule for a question that the server will not answer for this user.

use crate::model::{Error, ErrorKind, Reply, Result, ServerError};

/// An ACL denies the command or the key, or the server lacks the command or has it turned off.
pub fn is_denied(error: &Error) -> bool {
    error.is(ServerError::KeyDenied)
        || error.server_error().is_some_and(ServerError::denies_command)
}

/// `None` if the question was denied. Any other error stays one.
pub fn unless_denied(answer: Result<Reply>) -> Result<Option<Reply>> {
    match answer {
        Err(error) if is_denied(&error) => Ok(None),
        answer => answer.map(Some),
    }
}

/// `None` for any error reply. A connection that has failed stays an error.
pub fn unless_refused(answer: Result<Reply>) -> Result<Option<Reply>> {
    match answer {
        Err(error) if error.kind() == ErrorKind::Server => Ok(None),
        answer => answer.map(Some),
    }
}

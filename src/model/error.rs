//! Errors and the exit codes they lead to.

use std::{fmt, io};

use super::ServerError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a command ended, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Done,
    /// The command worked and its answer is no, as with a miss.
    No,
    Usage,
    Failed,
    Incomplete,
    /// The exit code of a program that ran on the user's behalf.
    Child(u8),
    Interrupted,
}

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::No => 1,
            Self::Usage => 2,
            Self::Failed => 3,
            Self::Incomplete => 4,
            Self::Child(code) => code,
            Self::Interrupted => 130,
        }
    }

    /// This exit code, unless printing the result failed. A closed pipe never turns it into 0.
    pub fn after(self, printed: Result<()>) -> Result<Self> {
        match printed {
            Err(error) if error.kind() == ErrorKind::ClosedPipe && self != Self::Done => Ok(self),
            printed => printed.map(|()| self),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The command is wrong as written. Nothing changed.
    Usage,
    /// A guard stopped the command. Nothing changed.
    Refused,
    /// The server answered with an error.
    Server,
    /// A local read or write failed.
    Local,
    /// There is no usable connection, so the request was not sent.
    Unreachable,
    /// The connection failed with the request on its way.
    Lost,
    /// Only part of the answer could be had, as when one of several nodes is down.
    Incomplete,
    Interrupted,
    /// The reader of stdout has closed it.
    ClosedPipe,
}

/// A cause and, where there is one, the next step. Boxed so that results stay small.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq)]
struct Details {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    server_error: Option<ServerError>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), hint: None, server_error: None }))
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    pub fn server(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Server, message)
    }

    pub fn unreachable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unreachable, message)
    }

    pub fn incomplete(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Incomplete, message)
    }

    pub fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// A failed local read or write; `action` reads like "read photo.png".
    pub fn local(action: impl fmt::Display, cause: &io::Error) -> Self {
        if let Some(ours) = cause.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            return ours.clone();
        }
        Self::new(ErrorKind::Local, format!("cannot {action}: {cause}"))
    }

    pub fn read_failed(name: impl fmt::Display, cause: &io::Error) -> Self {
        Self::local(format_args!("read {name}"), cause)
    }

    /// A failed write to stdout, the only output whose reader may stop without that being an error.
    pub fn stdout(cause: &io::Error) -> Self {
        let error = Self::local("write the output", cause);
        match cause.kind() {
            io::ErrorKind::BrokenPipe => error.with_kind(ErrorKind::ClosedPipe),
            _ => error,
        }
    }

    #[must_use]
    pub fn with_hint(mut self, hint: impl Into<Option<String>>) -> Self {
        self.0.hint = hint.into().or(self.0.hint);
        self
    }

    #[must_use]
    pub fn try_this(self, hint: impl Into<String>) -> Self {
        self.with_hint(hint.into())
    }

    #[must_use]
    pub fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    #[must_use]
    pub fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self
    }

    #[must_use]
    pub fn caused_by(mut self, reply: impl Into<Option<ServerError>>) -> Self {
        self.0.server_error = reply.into();
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The error reply behind this error, if it is one that cachectl acts on.
    pub fn server_error(&self) -> Option<&ServerError> {
        self.0.server_error.as_ref()
    }

    pub fn is(&self, reply: ServerError) -> bool {
        self.0.server_error == Some(reply)
    }

    /// For an answer to MULTI: whether it was refused for any reason but being in a transaction already.
    pub fn leaves_no_transaction(&self) -> bool {
        self.kind() == ErrorKind::Server && !self.is(ServerError::NestedMulti)
    }

    pub fn is_connection(&self) -> bool {
        matches!(self.kind(), ErrorKind::Unreachable | ErrorKind::Lost)
    }

    pub fn exit(&self) -> Exit {
        match self.kind() {
            ErrorKind::Usage | ErrorKind::Refused => Exit::Usage,
            ErrorKind::Server | ErrorKind::Local => Exit::Failed,
            ErrorKind::Unreachable | ErrorKind::Lost | ErrorKind::Incomplete => Exit::Incomplete,
            ErrorKind::Interrupted => Exit::Interrupted,
            ErrorKind::ClosedPipe => Exit::Done,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

//! memcached's error replies, parsed once.

use crate::model::{Error, ServerError};
use crate::syntax::escape_controls;

pub fn parse(line: &[u8]) -> Error {
    let error = Error::server(escape_controls(line));
    match line {
        b"ERROR" => Error::server("ERROR: this memcached does not know the command")
            .try_this("TTLs, inspection and binary keys need memcached 1.6.10 or later")
            .caused_by(ServerError::UnknownCommand),
        // Before the login, memcached takes any `set` for a login.
        b"CLIENT_ERROR unauthenticated"
        | b"CLIENT_ERROR authentication failure"
        | b"CLIENT_ERROR bad authentication token"
        | b"CLIENT_ERROR bad authentication token format" => {
            Error::unreachable("this memcached requires a login")
                .try_this("use memcached://user:password@host, or --user with CACHECTL_PASSWORD")
                .caused_by(ServerError::LoginRequired)
        }
        b"SERVER_ERROR object too large for cache" => too_large(),
        _ if line.starts_with(b"ERROR Too many open connections") => {
            Error::unreachable(escape_controls(line))
                .try_this("close idle clients, or restart memcached with a larger -c")
                .caused_by(ServerError::TooManyClients)
        }
        _ if line.to_ascii_lowercase().starts_with(b"server_error out of memory") => error
            .try_this("free some memory, or restart memcached with a larger -m or without -M")
            .caused_by(ServerError::OutOfMemory),
        _ if line.starts_with(b"CLIENT_ERROR cannot increment") => {
            error.caused_by(ServerError::WrongType)
        }
        // As after -F, -X or -W.
        _ if line.ends_with(b"not allowed") => error.caused_by(ServerError::CommandDenied),
        _ => error,
    }
}

pub fn too_large() -> Error {
    Error::server("the value is too large for this memcached; what the key held is unchanged")
        .try_this(
            "its limit is item_size_max in `stats settings`: 1 MB unless it was started with -I",
        )
}

/// memcached does not say why an `append` or `prepend` to an existing key failed.
pub fn cannot_grow() -> Error {
    too_large().reworded(|_| {
        "the longer value is too large for this memcached or its free memory; what the key held is unchanged".into()
    })
}

pub fn contended() -> Error {
    Error::server(
        "the key kept changing, or this memcached runs without CAS (-C); nothing was stored",
    )
}

pub fn redis_only(what: &str) -> Error {
    Error::usage(format!("{what} is only for Redis, and this is memcached"))
}

//! One connection to one server: TCP, Unix, TLS or ssh, with timeouts and interruption.

mod connection;
pub mod interrupt;
mod route;
mod socket;
pub mod ssh;
mod stream;
mod tls;
mod trace;

use std::io;
use std::time::Duration;

pub use connection::Connection;
pub use socket::private_folder;
pub use tls::speaks_tls;

use crate::model::Bytes;

/// Why a connection cannot go on.
#[derive(Debug)]
pub enum Fault {
    Closed,
    Silent(Duration),
    Interrupted,
    /// The start of what came in place of a reply.
    Garbled(Bytes),
    /// The reply is past this limit.
    TooLarge(&'static str),
    Tls {
        cause: String,
        hint: Option<&'static str>,
    },
    /// ssh could not forward the connection, for this reason.
    Ssh(String),
    Io(io::Error),
}

impl Fault {
    pub fn garbled(bytes: &[u8]) -> Self {
        Self::Garbled(bytes[..bytes.len().min(60)].to_vec())
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        match error.kind() {
            BrokenPipe | ConnectionReset | UnexpectedEof => Self::Closed,
            _ => Self::Io(error),
        }
    }
}

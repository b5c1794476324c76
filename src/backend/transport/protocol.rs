//! What a link needs to know about the protocol that a store speaks on it.

use std::time::Duration;

use crate::model::{Error, Kind};
use crate::net::Connection;

pub struct Protocol {
    /// A read of one key, which even a proxy answers.
    pub key_probe: &'static [u8],
    /// A command about the server, on which a proxy closes the connection.
    pub server_probe: &'static [u8],
    /// The other store that sends such bytes in place of a reply.
    pub other_store: fn(&[u8]) -> Option<Kind>,
    /// Asks a server that has ignored a request why, on a new connection.
    pub explain_silence: Option<fn(Connection) -> Option<Error>>,
    /// How long a reader far behind in a pipeline sleeps for each reply, rather than be woken.
    pub nap_per_reply: Duration,
}

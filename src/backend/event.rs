//! An entry in a server's live log of operations, with keys as they are stored.

use std::time::Duration;

use crate::model::{Bytes, Effect};

pub enum Event {
    Operation(Operation),
    /// The server left this many entries out, as it does for a reader that lags.
    Skipped(u64),
}

pub struct Operation {
    /// Since 1970, by the server's clock.
    pub time: Duration,
    /// `None` for what the server does by itself, such as an eviction.
    pub client: Option<String>,
    pub database: u32,
    /// The command and its arguments. memcached logs only the key.
    pub words: Vec<Bytes>,
    /// Set if the log reports it, and there is then exactly one key. Otherwise it is looked up.
    pub effect: Option<Effect>,
    /// Such as a hit or a miss, if the log reports it.
    pub outcome: Option<String>,
    /// Set if it only opens its connection.
    pub greeting: Option<Greeting>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Greeting {
    /// cachectl's own, from a connection that the log tells apart from all others.
    Own,
    Other,
}

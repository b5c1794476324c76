//! The vocabulary that every other module shares: requests, replies, keys and errors.

mod column;
mod contents;
mod error;
mod key;
mod native;
mod output;
pub mod record;
mod reply;
mod request;
mod server_error;

pub use column::{Column, Layout, Priority};
pub use contents::{Contents, Location};
pub use error::{Error, ErrorKind, Exit, Result};
pub use key::{IdleDoubt, KeyInfo, KeyType, Ttl};
pub use native::{CommandInfo, Effect, Keys, KeysInReply, Native, ToWord};
pub use output::Format;
pub use reply::{Highlighted, Item, Reply, Table, Unit, Value};
pub use request::{Count, Expiry, Initial, Request, Store, StoreMode};
pub use server_error::ServerError;

/// Keys and values are any bytes, UTF-8 or not.
pub type Bytes = Vec<u8>;

/// The protocol family of a server. Valkey counts as Redis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Kind {
    Redis,
    #[strum(to_string = "memcached")]
    Memcached,
}

impl Kind {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Redis => "redis",
            Self::Memcached => "memcached",
        }
    }

    pub fn named(name: &[u8]) -> Option<Self> {
        match name.to_ascii_lowercase().as_slice() {
            b"redis" | b"valkey" => Some(Self::Redis),
            b"memcached" | b"memcache" => Some(Self::Memcached),
            _ => None,
        }
    }
}

/// Reads a number, or anything else with a text form, from bytes.
pub fn parse<T: std::str::FromStr>(bytes: &[u8]) -> Option<T> {
    str::from_utf8(bytes).ok()?.parse().ok()
}

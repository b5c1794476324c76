//! How each kind of store is addressed and logged in to, which must be known before it is opened.

use crate::model::Kind;

/// What `-h`, `-p` and `-s` name, and what is meant when no server is named.
pub const DEFAULT_KIND: Kind = Kind::Redis;
/// A file answers as Redis does, whatever wrote it.
pub const FILE_KIND: Kind = Kind::Redis;

/// What follows a URL's scheme.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Host,
    /// Hosts with weights.
    Pool,
    Socket,
    Sentinels,
}

/// Each scheme with its store, what follows it, and whether it means TLS.
pub const SCHEMES: &[(&str, Kind, Layout, bool)] = &[
    ("redis", Kind::Redis, Layout::Host, false),
    ("rediss", Kind::Redis, Layout::Host, true),
    ("redis+unix", Kind::Redis, Layout::Socket, false),
    ("unix", Kind::Redis, Layout::Socket, false),
    ("redis+sentinel", Kind::Redis, Layout::Sentinels, false),
    ("rediss+sentinel", Kind::Redis, Layout::Sentinels, true),
    ("valkey", Kind::Redis, Layout::Host, false),
    ("valkeys", Kind::Redis, Layout::Host, true),
    ("valkey+unix", Kind::Redis, Layout::Socket, false),
    ("valkey+sentinel", Kind::Redis, Layout::Sentinels, false),
    ("memcached", Kind::Memcached, Layout::Pool, false),
    ("memcached+tls", Kind::Memcached, Layout::Pool, true),
    ("memcached+unix", Kind::Memcached, Layout::Socket, false),
    ("memcache", Kind::Memcached, Layout::Pool, false),
    ("memcache+tls", Kind::Memcached, Layout::Pool, true),
    ("memcache+unix", Kind::Memcached, Layout::Socket, false),
];

pub struct Conventions {
    pub default_port: u16,
    pub has_databases: bool,
    /// Clients choose the server for each key, by a hash.
    pub has_pools: bool,
    /// A login needs a user as well as a password.
    pub needs_user: bool,
    /// The variable in which its own client takes the password.
    pub password_variable: Option<&'static str>,
}

impl Conventions {
    pub const fn of(kind: Kind) -> Self {
        match kind {
            Kind::Redis => Self {
                default_port: 6379,
                has_databases: true,
                has_pools: false,
                needs_user: false,
                password_variable: Some("REDISCLI_AUTH"),
            },
            Kind::Memcached => Self {
                default_port: 11211,
                has_databases: false,
                has_pools: true,
                needs_user: true,
                password_variable: None,
            },
        }
    }
}

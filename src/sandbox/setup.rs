//! How the sandbox starts each kind of server, and what it stores there.

use crate::model::Kind;

pub struct Setup {
    /// The first of these that is on `PATH` is run.
    pub programs: &'static [&'static str],
    /// The path of a Unix socket follows them.
    pub options: &'static [&'static str],
    /// A script with sample keys of the types other than strings, if it has such types.
    pub collections: Option<&'static str>,
    /// How PHP's session handler for this server names its keys.
    pub session_prefix: &'static str,
}

impl Setup {
    pub const fn of(kind: Kind) -> Self {
        match kind {
            Kind::Redis => Self {
                programs: &["redis-server", "valkey-server"],
                options: &["--port", "0", "--save", "", "--unixsocketperm", "700", "--unixsocket"],
                collections: Some(include_str!("redis.txt")),
                session_prefix: "PHPREDIS_SESSION:",
            },
            Kind::Memcached => Self {
                programs: &["memcached"],
                // The user only counts when running as root, which memcached otherwise refuses.
                options: &["-u", "root", "-a", "700", "-s"],
                collections: None,
                session_prefix: "memc.sess.key.",
            },
        }
    }
}

//! The error replies that cachectl acts on. Each store parses its own replies into these.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ServerError {
    /// The slot is served at this `host:port`.
    Moved {
        slot: u16,
        endpoint: String,
    },
    /// The slot is migrating to this `host:port`, which answers for this key.
    Ask {
        endpoint: String,
    },
    /// Some of the keys have migrated and some have not.
    TryAgain,
    ClusterDown,
    CrossSlot,
    LoginRequired,
    /// The server takes no connection from us, as in protected mode.
    ConnectionRefused,
    TooManyClients,
    /// An ACL denies this key or channel. Others may be allowed.
    KeyDenied,
    /// An ACL denies the command, whatever its keys.
    CommandDenied,
    UnknownCommand,
    /// A proxy such as twemproxy closed the connection, as it does not pass the command.
    NotProxied,
    WrongArity,
    Syntax,
    WrongType,
    NoSuchKey,
    /// `RESTORE` without `REPLACE` found the key.
    KeyExists,
    NoSuchGroup,
    NestedMulti,
    /// Too few sentinels are reachable to agree on a failover.
    NoQuorum,
    OutOfMemory,
    /// A write reached a replica.
    ReadOnly,
    /// The server is loading, busy with a script, or refuses writes for lack of a disk or replicas.
    Unavailable,
    /// Any other `ERR`, which is also how a server says that a feature is turned off.
    Generic,
}

impl ServerError {
    pub fn is_redirect(&self) -> bool {
        matches!(self, Self::Moved { .. } | Self::Ask { .. })
    }

    /// Whether the server will not run this command for this user, whatever its keys.
    pub fn denies_command(&self) -> bool {
        matches!(
            self,
            Self::CommandDenied
                | Self::UnknownCommand
                | Self::WrongArity
                | Self::Syntax
                | Self::Generic
        )
    }
}

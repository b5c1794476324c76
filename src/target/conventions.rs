//! How each kind of store is addressed and logged in to, which must be known before it is opened.

use crate::model::Kind;

pub struct Conventions {
    pub default_port: u16,
    pub has_databases: bool,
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
                needs_user: false,
                password_variable: Some("REDISCLI_AUTH"),
            },
            Kind::Memcached => Self {
                default_port: 11211,
                has_databases: false,
                needs_user: true,
                password_variable: None,
            },
        }
    }
}

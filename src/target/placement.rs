//! The ways in which memcached clients spread keys over a pool, by their names in `?hash=`.

use super::PoolMember;
use crate::model::{Error, Result};
use crate::syntax::did_you_mean;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Ketama,
    Modula,
    Rendezvous,
    Libmemcached,
    LibmemcachedKetama,
    PhpMemcache,
    Spymemcached,
    SpymemcachedKetama,
    Xmemcached,
    Dalli,
    Gomemcache,
}

impl Placement {
    pub const ALL: [(&str, Self); 11] = [
        ("ketama", Self::Ketama),
        ("modula", Self::Modula),
        ("rendezvous", Self::Rendezvous),
        ("libmemcached", Self::Libmemcached),
        ("libmemcached-ketama", Self::LibmemcachedKetama),
        ("php-memcache", Self::PhpMemcache),
        ("spymemcached", Self::Spymemcached),
        ("spymemcached-ketama", Self::SpymemcachedKetama),
        ("xmemcached", Self::Xmemcached),
        ("dalli", Self::Dalli),
        ("gomemcache", Self::Gomemcache),
    ];

    pub(super) fn named(name: &str) -> Result<Self> {
        let names = Self::ALL.map(|(name, _)| name);
        let found = Self::ALL.into_iter().find(|(known, _)| *known == name);
        found.map(|(_, placement)| placement).ok_or_else(|| {
            Error::usage(format!("the hash must be one of {}", names.join(", ")))
                .try_this("leave it out, and `nodes --detect-hash` finds it")
                .with_hint(did_you_mean(name, names))
        })
    }

    /// False if the members have weights, and its client cannot be given any.
    pub fn suits(self, members: &[PoolMember]) -> bool {
        !matches!(self, Self::Rendezvous | Self::Spymemcached | Self::SpymemcachedKetama)
            || members.iter().all(|member| member.weight == 1)
    }
}

//! The ways in which memcached clients spread keys over a pool, by their names in `?hash=`.

use strum::{EnumIter, EnumString, IntoStaticStr, VariantNames};

use super::PoolMember;
use crate::model::{Error, Result};
use crate::syntax::did_you_mean;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "kebab-case")]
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
    pub(super) fn named(name: &str) -> Result<Self> {
        name.parse().map_err(|_| {
            Error::usage(format!("the hash must be one of {}", Self::VARIANTS.join(", ")))
                .try_this("leave it out, and `nodes --detect-hash` finds it")
                .with_hint(did_you_mean(name, Self::VARIANTS.iter().copied()))
        })
    }

    /// False if the members have weights, and its client cannot be given any.
    pub fn suits(self, members: &[PoolMember]) -> bool {
        !matches!(self, Self::Rendezvous | Self::Spymemcached | Self::SpymemcachedKetama)
            || members.iter().all(|member| member.weight == 1)
    }
}

//! The name of a far key's copy in the near cache.
//!
//! One near cache may serve many servers, databases and prefixes, so the name holds a
//! digest of all that tells one far key from another.

use std::path::absolute;

use md5::{Digest, Md5};

use crate::model::Bytes;
use crate::target::{Address, Servers, Target};

const MARKER: &[u8] = b":cachectl-near:";
/// With the marker and the digest, this fits the 186 bytes that memcached takes of any key.
const LONGEST_STEM: usize = 139;

#[derive(Clone)]
pub struct NearKeys {
    /// It has hashed the far cache's identity.
    hasher: Md5,
    far_prefix: Bytes,
    near_prefix: Bytes,
}

impl NearKeys {
    pub fn new(far: &Target, near: &Target) -> Self {
        // Behind two ssh hosts, one address is two servers.
        let ssh = far.route.ssh.as_ref().map(|ssh| format!("{ssh}\0")).unwrap_or_default();
        let hasher =
            Md5::new_with_prefix(format!("{}\0{}\0{ssh}", identity(&far.servers), far.database));
        Self { hasher, far_prefix: far.prefix.clone(), near_prefix: near.prefix.clone() }
    }

    /// It starts as the far key does, so that access rules and patterns cover it. It is the same
    /// whether or not the start of the key came from `--prefix`, which both levels get.
    pub fn of(&self, key: &[u8]) -> Bytes {
        let stored = [&self.far_prefix, key].concat();
        let digest =
            u128::from_be_bytes(self.hasher.clone().chain_update(&stored).finalize().into());
        let stem = stored.strip_prefix(&self.near_prefix[..]).unwrap_or(&stored);
        let length = stem.len().min(LONGEST_STEM.saturating_sub(self.near_prefix.len()));
        [&stem[..length], MARKER, format!("{digest:032x}").as_bytes()].concat()
    }
}

/// From the target alone, since the near cache must answer while the far one is down.
fn identity(servers: &Servers) -> String {
    let (addresses, service): (Vec<_>, _) = match servers {
        Servers::Seed(address) | Servers::Node(address) => (vec![address], ""),
        Servers::Sentinels { sentinels, service } => (sentinels.iter().collect(), &service[..]),
        Servers::File(path) => return identity(&Servers::Node(Address::Unix(path.clone()))),
        Servers::Pool { members, .. } => {
            (members.iter().map(|member| &member.address).collect(), "")
        }
    };
    let name = |address: &Address| match address {
        Address::Unix(path) => {
            absolute(path).unwrap_or_else(|_| path.clone()).display().to_string()
        }
        Address::Tcp { .. } => address.to_string().to_lowercase(),
    };
    let mut names: Vec<_> = addresses.into_iter().map(name).collect();
    names.sort_unstable();
    format!("{}\0{service}", names.join(","))
}

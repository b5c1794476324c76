//! The way from this machine to a target's servers: through ssh, or to a mapped address.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

use super::address::{Address, Endpoint};
use crate::model::{Error, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    pub ssh: Option<SshDestination>,
    /// Of those that fit an address equally well, the first applies.
    pub mappings: Vec<AddressMapping>,
}

/// What `ssh` takes as its destination. It can pass neither for an option nor for shell syntax.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct SshDestination(String);

/// `FROM=TO`, each a host with or without a port.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct AddressMapping {
    from: Endpoint,
    to: Endpoint,
}

impl Route {
    /// Where to connect in order to reach `address`, if a mapping names another place.
    pub fn mapped(&self, address: &Address) -> Option<Address> {
        let Address::Tcp { host, port } = address else { return None };
        let fitting = self.mappings.iter().filter(|AddressMapping { from, .. }| {
            from.host.eq_ignore_ascii_case(host) && from.port.is_none_or(|from| from == *port)
        });
        let to = &fitting.min_by_key(|mapping| mapping.from.port.is_none())?.to;
        Some(Address::Tcp { host: to.host.clone(), port: to.port.unwrap_or(*port) })
    }

    /// The address that is connected to, from this machine or from the ssh host.
    pub fn end(&self, address: &Address) -> Address {
        self.mapped(address).unwrap_or_else(|| address.clone())
    }

    /// Whether `address` is the socket that `other` leads to, as far as this machine can tell.
    pub fn meets(&self, address: &Address, other: &Self, other_address: &Address) -> bool {
        let (ours, theirs) = (self.end(address), other.end(other_address));
        match (&self.ssh, &other.ssh) {
            (None, None) => ours.resolves_like(&theirs),
            (our_host, their_host) => our_host == their_host && ours == theirs,
        }
    }
}

impl FromStr for SshDestination {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        // ssh may put the user and the host into a ProxyCommand, which a shell runs.
        let is_plain = |part: &str| {
            !part.is_empty()
                && !part.starts_with('-')
                && part.chars().all(|found| found.is_alphanumeric() || "._-+:[]%".contains(found))
        };
        match text.strip_prefix("ssh://").unwrap_or(text).split('@').all(is_plain) {
            true => Ok(Self(text.into())),
            false => Err(Error::usage(
                "an ssh destination is a host, with any user, or ssh://HOST:PORT; options belong in ssh's config file",
            )),
        }
    }
}

impl TryFrom<String> for SshDestination {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for SshDestination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromStr for AddressMapping {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (from, to) =
            text.split_once('=').filter(|(_, to)| !to.contains('=')).ok_or_else(|| {
                Error::usage("an address mapping is FROM=TO, as in 172.17.0.2:6379=localhost:7001")
            })?;
        Ok(Self { from: Endpoint::parse(from)?, to: Endpoint::parse(to)? })
    }
}

impl TryFrom<String> for AddressMapping {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

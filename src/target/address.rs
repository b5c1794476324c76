//! Where one server listens.

use std::fmt;
use std::net::Ipv6Addr;
use std::path::PathBuf;

use super::name_service;
use crate::model::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Address {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

impl Address {
    /// `host`, `host:port` or `[v6]:port`.
    pub fn parse(text: &str, default_port: u16) -> Result<Self> {
        let Endpoint { host, port } = Endpoint::parse(text)?;
        Ok(Self::Tcp { host, port: port.unwrap_or(default_port) })
    }

    pub(super) fn tcp(host: &str, port: u16) -> Result<Self> {
        Ok(Self::Tcp { host: parse_host(host)?, port })
    }

    /// Whether both lead to the same socket, as far as this machine can resolve them.
    pub(super) fn resolves_like(&self, other: &Self) -> bool {
        let resolve = |host: &str, port: u16| name_service::resolve(host, port).unwrap_or_default();
        match (self, other) {
            (Self::Unix(one), Self::Unix(other)) => one
                .canonicalize()
                .is_ok_and(|one| other.canonicalize().is_ok_and(|other| one == other)),
            (Self::Tcp { host, port }, Self::Tcp { host: other_host, port: other_port }) => {
                let theirs = resolve(other_host, *other_port);
                resolve(host, *port).iter().any(|address| theirs.contains(address))
            }
            _ => false,
        }
    }

    pub fn host(&self) -> Option<&str> {
        match self {
            Self::Tcp { host, .. } => Some(host),
            Self::Unix(_) => None,
        }
    }
}

/// A host, with or without a port.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub host: String,
    pub port: Option<u16>,
}

impl Endpoint {
    pub fn parse(text: &str) -> Result<Self> {
        if text.parse::<Ipv6Addr>().is_ok() {
            return Err(Error::usage("an IPv6 address needs brackets, as in [::1]:6379"));
        }
        let Some((host, port)) = text.rsplit_once(':').filter(|_| !text.ends_with(']')) else {
            return Ok(Self { host: parse_host(text)?, port: None });
        };
        match port.parse() {
            Ok(port @ 1..) => Ok(Self { host: parse_host(host)?, port: Some(port) }),
            _ => Err(Error::usage("the port must be a number from 1 to 65535")),
        }
    }
}

fn parse_host(host: &str) -> Result<String> {
    let host = host.trim().trim_matches(['[', ']']);
    // An IPv6 address may end in its zone, as in fe80::1%eth0.
    let is_v6 = host.split('%').next().is_some_and(|ip| ip.parse::<Ipv6Addr>().is_ok());
    match host {
        "" => Err(Error::usage("the host is missing")),
        _ if !is_v6 && host.contains([':', '/', '@', ' ']) => {
            Err(Error::usage("the host must be a name or an IP address, with nothing else in it"))
        }
        _ => Ok(host.into()),
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tcp { host, port } if host.contains(':') => write!(f, "[{host}]:{port}"),
            Self::Tcp { host, port } => write!(f, "{host}:{port}"),
            Self::Unix(path) => path.display().fmt(f),
        }
    }
}

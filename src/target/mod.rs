//! One description of a server, whether it came from a URL, flags or a profile.

mod conventions;
mod flags;
mod location;
mod profile;
mod url;

use std::fmt;
use std::net::ToSocketAddrs;
use std::path::PathBuf;
use std::time::Duration;

use conventions::Conventions;
pub use flags::Flags;
pub use location::{file_named_by, has_dump_ending, is_any_target, is_target, refuse_as_command};
pub use profile::{Profile, profiles};

use crate::model::{Bytes, Error, Kind, Result};

const DEFAULT_HOST: &str = "127.0.0.1";

#[derive(Clone, Debug)]
pub struct Target {
    pub kind: Kind,
    pub servers: Servers,
    pub login: Login,
    pub database: u32,
    /// The user chose `database`, in a URL, with `-n` or with `select`.
    pub names_database: bool,
    pub tls: Option<Tls>,
    pub timeouts: Timeouts,
    pub trace: bool,
    /// Reads leave idle times alone where the server allows it: Redis's `CLIENT NO-TOUCH`.
    pub no_touch: bool,
    pub read_only: bool,
    /// Scans and exports read a dump that the servers stream.
    pub snapshot: bool,
    pub prefix: Bytes,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Servers {
    /// One server, which may turn out to be a member of a cluster.
    Seed(Address),
    /// One server, and never another.
    Node(Address),
    Sentinels {
        sentinels: Vec<Address>,
        service: String,
    },
    Pool {
        members: Vec<PoolMember>,
        placement: Option<Placement>,
    },
    /// No server, but a dump, an archive or a folder of them.
    File(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Address {
    Tcp { host: String, port: u16 },
    Unix(PathBuf),
}

#[derive(Clone, Debug, PartialEq)]
pub struct PoolMember {
    pub address: Address,
    pub weight: u16,
}

/// How the application's client spreads keys over a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Ketama,
    Modula,
    Rendezvous,
}

#[derive(Clone, Debug, Default)]
pub struct Login {
    pub user: Option<Bytes>,
    pub password: Option<Secret>,
}

/// A password, which cannot be printed by accident.
#[derive(Clone)]
pub struct Secret(Bytes);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tls {
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub server_name: Option<String>,
    pub insecure: bool,
    /// The host that the user named, whose certificate is also accepted from the nodes that it announces.
    pub seed_name: Option<String>,
}

/// `None` waits for ever.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timeouts {
    pub connect: Option<Duration>,
    pub reply: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    /// The user named no server.
    Default,
    Given,
    Profile {
        name: String,
        color: Option<colored::Color>,
        has_prefix: bool,
    },
    Sandbox,
}

impl Target {
    pub fn new(kind: Kind, servers: Servers) -> Self {
        Self {
            kind,
            servers,
            login: Login::default(),
            database: 0,
            names_database: false,
            tls: None,
            timeouts: Timeouts::DEFAULT,
            trace: false,
            no_touch: false,
            read_only: false,
            snapshot: false,
            prefix: Bytes::new(),
            origin: Origin::Given,
        }
    }

    /// A file answers as Redis does, whatever wrote it.
    pub fn file(path: PathBuf) -> Self {
        Self::new(Kind::Redis, Servers::File(path))
    }

    pub fn is_file(&self) -> bool {
        matches!(self.servers, Servers::File(_))
    }

    /// As in "Redis", or "file".
    pub fn kind_name(&self) -> String {
        if self.is_file() { "file".into() } else { self.kind.to_string() }
    }

    /// The server that is meant when none is named.
    pub fn local() -> Self {
        let address = Address::Tcp { host: DEFAULT_HOST.into(), port: default_port(Kind::Redis) };
        Self { origin: Origin::Default, ..Self::new(Kind::Redis, Servers::Seed(address)) }
    }

    /// The same login and settings, for one server of the deployment.
    #[must_use]
    pub fn at(&self, address: Address) -> Self {
        Self { servers: Servers::Node(address), ..self.clone() }
    }

    /// The same target for a tool's own connections, whose reads are not a use of the keys.
    #[must_use]
    pub fn without_touching(&self) -> Self {
        Self { no_touch: true, ..self.clone() }
    }

    #[must_use]
    pub fn in_database(&self, database: u32) -> Self {
        Self { database, names_database: true, ..self.clone() }
    }

    /// As `at`, for the `HOST:PORT` that a user gives to `--node`.
    pub fn narrowed(&self, node: &str) -> Result<Self> {
        let address = match node.starts_with('/') {
            true => Address::Unix(node.into()),
            false => Address::parse(node, default_port(self.kind))
                .map_err(|error| error.reworded(|why| format!("--node takes HOST:PORT: {why}")))?,
        };
        match &self.servers {
            Servers::Pool { members, .. }
                if members.iter().all(|member| member.address != address) =>
            {
                Err(Error::usage(format!("{address} is not in the pool {}", self.servers)))
            }
            Servers::File(_) => Err(Error::usage("a file has no nodes, so --node does not apply")),
            _ => Ok(self.at(address)),
        }
    }

    /// A short name for prompts and messages, with no login in it.
    pub fn label(&self) -> String {
        match &self.origin {
            Origin::Profile { name, .. } => format!("@{name} ({})", self.servers),
            Origin::Sandbox => "sandbox".into(),
            Origin::Default | Origin::Given => self.servers.to_string(),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.kind_name(), self.label())?;
        if self.database != 0 {
            write!(f, ", database {}", self.database)?;
        }
        Ok(())
    }
}

impl fmt::Display for Servers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Seed(address) | Self::Node(address) => address.fmt(f),
            Self::File(path) => path.display().fmt(f),
            Self::Sentinels { service, .. } => write!(f, "{service} (by sentinel)"),
            Self::Pool { members, .. } => f.write_str(
                &members
                    .iter()
                    .map(|member| member.address.to_string())
                    .collect::<Vec<_>>()
                    .join(","),
            ),
        }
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

impl Address {
    /// Whether both lead to the same socket, as far as this machine can resolve them.
    pub fn resolves_like(&self, other: &Self) -> bool {
        let resolve = |host: &str, port: u16| {
            Vec::from_iter((host, port).to_socket_addrs().into_iter().flatten())
        };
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

impl Timeouts {
    pub const DEFAULT: Self =
        Self { connect: Some(Duration::from_secs(5)), reply: Some(Duration::from_secs(30)) };

    /// One limit for both; zero means none.
    pub fn both(limit: Duration) -> Self {
        let limit = Some(limit).filter(|limit| !limit.is_zero());
        Self { connect: limit, reply: limit }
    }
}

impl Secret {
    pub fn new(bytes: impl Into<Bytes>) -> Self {
        Self(bytes.into())
    }

    pub fn expose(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("***")
    }
}

fn default_port(kind: Kind) -> u16 {
    Conventions::of(kind).default_port
}

//! One description of a server, whether it came from a URL, flags or a profile.

mod address;
mod conventions;
mod flags;
mod location;
mod login;
mod name_service;
mod parameters;
mod placement;
mod profile;
mod route;
mod tls;
mod url;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use itertools::Itertools;

pub use address::Address;
use conventions::{Conventions, DEFAULT_KIND, FILE_KIND};
pub use flags::Flags;
pub use location::{file_named_by, has_dump_ending, is_any_target, is_target, refuse_as_command};
pub use login::{Login, Secret};
pub use name_service::{resolve, use_built_in_name_services};
pub use placement::Placement;
pub use profile::{Profile, profiles};
pub use route::{AddressMapping, Route, SshDestination};
pub use tls::Tls;

use crate::model::{Bytes, Error, Kind, Result};
use crate::syntax::quote_if_needed;

const DEFAULT_HOST: &str = "127.0.0.1";

#[derive(Clone, Debug)]
pub struct Target {
    pub kind: Kind,
    pub servers: Servers,
    /// Who announced the one server in `servers`.
    pub announcer: Option<Announcer>,
    pub route: Route,
    pub login: Login,
    /// The sentinels' own login.
    pub sentinel_login: Login,
    pub database: u32,
    /// The user chose `database`, in a URL, with `-n` or with `select`.
    pub names_database: bool,
    pub tls: Option<Tls>,
    pub timeouts: Timeouts,
    pub trace: bool,
    /// Reads leave idle times alone where the server allows it: Redis's `CLIENT NO-TOUCH`.
    pub no_touch: bool,
    /// The user asked for RESP3, with `-3` or `hello 3`. Only the session's own connections use it.
    pub resp3: bool,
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
    /// A lone member is a configuration endpoint, which lists the real ones.
    Pool {
        members: Vec<PoolMember>,
        placement: Option<Placement>,
    },
    /// No server, but a dump, an archive or a folder of them.
    File(PathBuf),
}

#[derive(Clone, Debug, PartialEq)]
pub struct PoolMember {
    pub address: Address,
    pub weight: u16,
}

/// What told of a server that the user did not name.
#[derive(Clone, Debug, PartialEq)]
pub enum Announcer {
    /// The node of a cluster, or the primary, that the user did name.
    Server(Address),
    Sentinels,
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
            announcer: None,
            route: Route::default(),
            login: Login::default(),
            sentinel_login: Login::default(),
            database: 0,
            names_database: false,
            tls: None,
            timeouts: Timeouts::DEFAULT,
            trace: false,
            no_touch: false,
            resp3: false,
            read_only: false,
            snapshot: false,
            prefix: Bytes::new(),
            origin: Origin::Given,
        }
    }

    pub fn file(path: PathBuf) -> Self {
        Self::new(FILE_KIND, Servers::File(path))
    }

    pub fn is_file(&self) -> bool {
        matches!(self.servers, Servers::File(_))
    }

    /// Whether scans and exports read a file or a snapshot, and not a live server.
    pub fn reads_dumps(&self) -> bool {
        self.is_file() || self.snapshot
    }

    /// As in "Redis", or "file".
    pub fn kind_name(&self) -> String {
        if self.is_file() { "file".into() } else { self.kind.to_string() }
    }

    /// The server that is meant when none is named.
    pub fn local() -> Self {
        let address = Address::Tcp { host: DEFAULT_HOST.into(), port: default_port(DEFAULT_KIND) };
        Self { origin: Origin::Default, ..Self::new(DEFAULT_KIND, Servers::Seed(address)) }
    }

    /// The same login and settings, for one server of the deployment.
    #[must_use]
    pub fn at(&self, address: Address) -> Self {
        let announcer = self.announcer_of(&address);
        Self { servers: Servers::Node(address), announcer, ..self.clone() }
    }

    /// As `at`, for a sentinel, which has its own login or none, and no databases.
    #[must_use]
    pub fn at_sentinel(&self, address: Address) -> Self {
        Self { login: self.sentinel_login.clone(), database: 0, ..self.at(address) }
    }

    /// Whether both name the same servers, and reach them the same way.
    pub fn has_servers_of(&self, other: &Self) -> bool {
        self.servers == other.servers && self.route == other.route
    }

    /// `None` for an address that the user gave.
    pub fn announcer_of(&self, address: &Address) -> Option<Announcer> {
        match &self.servers {
            Servers::Seed(seed) if seed != address => Some(Announcer::Server(seed.clone())),
            Servers::Sentinels { sentinels, .. } if !sentinels.contains(address) => {
                Some(Announcer::Sentinels)
            }
            _ => self.announcer.clone(),
        }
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
                if self.servers.configuration_endpoint().is_none()
                    && members.iter().all(|member| member.address != address) =>
            {
                Err(Error::usage(format!("{address} is not in the pool {}", self.servers)))
            }
            Servers::File(_) => Err(Error::usage("a file has no nodes, so --node does not apply")),
            _ => Ok(Self { announcer: None, ..self.at(address) }),
        }
    }

    /// For a question about keys, as in " under the prefix `a:`". It is empty with no prefix.
    pub fn under_prefix(&self) -> String {
        match &self.prefix[..] {
            [] => String::new(),
            prefix => format!(" under the prefix `{}`", quote_if_needed(prefix)),
        }
    }

    /// A short name for prompts and messages, with no login in it.
    pub fn label(&self) -> String {
        let place = match &self.route.ssh {
            Some(ssh) if !self.is_file() => format!("{} via {ssh}", self.servers),
            _ => self.servers.to_string(),
        };
        match &self.origin {
            Origin::Profile { name, .. } => format!("@{name} ({place})"),
            Origin::Sandbox => "sandbox".into(),
            Origin::Default | Origin::Given => place,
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

impl Servers {
    pub fn configuration_endpoint(&self) -> Option<&Address> {
        match self {
            Self::Pool { members, .. } if members.len() == 1 => Some(&members[0].address),
            _ => None,
        }
    }
}

impl fmt::Display for Servers {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Seed(address) | Self::Node(address) => address.fmt(f),
            Self::File(path) => path.display().fmt(f),
            Self::Sentinels { service, .. } => write!(f, "{service} (by sentinel)"),
            Self::Pool { members, .. } => {
                members.iter().map(|member| &member.address).format(",").fmt(f)
            }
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

fn default_port(kind: Kind) -> u16 {
    Conventions::of(kind).default_port
}

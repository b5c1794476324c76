//! The connection flags, as redis-cli spells them, and how they combine with URLs and profiles.

use std::env;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use super::{
    Address, AddressMapping, Conventions, DEFAULT_HOST, DEFAULT_KIND, Origin, Secret, Servers,
    SshDestination, Target, Tls, default_port, profile, url,
};
use crate::model::{Error, Result};
use crate::signals;

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Connecting", about = None, long_about = None)]
pub struct Flags {
    /// A server's URL, a @profile or a dump [env: CACHECTL_URL]
    #[arg(short, long, value_name = "TARGET", value_hint = clap::ValueHint::AnyPath)]
    pub url: Option<String>,
    /// Redis host; a bare -h prints help
    #[arg(short, long)]
    host: Option<String>,
    /// Redis port
    #[arg(short, long)]
    port: Option<u16>,
    /// Redis Unix socket
    #[arg(short, long, value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Redis database number
    #[arg(short = 'n', long = "db", value_name = "N")]
    database: Option<u32>,
    /// User to log in as
    #[arg(long, value_name = "NAME")]
    user: Option<OsString>,
    /// Password; CACHECTL_PASSWORD keeps it out of the process list
    #[arg(short = 'a', long = "pass", value_name = "PASSWORD", allow_hyphen_values = true)]
    password: Option<OsString>,
    /// Ask for the password
    #[arg(long)]
    askpass: bool,
    /// Connect through this ssh host, as in ops@bastion
    #[arg(long, value_name = "DESTINATION")]
    ssh: Option<SshDestination>,
    /// Reach the address FROM at TO; may be repeated
    #[arg(long, value_name = "FROM=TO")]
    map_address: Vec<AddressMapping>,
    /// Use TLS
    #[arg(long)]
    tls: bool,
    #[command(flatten)]
    tls_settings: Tls,
    /// Accepted as in redis-cli; a cluster is detected anyway
    #[arg(short = 'c', hide = true)]
    _cluster: bool,
    #[arg(long = "no-auth-warning", hide = true)]
    _no_auth_warning: bool,
}

impl Flags {
    /// The server that the flags and the environment name.
    pub fn target(&self) -> Result<Target> {
        let mut target = match (&self.url, self.address()?) {
            (Some(_), Some(_)) => {
                return Err(Error::usage("-h, -p and -s cannot be combined with a URL or profile"));
            }
            (Some(name), None) => self.named(name)?,
            (None, Some(address)) => Target::new(DEFAULT_KIND, Servers::Seed(address)),
            (None, None) => match variable("CACHECTL_URL") {
                Some(name) => self
                    .named(&name.to_string_lossy())
                    .map_err(|error| error.reworded(|why| format!("CACHECTL_URL: {why}")))?,
                None => Target::local(),
            },
        };
        let conventions = Conventions::of(target.kind);
        if self.database.is_some() && !conventions.has_databases {
            let why = format!("{} has no databases, so -n does not apply", target.kind);
            return Err(Error::usage(why));
        }
        if let Some(database) = self.database {
            target = target.in_database(database);
        }
        if self.tls {
            target.tls.get_or_insert_default();
        }
        let has_settings = Tls { insecure: false, ..self.tls_settings.clone() } != Tls::default();
        if has_settings && target.tls.is_none() {
            return Err(Error::usage("TLS settings were given for a plain connection")
                .try_this("add --tls, or use a rediss:// or memcached+tls:// URL"));
        }
        self.complete_tls(&mut target);
        self.complete_route(&mut target);
        let from_environment =
            variable("CACHECTL_PASSWORD").or_else(|| variable(conventions.password_variable?));
        let secret = |text: OsString| Secret::new(text.into_encoded_bytes());
        let sentinels = &mut target.sentinel_login.password;
        *sentinels =
            sentinels.take().or_else(|| variable("CACHECTL_SENTINEL_PASSWORD").map(secret));
        let login = &mut target.login;
        // Where a login needs a user and there is none, the variable is meant for another server.
        let wanted = !conventions.needs_user || self.user.is_some() || login.user.is_some();
        let given = [
            self.password.clone().map(secret),
            login.password.clone(),
            from_environment.filter(|_| wanted).map(secret),
        ];
        let first = given.into_iter().flatten().find(|password| !password.expose().is_empty());
        login.password = first.or(login.password.take());
        if self.askpass {
            login.password = Some(ask_password(&target.servers)?);
        }
        complete_login(target, self.user.clone())
    }

    /// A second server, as for `connect` or `transfer`. A URL shares the flags for TLS and the
    /// route, and never the login.
    pub fn other_target(&self, name: &str) -> Result<Target> {
        let mut target = Self::default().named(name)?;
        if target.origin == Origin::Given {
            self.complete_tls(&mut target);
            self.complete_route(&mut target);
        } else {
            Self::default().complete_tls(&mut target);
        }
        complete_login(target, None)
    }

    /// Whether they pick a server, database or login, which a sandbox would silently ignore.
    pub fn names_a_server(&self) -> bool {
        let has_address = self.url.is_some()
            || self.host.is_some()
            || self.port.is_some()
            || self.socket.is_some()
            || self.ssh.is_some();
        has_address || self.database.is_some() || self.user.is_some() || self.password.is_some()
    }

    fn named(&self, name: &str) -> Result<Target> {
        match name.strip_prefix('@') {
            Some(profile) => profile::load(profile, self.password.is_none() && !self.askpass),
            None => url::parse(name),
        }
    }

    fn address(&self) -> Result<Option<Address>> {
        match (&self.socket, &self.host, self.port) {
            (None, None, None) => Ok(None),
            (None, host, port) => {
                let host = host.as_deref().unwrap_or(DEFAULT_HOST);
                let address = Address::tcp(host, port.unwrap_or(default_port(DEFAULT_KIND)));
                let hint = "give the port with -p, or a whole URL with -u";
                address.map(Some).map_err(|error| error.try_this(hint))
            }
            (Some(path), None, None) => Ok(Some(Address::Unix(path.clone()))),
            (Some(_), ..) => Err(Error::usage("-s cannot be combined with -h or -p")),
        }
    }

    fn complete_route(&self, target: &mut Target) {
        let route = &mut target.route;
        route.ssh = self.ssh.clone().or(route.ssh.take());
        route.mappings = [&self.map_address[..], &route.mappings].concat();
    }

    fn complete_tls(&self, target: &mut Target) {
        let seed = match &target.servers {
            Servers::Seed(address) => Some(address),
            Servers::Sentinels { sentinels, .. } => sentinels.first(),
            Servers::Node(_) | Servers::Pool { .. } | Servers::File(_) => None,
        };
        let seed_name = seed.and_then(Address::host).map(String::from);
        let ours = Tls { seed_name, ..self.tls_settings.clone() };
        target.tls = target.tls.take().map(|tls| ours.or(tls));
    }
}

/// Makes sure that a user has a password, and that a password has a user where one is needed.
fn complete_login(mut target: Target, user: Option<OsString>) -> Result<Target> {
    if target.sentinel_login.user.is_some() && target.sentinel_login.password.is_none() {
        return Err(Error::unreachable("there is a user for the sentinels but no password")
            .try_this("set CACHECTL_SENTINEL_PASSWORD"));
    }
    let (login, needs_user) = (&mut target.login, Conventions::of(target.kind).needs_user);
    if let Some(user) = user {
        login.user = Some(user.into_encoded_bytes());
    } else if !needs_user && login.password.is_none() {
        // As in redis-cli, the lone word in `redis://word@host` is then the password.
        login.password = login.user.take().map(Secret::new);
    }
    match (&login.user, &login.password) {
        (Some(_), None) if io::stdin().is_terminal() => {
            login.password = Some(ask_password(&target.servers)?)
        }
        (Some(_), None) => {
            return Err(Error::unreachable("there is a user but no password")
                .try_this("set CACHECTL_PASSWORD, or add --askpass"));
        }
        (None, Some(_)) if needs_user => {
            let why = format!("a {} login needs a user as well as a password", target.kind);
            return Err(Error::usage(why).try_this("add --user NAME"));
        }
        _ => {}
    }
    Ok(target)
}

fn ask_password(servers: &Servers) -> Result<Secret> {
    let typed =
        signals::during_prompt(|| rpassword::prompt_password(format!("Password for {servers}: ")));
    typed.map(Secret::new).map_err(|error| {
        Error::unreachable(format!("cannot ask for the password: {error}"))
            .try_this("without a terminal, set CACHECTL_PASSWORD")
    })
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

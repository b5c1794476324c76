//! Reads a target's URL. URL libraries take one host, and pools and sentinels list several.

use std::ffi::OsStr;
use std::net::Ipv6Addr;
use std::os::unix::ffi::OsStrExt;

use percent_encoding::percent_decode_str;

use super::{
    Address, Conventions, Login, Placement, PoolMember, Secret, Servers, Target, Tls, default_port,
};
use crate::model::{Bytes, Error, Kind, Result};
use crate::syntax::did_you_mean;

const SENTINEL_PORT: u16 = 26379;

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Hosts,
    Socket,
    Sentinels,
}

/// Each scheme with its backend, what follows it, and whether it means TLS.
const SCHEMES: &[(&str, Kind, Layout, bool)] = &[
    ("redis", Kind::Redis, Layout::Hosts, false),
    ("rediss", Kind::Redis, Layout::Hosts, true),
    ("redis+unix", Kind::Redis, Layout::Socket, false),
    ("redis+sentinel", Kind::Redis, Layout::Sentinels, false),
    ("rediss+sentinel", Kind::Redis, Layout::Sentinels, true),
    ("valkey", Kind::Redis, Layout::Hosts, false),
    ("valkeys", Kind::Redis, Layout::Hosts, true),
    ("valkey+unix", Kind::Redis, Layout::Socket, false),
    ("valkey+sentinel", Kind::Redis, Layout::Sentinels, false),
    ("memcached", Kind::Memcached, Layout::Hosts, false),
    ("memcached+tls", Kind::Memcached, Layout::Hosts, true),
    ("memcached+unix", Kind::Memcached, Layout::Socket, false),
    ("memcache", Kind::Memcached, Layout::Hosts, false),
    ("memcache+tls", Kind::Memcached, Layout::Hosts, true),
    ("memcache+unix", Kind::Memcached, Layout::Socket, false),
];

/// Errors never quote the URL: in a mistyped one, there is no telling which part is the password.
pub fn parse(url: &str) -> Result<Target> {
    if let Some(path) = super::file_named_by(url.as_bytes()) {
        return Ok(Target::file(path));
    }
    parse_parts(url.trim())
        .map_err(|error| error.reworded(|why| format!("cannot use the URL: {why}")))
}

fn parse_parts(url: &str) -> Result<Target> {
    let example = "write it as redis://host:6379, memcached://host:11211 or @profile";
    let (scheme, rest) =
        url.split_once("://").ok_or_else(|| Error::usage("it has no scheme").try_this(example))?;
    let &(_, kind, layout, tls) =
        SCHEMES.iter().find(|(name, ..)| name.eq_ignore_ascii_case(scheme)).ok_or_else(|| {
            Error::usage("the scheme is unknown")
                .try_this(example)
                .with_hint(did_you_mean(scheme, SCHEMES.iter().map(|scheme| scheme.0)))
        })?;
    // The last `@` ends the login, so a password may hold `@` and `/` unescaped.
    let (login, rest) = match rest.rsplit_once('@') {
        Some((login, rest)) if !(layout == Layout::Socket && login.starts_with('/')) => {
            (parse_login(login), rest)
        }
        _ => (Login::default(), rest),
    };
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (hosts, path) = rest.split_once('/').unwrap_or((rest, ""));
    let path = path.trim_end_matches('/');
    let (servers, database) = match (layout, kind) {
        (Layout::Socket, _) if !hosts.is_empty() || path.is_empty() => {
            return Err(Error::usage("it needs an absolute path")
                .try_this(format!("write it as {scheme}:///path/to/socket")));
        }
        (Layout::Socket, _) => {
            (Servers::Seed(Address::Unix(OsStr::from_bytes(&decoded(rest)).into())), "")
        }
        (Layout::Sentinels, _) => parse_sentinels(hosts, path)?,
        (Layout::Hosts, Kind::Memcached) => (parse_pool(hosts)?, path),
        (Layout::Hosts, Kind::Redis) if hosts.contains(',') => {
            return Err(Error::usage("it lists several hosts")
                .try_this("name any one node of a cluster; the others are found from it"));
        }
        (Layout::Hosts, Kind::Redis) => {
            (Servers::Seed(Address::parse(hosts, default_port(kind))?), path)
        }
    };
    let mut target = Target { login, tls: tls.then(Tls::default), ..Target::new(kind, servers) };
    let parameters = query
        .split('&')
        .filter(|pair| !pair.is_empty())
        .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let mut seen = std::collections::HashSet::new();
    for (name, value) in parameters.chain((!database.is_empty()).then_some(("db", database))) {
        if !seen.insert(name) {
            return Err(Error::usage("it gives the database or the hash twice"));
        }
        apply_parameter(&mut target, name, value)?;
    }
    Ok(target)
}

fn parse_login(login: &str) -> Login {
    let (user, password) = match login.split_once(':') {
        Some(("", "")) => ("", None),
        Some((user, password)) => (user, Some(password)),
        None => (login, None),
    };
    Login {
        user: (!user.is_empty()).then(|| decoded(user)),
        password: password.map(decoded).map(Secret::new),
    }
}

fn parse_sentinels<'a>(hosts: &str, path: &'a str) -> Result<(Servers, &'a str)> {
    let (service, database) = path.split_once('/').unwrap_or((path, ""));
    if service.is_empty() {
        return Err(Error::usage("it names no service")
            .try_this("write it as redis+sentinel://host:26379/service"));
    }
    let sentinels =
        hosts.split(',').map(|host| Address::parse(host, SENTINEL_PORT)).collect::<Result<_>>()?;
    Ok((
        Servers::Sentinels {
            sentinels,
            service: String::from_utf8_lossy(&decoded(service)).into(),
        },
        database,
    ))
}

fn parse_pool(hosts: &str) -> Result<Servers> {
    let mut members: Vec<PoolMember> = Vec::new();
    for host in hosts.split(',') {
        let colons = host.rsplit(']').next().unwrap_or(host).matches(':').count();
        let (host, weight) = host.rsplit_once(':').filter(|_| colons == 2).unwrap_or((host, "1"));
        let weight = weight.parse().ok().filter(|weight| *weight > 0);
        let weight =
            weight.ok_or_else(|| Error::usage("a weight must be a number from 1 to 65535"))?;
        let address = Address::parse(host, default_port(Kind::Memcached))?;
        if members.iter().any(|member| member.address == address) {
            return Err(Error::usage(format!("it lists {address} twice")));
        }
        members.push(PoolMember { address, weight });
    }
    Ok(match members.as_slice() {
        [only] => Servers::Seed(only.address.clone()),
        _ => Servers::Pool { members, placement: None },
    })
}

fn apply_parameter(target: &mut Target, name: &str, value: &str) -> Result<()> {
    match (target.kind, name) {
        (kind, "db") if Conventions::of(kind).has_databases => {
            let number = value.parse().map_err(|_| Error::usage("the database is not a number"))?;
            *target = target.in_database(number);
        }
        (kind, "db") => return Err(Error::usage(format!("{kind} has no databases"))),
        (Kind::Memcached, "hash") => {
            let named = match value.to_ascii_lowercase().as_str() {
                "ketama" => Placement::Ketama,
                "modula" => Placement::Modula,
                "rendezvous" => Placement::Rendezvous,
                _ => return Err(Error::usage("the hash must be ketama, modula or rendezvous")),
            };
            if let Servers::Pool { members, placement } = &mut target.servers {
                if named == Placement::Rendezvous && members.iter().any(|member| member.weight != 1)
                {
                    return Err(Error::usage("rendezvous hashing has no weights"));
                }
                *placement = Some(named);
            }
        }
        _ => {
            return Err(Error::usage(format!(
                "`{name}` is not a parameter; Redis takes `db` and memcached `hash`"
            )));
        }
    }
    Ok(())
}

fn decoded(text: &str) -> Bytes {
    percent_decode_str(text).collect()
}

impl Address {
    /// `host`, `host:port` or `[v6]:port`.
    pub fn parse(text: &str, default_port: u16) -> Result<Self> {
        if text.parse::<Ipv6Addr>().is_ok() {
            return Err(Error::usage("an IPv6 address needs brackets, as in [::1]:6379"));
        }
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|port| *port != 0)),
            None => (text, Some(default_port)),
        };
        let port = port.ok_or_else(|| Error::usage("the port must be a number from 1 to 65535"))?;
        Self::tcp(host, port)
    }

    pub(super) fn tcp(host: &str, port: u16) -> Result<Self> {
        let host = host.trim().trim_matches(['[', ']']);
        // An IPv6 address may end in its zone, as in fe80::1%eth0.
        let is_v6 = host.split('%').next().is_some_and(|ip| ip.parse::<Ipv6Addr>().is_ok());
        match host {
            "" => Err(Error::usage("the host is missing")),
            _ if !is_v6 && host.contains([':', '/', '@', ' ']) => Err(Error::usage(
                "the host must be a name or an IP address, with nothing else in it",
            )),
            _ => Ok(Self::Tcp { host: host.into(), port }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_percent_decoded() {
        let target = parse("REDISS://app:p%40ss/w@rd@[::1]:7000/3").unwrap();
        assert_eq!(target.login.user.as_deref(), Some(&b"app"[..]));
        assert_eq!(target.login.password.unwrap().expose(), b"p@ss/w@rd");
        assert_eq!((target.servers.to_string().as_str(), target.database), ("[::1]:7000", 3));
        assert!(target.tls.is_some());
    }

    #[test]
    fn sockets_sentinels_and_pools_have_their_own_forms() {
        let socket = parse("redis+unix:///run/a@b.sock?db=2").unwrap();
        assert_eq!(
            (socket.servers, socket.database),
            (Servers::Seed(Address::Unix("/run/a@b.sock".into())), 2)
        );
        let sentinels = parse("redis+sentinel://a,b:1/main/4").unwrap();
        assert!(
            matches!(sentinels.servers, Servers::Sentinels { sentinels, .. } if sentinels[0].to_string() == "a:26379")
        );
        let Servers::Pool { members, placement } =
            parse("memcached://a,b:1:3?hash=ketama").unwrap().servers
        else {
            panic!()
        };
        assert_eq!((members[1].address.to_string().as_str(), members[1].weight), ("b:1", 3));
        assert_eq!(placement, Some(Placement::Ketama));
    }

    #[test]
    fn errors_never_show_the_password() {
        for url in [
            "redis://u:hunter2@h:x",
            "redi://u:hunter2@h",
            "redis://:hunter2@h/db",
            "redis://h?password=hunter2",
            "redis://h?pw=hunter2",
            "redis://u:hunter2",
            "redis://u:hunter2:6379",
            "memcached://u:hunter2:11211",
            "u:hunter2@h",
            "memcached://u:hunter2@h/1",
        ] {
            assert!(!format!("{:?}", parse(url).unwrap_err()).contains("hunter2"), "{url}");
        }
    }
}

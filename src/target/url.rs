//! Reads a target's URL. URL libraries take one host, and pools and sentinels list several.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::conventions::{Layout, SCHEMES};
use super::parameters::{self, decoded};
use super::{Address, Login, PoolMember, Secret, Servers, Target, Tls, default_port};
use crate::model::{Error, Result};
use crate::syntax::did_you_mean;

const SENTINEL_PORT: u16 = 26379;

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
    // The last `@` before any parameters ends the login, so a password may hold `@` and `/` unescaped.
    let (login, rest) = match rest[..parameters::start(rest).unwrap_or(rest.len())].rfind('@') {
        Some(at) if !(layout == Layout::Socket && rest.starts_with('/')) => {
            (parse_login(&rest[..at]), &rest[at + 1..])
        }
        _ => (Login::default(), rest),
    };
    let (rest, is_insecure) = match rest.rsplit_once('#') {
        Some((before, "insecure")) => (before, true),
        // A socket's name may have a `#` in it.
        Some(_) if layout != Layout::Socket || rest.contains('?') => {
            return Err(Error::usage("only `insecure` may follow a `#`")
                .try_this("in a parameter's value, write # as %23"));
        }
        _ => (rest, false),
    };
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (hosts, path) = rest.split_once('/').unwrap_or((rest, ""));
    let path = path.trim_end_matches('/');
    let (servers, database) = match layout {
        Layout::Socket if !hosts.is_empty() || path.is_empty() => {
            return Err(Error::usage("it needs an absolute path")
                .try_this(format!("write it as {scheme}:///path/to/socket")));
        }
        Layout::Socket => {
            (Servers::Seed(Address::Unix(OsStr::from_bytes(&decoded(rest)).into())), "")
        }
        Layout::Sentinels => parse_sentinels(hosts, path)?,
        Layout::Pool => (parse_pool(hosts, default_port(kind))?, path),
        Layout::Host if hosts.contains(',') => {
            return Err(Error::usage("it lists several hosts")
                .try_this("name any one node of a cluster; the others are found from it"));
        }
        Layout::Host => (Servers::Seed(Address::parse(hosts, default_port(kind))?), path),
    };
    let mut target = Target { login, tls: tls.then(Tls::default), ..Target::new(kind, servers) };
    let database = (!database.is_empty()).then_some(("db", database));
    let insecure = is_insecure.then_some(("ssl_cert_reqs", "none"));
    parameters::apply(&mut target, parameters::pairs(query).chain(database).chain(insecure))?;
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
    let service = String::from_utf8_lossy(&decoded(service)).into();
    Ok((Servers::Sentinels { sentinels, service }, database))
}

fn parse_pool(hosts: &str, port: u16) -> Result<Servers> {
    let mut members: Vec<PoolMember> = Vec::new();
    for host in hosts.split(',') {
        let colons = host.rsplit(']').next().unwrap_or(host).matches(':').count();
        let (host, weight) = host.rsplit_once(':').filter(|_| colons == 2).unwrap_or((host, "1"));
        let weight = weight.parse().ok().filter(|weight| *weight > 0);
        let weight =
            weight.ok_or_else(|| Error::usage("a weight must be a number from 1 to 65535"))?;
        let address = Address::parse(host, port)?;
        if members.iter().any(|member| member.address == address) {
            return Err(Error::usage(format!("it lists {address} twice")));
        }
        members.push(PoolMember { address, weight });
    }
    // ElastiCache names the endpoint that lists a pool's nodes `NAME.ID.cfg.REGION...`.
    let lists_nodes = |host: &str| host.to_ascii_lowercase().contains(".cfg.");
    Ok(match members.as_slice() {
        [only] if !only.address.host().is_some_and(lists_nodes) => {
            Servers::Seed(only.address.clone())
        }
        _ => Servers::Pool { members, placement: None },
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::target::Placement;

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
            "redis://h?password=hunter2&db=x",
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

//! The parameters of a URL, under the names that client libraries give them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use strum::{EnumIter, EnumMessage, EnumString, IntoEnumIterator};

use super::{Conventions, Login, Placement, Secret, Servers, Target, Tls};
use crate::model::{Bytes, Error, Result};
use crate::syntax::did_you_mean;

/// In the order in which they are applied.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumIter, EnumMessage, EnumString)]
#[strum(serialize_all = "snake_case")]
enum Parameter {
    Db,
    Hash,
    Username,
    Password,
    SentinelUsername,
    SentinelPassword,
    Protocol,
    #[strum(serialize = "ssl", serialize = "tls")]
    Tls,
    SslCertReqs,
    SslCaCerts,
    SslCertfile,
    SslKeyfile,
}

/// These tune an application's client, and change neither the server, the login nor the keys.
/// Its timeouts are meant for single requests, and would cut a scan short.
const IGNORED: &str = "\
    timeout socket_timeout socket_connect_timeout connect_timeout dial_timeout read_timeout \
    write_timeout read_write_timeout command_timeout idle_timeout pool_timeout \
    socket_keepalive keepalive tcp_nodelay health_check_interval family persistent \
    retry_on_timeout max_retries max_retries_per_request min_retry_backoff max_retry_backoff \
    max_connections pool_size min_idle_conns max_idle_conns max_active_conns conn_max_idle_time \
    conn_max_lifetime client_name connection_name lib_name lib_version decode_responses \
    ssl_check_hostname";

pub fn pairs(query: &str) -> impl Iterator<Item = (&str, &str)> {
    let pairs = query.split('&').filter(|pair| !pair.is_empty());
    pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")))
}

/// Where the parameters start: at a `?` after which a known one comes before any `@`. Any other `?`
/// may be in the login's password.
pub fn start(text: &str) -> Option<usize> {
    text.match_indices('?').map(|(at, _)| at).find(|at| {
        let mut pairs = pairs(&text[at + 1..]);
        let is_known = |name: &str| is_ignored(name) || find(name).is_ok();
        pairs
            .find(|(name, value)| is_known(name) || name.contains('@') || value.contains('@'))
            .is_some_and(|(name, _)| is_known(name))
    })
}

pub fn apply<'a>(
    target: &mut Target,
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
) -> Result<()> {
    let pairs = pairs.filter(|(name, _)| !is_ignored(name));
    let mut given =
        pairs.map(|(name, value)| Ok((find(name)?, name, value))).collect::<Result<Vec<_>>>()?;
    given.sort_unstable();
    if let Some(twice) = given.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(given_twice(twice[0].1));
    }
    given.into_iter().try_for_each(|(parameter, name, value)| parameter.apply(target, name, value))
}

fn find(name: &str) -> Result<Parameter> {
    name.parse().map_err(|_| {
        let names = Parameter::iter().flat_map(|known| known.get_serializations()).copied();
        Error::usage(format!("`{name}` is not a parameter that cachectl knows"))
            .try_this("leave it out if it does not choose the server, the login or the keys")
            .with_hint(did_you_mean(name, names))
    })
}

/// Libraries write both `connect_timeout` and `connectTimeout`.
fn is_ignored(name: &str) -> bool {
    let name = name.replace('_', "");
    IGNORED.split(' ').any(|ignored| ignored.replace('_', "").eq_ignore_ascii_case(&name))
}

impl Parameter {
    fn apply(self, target: &mut Target, name: &str, value: &str) -> Result<()> {
        let bytes = decoded(&value.replace('+', " "));
        let word = value.to_ascii_lowercase();
        let takes = |values: &str| Err(Error::usage(format!("`{name}` must be {values}")));
        let path = |bytes| Some(PathBuf::from(OsString::from_vec(bytes)));
        match self {
            Self::Db if !Conventions::of(target.kind).has_databases => {
                return Err(Error::usage(format!("{} has no databases", target.kind)));
            }
            Self::Db => {
                let number =
                    value.parse().map_err(|_| Error::usage("the database is not a number"))?;
                *target = target.in_database(number);
            }
            Self::Hash => choose_hash(target, &word)?,
            Self::Username => set_once(&mut target.login.user, name, bytes, |user| user)?,
            Self::Password => set_once(&mut target.login.password, name, bytes, Secret::new)?,
            Self::SentinelUsername => sentinel_login(target, name)?.user = Some(bytes),
            Self::SentinelPassword => {
                sentinel_login(target, name)?.password = Some(Secret::new(bytes))
            }
            // Both versions reach the same keys.
            Self::Protocol if matches!(word.trim_start_matches("resp"), "2" | "3") => {}
            Self::Protocol => return takes("2 or 3"),
            Self::Tls => match &word[..] {
                "true" | "1" => target.tls = Some(Tls::default()),
                "false" | "0" if target.tls.is_none() => {}
                _ if target.tls.is_some() => return takes("true with this scheme"),
                _ => return takes("true or false"),
            },
            Self::SslCertReqs => match word.trim_start_matches("cert_") {
                "none" => tls(target)?.insecure = true,
                // A server always shows a certificate, so for a client these mean the same.
                "required" | "optional" => tls(target)?.insecure = false,
                _ => return takes("none, optional or required"),
            },
            Self::SslCaCerts => tls(target)?.ca_file = path(bytes),
            Self::SslCertfile => tls(target)?.cert_file = path(bytes),
            Self::SslKeyfile => tls(target)?.key_file = path(bytes),
        }
        Ok(())
    }
}

fn choose_hash(target: &mut Target, name: &str) -> Result<()> {
    if !Conventions::of(target.kind).has_pools {
        let why =
            format!("`hash` is not a parameter for {}, but for a memcached pool", target.kind);
        return Err(Error::usage(why));
    }
    let named = Placement::named(name)?;
    if let Servers::Pool { members, placement } = &mut target.servers {
        if !named.suits(members) {
            return Err(Error::usage(format!("{name} hashing has no weights")));
        }
        *placement = Some(named);
    }
    Ok(())
}

/// A template with nothing to fill in leaves an empty value, which gives nothing.
fn set_once<T>(
    place: &mut Option<T>,
    name: &str,
    value: Bytes,
    make: fn(Bytes) -> T,
) -> Result<()> {
    match !value.is_empty() && place.replace(make(value)).is_some() {
        true => Err(given_twice(name)),
        false => Ok(()),
    }
}

fn given_twice(name: &str) -> Error {
    Error::usage(format!("it gives `{name}` twice"))
}

fn sentinel_login<'a>(target: &'a mut Target, name: &str) -> Result<&'a mut Login> {
    match target.servers {
        Servers::Sentinels { .. } => Ok(&mut target.sentinel_login),
        _ => Err(Error::usage(format!("it has `{name}`, but is not a redis+sentinel:// URL"))),
    }
}

fn tls(target: &mut Target) -> Result<&mut Tls> {
    let plain = || Error::usage("it has TLS settings, but is not rediss:// or memcached+tls://");
    target.tls.as_mut().ok_or_else(plain)
}

pub fn decoded(text: &str) -> Bytes {
    percent_decode_str(text).collect()
}

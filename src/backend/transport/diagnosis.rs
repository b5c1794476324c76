//! Works out why a connection failed, asking the same server again where that can tell.

use std::time::Duration;

use crate::model::{Error, ErrorKind, Kind};
use crate::net::{Connection, Fault, speaks_tls};
use crate::syntax::{format_duration, quote_if_needed};
use crate::target::{Address, Origin, Target, Timeouts};

const PROBE: Duration = Duration::from_secs(1);

pub struct Diagnosis {
    pub error: Error,
    pub is_proxy: bool,
}

/// Why no connection could be made.
pub fn unreachable(fault: &Fault, address: &Address, target: &Target) -> Error {
    let (cause, hint) = match fault {
        Fault::Interrupted => return Error::interrupted(),
        Fault::Tls { cause, hint } => (cause.clone(), *hint),
        Fault::Silent(_) => (
            timed_out(target.timeouts.connect),
            Some("check the address and any firewall, or raise --timeout"),
        ),
        Fault::Closed | Fault::Garbled(_) | Fault::TooLarge(_) => (
            "it closed the connection during the TLS handshake".into(),
            Some("check that this port speaks TLS"),
        ),
        Fault::Io(error) if target.origin == Origin::Default => (
            error.to_string(),
            Some("name a server with a URL or CACHECTL_URL, or try `cachectl sandbox`"),
        ),
        Fault::Io(error) => {
            (error.to_string(), Some("check the address, and that the server is running"))
        }
    };
    Error::unreachable(format!("cannot connect to {} at {address}: {cause}", target.kind))
        .with_hint(hint.map(String::from))
}

/// Why a connection failed in use.
pub fn broken(fault: &Fault, connection: &Connection, target: &Target) -> Diagnosis {
    let address = connection.address();
    let lost = |what: String| Error::new(ErrorKind::Lost, format!("{address} {what}"));
    let is_proxy = matches!(fault, Fault::Closed) && is_proxy(address, target);
    let error = match fault {
        Fault::Interrupted => Error::interrupted(),
        Fault::Tls { .. } if !connection.has_answered() => unreachable(fault, address, target),
        Fault::Tls { cause, .. } => lost(format!("broke the connection: {cause}")),
        Fault::Silent(_) => lost(timed_out(target.timeouts.reply)).try_this("if it is only slow, raise --timeout"),
        Fault::Io(error) => lost(format!("was lost: {error}")),
        Fault::TooLarge(limit) => lost(format!("sent a reply that is past the limit of {limit}")),
        Fault::Garbled(bytes) => wrong_server(bytes, address, target.kind)
            .unwrap_or_else(|| lost(format!("sent something that is not a {} reply: {}", target.kind, quote_if_needed(bytes)))),
        Fault::Closed if is_proxy => lost("is a proxy, such as twemproxy, and closed the connection: it does not pass this command".into())
            .try_this("send it to a server behind the proxy"),
        Fault::Closed if connection.has_answered() => lost("closed the connection".into()),
        Fault::Closed => other_protocol(address, target).unwrap_or_else(|| {
            let hint = target.tls.as_ref().map(|tls| match tls.cert_file {
                None => "if it requires a client certificate, give --cert and --key",
                Some(_) => "it may have rejected the client certificate; check --cert and --key",
            });
            lost("closed the connection".into()).with_hint(hint.map(String::from))
        }),
    };
    Diagnosis { error, is_proxy }
}

/// The error for a server that ignores or drops a new connection because it speaks otherwise.
pub fn other_protocol(address: &Address, target: &Target) -> Option<Error> {
    if target.kind == Kind::Memcached && demands_sasl(address, target) {
        let message = format!(
            "{address} requires SASL, which only memcached's binary protocol has, and cachectl speaks text"
        );
        return Some(
            Error::unreachable(message)
                .try_this("for a text login, start memcached with -Y in place of -S"),
        );
    }
    (target.tls.is_none() && speaks_tls(address)).then(|| {
        Error::unreachable(format!("{address} speaks TLS"))
            .try_this("use a rediss:// or memcached+tls:// URL, or add --tls")
    })
}

fn timed_out(limit: Option<Duration>) -> String {
    format!("timed out, with no answer in {}", format_duration(limit.unwrap_or_default()))
}

fn wrong_server(reply: &[u8], address: &Address, expected: Kind) -> Option<Error> {
    let (actual, hint) = match (expected, reply) {
        (_, [b'H', b'T', b'T', b'P', ..]) => ("a web server", "check the port"),
        (Kind::Redis, _) if reply.starts_with(b"ERROR") || reply.starts_with(b"CLIENT_ERROR") => {
            ("memcached", "use a memcached:// URL")
        }
        (Kind::Memcached, [b'-', b'A'..=b'Z', ..] | [b'$' | b':', b'-' | b'0'..=b'9', ..]) => {
            ("Redis", "use a redis:// URL")
        }
        _ => return None,
    };
    Some(Error::unreachable(format!("{address} is {actual}, not {expected}")).try_this(hint))
}

fn probe(address: &Address, target: &Target) -> Option<Connection> {
    Connection::open(
        address,
        &Target { timeouts: Timeouts::both(PROBE), trace: false, ..target.clone() },
    )
    .ok()
}

/// A proxy answers a command on a key, and hangs up on one that concerns the server.
fn is_proxy(address: &Address, target: &Target) -> bool {
    let (on_key, on_server): (&[u8], &[u8]) = match target.kind {
        Kind::Redis => {
            (b"*2\r\n$6\r\nEXISTS\r\n$14\r\ncachectl:probe\r\n", b"*1\r\n$4\r\nTIME\r\n")
        }
        Kind::Memcached => (b"get cachectl:probe\r\n", b"mn\r\n"),
    };
    // Each on a connection of its own, so that a faulty network cannot pass for a proxy.
    let answers = |request| {
        let mut connection = probe(address, target)?;
        connection.send(|out| out.extend_from_slice(request));
        match connection.peek() {
            Ok(_) => Some(true),
            Err(fault) => matches!(fault, Fault::Closed).then_some(false),
        }
    };
    answers(on_server) == Some(false) && answers(on_key) == Some(true)
}

/// Only a server with SASL turned on lists its mechanisms in the binary protocol.
fn demands_sasl(address: &Address, target: &Target) -> bool {
    probe(address, target).is_some_and(|mut connection| {
        connection.send(|out| out.extend([0x80, 0x20].into_iter().chain([0; 22])));
        matches!(connection.take(8), Ok([0x81, 0x20, .., 0, 0]))
    })
}

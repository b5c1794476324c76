//! Works out why a connection failed, asking the same server again where that can tell.

use std::time::Duration;

use itertools::Itertools;

use super::protocol::Protocol;
use crate::model::{Error, ErrorKind, ServerError};
use crate::net::{Connection, Fault, speaks_tls, ssh};
use crate::syntax::{format_duration, quote_if_needed};
use crate::target::{Address, Announcer, Origin, Target, Timeouts};

const PROBE: Duration = Duration::from_secs(1);

/// Why no connection could be made.
pub fn unreachable(fault: &Fault, address: &Address, target: &Target) -> Error {
    let (cause, hint) = match fault {
        Fault::Interrupted => return Error::interrupted(),
        Fault::Tls { cause, hint } => (cause.clone(), hint.map(String::from)),
        Fault::Closed | Fault::Garbled(_) | Fault::TooLarge(_) => (
            "it closed the connection during the TLS handshake".into(),
            Some("check that this port speaks TLS".into()),
        ),
        Fault::Silent(_) => {
            let usual = "check the address and any firewall, or raise --timeout";
            (timed_out(target.timeouts.connect), Some(advice(usual, address, target)))
        }
        Fault::Ssh(cause) => {
            let usual = "check the address as the ssh host sees it, and that it may forward there";
            (cause.clone(), Some(advice(usual, address, target)))
        }
        Fault::Io(error) => {
            let usual = match target.origin {
                Origin::Default => {
                    "name a server with a URL or CACHECTL_URL, or try `cachectl sandbox`"
                }
                _ => "check the address, and that the server is running",
            };
            (error.to_string(), Some(advice(usual, address, target)))
        }
    };
    let place = with_route(address, target);
    Error::unreachable(format!("cannot connect to {} at {place}: {cause}", target.kind))
        .with_hint(hint)
}

/// The address, with who named it and how it is reached.
fn with_route(address: &Address, target: &Target) -> String {
    let notes = [
        target.announcer_of(address).map(|announcer| match announcer {
            Announcer::Server(seed) => format!("announced by {seed}"),
            Announcer::Sentinels => "announced by the sentinels".into(),
        }),
        target.route.mapped(address).map(|mapped| format!("mapped to {mapped}")),
        target.route.ssh.as_ref().map(|destination| format!("from the ssh host {destination}")),
    ];
    match notes.into_iter().flatten().join(", ") {
        notes if notes.is_empty() => address.to_string(),
        notes => format!("{address} ({notes})"),
    }
}

/// The next step when nothing answers at an address.
fn advice(usual: &str, address: &Address, target: &Target) -> String {
    if target.route.mapped(address).is_some() {
        "check its --map-address, and that the server is running".into()
    } else if target.announcer_of(address).is_some() {
        let or_ssh = if target.route.ssh.is_none() { ", or --ssh HOST" } else { "" };
        format!(
            "if it is up but behind NAT or Docker, add --map-address {address}=HOST:PORT{or_ssh}"
        )
    } else {
        usual.into()
    }
}

/// Why a connection failed in use.
pub fn broken(
    fault: &Fault,
    connection: &Connection,
    target: &Target,
    protocol: &Protocol,
) -> Error {
    let address = connection.address();
    let lost = |what: String| Error::new(ErrorKind::Lost, format!("{address} {what}"));
    if matches!(fault, Fault::Closed | Fault::Io(_))
        && let Some(loss) = ssh::loss(target)
    {
        return lost(format!("was lost, as {loss}"));
    }
    match fault {
        Fault::Interrupted => Error::interrupted(),
        Fault::Tls { .. } if !connection.has_answered() => unreachable(fault, address, target),
        Fault::Tls { cause, .. } => lost(format!("broke the connection: {cause}")),
        Fault::Silent(_) => lost(timed_out(target.timeouts.reply)).try_this("if it is only slow, raise --timeout"),
        Fault::Io(error) => lost(format!("was lost: {error}")),
        Fault::Ssh(cause) => lost(format!("was lost: {cause}")),
        Fault::TooLarge(limit) => lost(format!("sent a reply that is past the limit of {limit}")),
        Fault::Garbled(bytes) => wrong_server(bytes, address, target, protocol)
            .unwrap_or_else(|| lost(format!("sent something that is not a {} reply: {}", target.kind, quote_if_needed(bytes)))),
        Fault::Closed if is_proxy(address, target, protocol) => lost("is a proxy, such as twemproxy, and closed the connection: it does not pass this command".into())
            .try_this("send it to a server behind the proxy").caused_by(ServerError::NotProxied),
        Fault::Closed if connection.has_answered() => lost("closed the connection".into()),
        Fault::Closed => other_protocol(address, target, protocol).unwrap_or_else(|| {
            let hint = target.tls.as_ref().map(|tls| match tls.cert_file {
                None => "if it requires a client certificate, give --cert and --key",
                Some(_) => "it may have rejected the client certificate; check --cert and --key",
            });
            lost("closed the connection".into()).with_hint(hint.map(String::from))
        }),
    }
}

/// The error for a server that ignores or drops a new connection because it speaks otherwise.
pub fn other_protocol(address: &Address, target: &Target, protocol: &Protocol) -> Option<Error> {
    let explained = protocol.explain_silence.and_then(|explain| explain(probe(address, target)?));
    if explained.is_some() || target.tls.is_some() || !speaks_tls(address, &target.route) {
        return explained;
    }
    let hint = "use a rediss:// or memcached+tls:// URL, or add --tls";
    Some(Error::unreachable(format!("{address} speaks TLS")).try_this(hint))
}

fn timed_out(limit: Option<Duration>) -> String {
    format!("timed out, with no answer in {}", format_duration(limit.unwrap_or_default()))
}

fn wrong_server(
    reply: &[u8],
    address: &Address,
    target: &Target,
    protocol: &Protocol,
) -> Option<Error> {
    let (actual, hint) = match reply {
        [b'H', b'T', b'T', b'P', ..] => ("a web server".into(), "check the port".into()),
        _ => (protocol.other_store)(reply)
            .map(|kind| (kind.to_string(), format!("use a {}:// URL", kind.name())))?,
    };
    Some(Error::unreachable(format!("{address} is {actual}, not {}", target.kind)).try_this(hint))
}

fn probe(address: &Address, target: &Target) -> Option<Connection> {
    let target = Target { timeouts: Timeouts::both(PROBE), trace: false, ..target.clone() };
    Connection::open(address, &target).ok()
}

/// A proxy answers a command on a key, and hangs up on one that concerns the server.
fn is_proxy(address: &Address, target: &Target, protocol: &Protocol) -> bool {
    // Each on a connection of its own, so that a faulty network cannot pass for a proxy.
    let answers = |request| {
        let mut connection = probe(address, target)?;
        connection.send(|out| out.extend_from_slice(request));
        match connection.peek() {
            Ok(_) => Some(true),
            Err(fault) => matches!(fault, Fault::Closed).then_some(false),
        }
    };
    answers(protocol.server_probe) == Some(false) && answers(protocol.key_probe) == Some(true)
}

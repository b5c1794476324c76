//! What a Redis Cluster says about itself, and how it divides commands among its nodes.

use std::collections::HashMap;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use itertools::Itertools;
use redis::cluster_routing::Slot;

use super::Server;
use super::denied::unless_refused;
use crate::backend::{Member, Role};
use crate::model::{Effect, Error, ErrorKind, Keys, Reply, Request, Result};
use crate::target::{Address, Route};
use crate::words;

pub const SLOTS: u16 = Member::ALL_SLOTS;

const OWN_ADDRESS: &str =
    "each needs an address of its own; check what they announce, and any --map-address";

/// Commands that a cluster answers for one node only, unless each primary is asked.
const FOR_EVERY_PRIMARY: &[&str] = &[
    "dbsize",
    "flushdb",
    "flushall",
    "keys",
    "scan",
    "randomkey",
    "wait",
    "script load",
    "script flush",
    "function load",
    "function restore",
    "function delete",
    "function flush",
];

pub fn spans_nodes(request: &Request) -> bool {
    match request {
        Request::Native(native) => native.is_any(FOR_EVERY_PRIMARY),
        request => matches!(request, Request::Flush { .. }),
    }
}

/// Whether it has no key, and its answer or effect is that of the one node that gets it.
pub fn is_answered_by_one_node(request: &Request) -> bool {
    request.as_native().is_some_and(|native| {
        matches!((native.info.keys, native.info.effect), (Keys::None, Effect::Read | Effect::Write))
            && !native.is_any(FOR_EVERY_PRIMARY)
            && !native.is_any(&["publish", "echo", "ping", "shutdown"])
    })
}

pub fn first_slot(request: &Request) -> Option<Slot> {
    request.keys()?.first().map(Slot::for_key)
}

/// The number of the cluster slot that a key falls in.
pub fn slot_number(key: &[u8]) -> u16 {
    let slot = Slot::for_key(key);
    (0..SLOTS).find(|number| Slot::new(*number) == Some(slot)).unwrap_or_default()
}

/// Any user may send HELLO, even one who is denied PING, INFO and CLUSTER.
pub fn hello(server: &mut Server) -> Result<Reply> {
    server.call(&Request::query(words!["HELLO"]))
}

pub fn is_member(server: &mut Server) -> Result<bool> {
    if server.link.is_proxy() {
        return Ok(false);
    }
    let hello = hello(server);
    says_it_is_member(server, hello)
}

pub fn says_it_is_member(server: &mut Server, hello: Result<Reply>) -> Result<bool> {
    match hello {
        Ok(hello) => Ok(hello.field("mode").and_then(Reply::as_bytes) == Some(b"cluster")),
        Err(_) if server.link.is_proxy() => {
            server.link.reset();
            Ok(false)
        }
        Err(error) if error.kind() == ErrorKind::Server => Ok(members(server).is_ok()),
        Err(error) => Err(error),
    }
}

pub fn members(server: &mut Server) -> Result<Vec<Member>> {
    members_and_own_address(server).map(|(members, _)| members)
}

/// The members, and the address under which `server` itself is among them.
pub fn members_and_own_address(server: &mut Server) -> Result<(Vec<Member>, Option<Address>)> {
    server.link.ensure_idle()?;
    let [listing, slots] = server
        .call_all(["NODES", "SLOTS"].map(|name| Some(Request::query(words!["CLUSTER", name]))));
    let listing = listing.map_err(|error| match error.kind() {
        ErrorKind::Server => {
            Error::incomplete(format!("this is a cluster, and its nodes cannot be listed: {error}"))
                .try_this("allow this user `+cluster|nodes`, or name one node with --node")
        }
        _ => error,
    })?;
    let listing = String::from_utf8_lossy(listing.as_bytes().unwrap_or_default());
    let lines = listing.lines().map(Line::new);
    let lines = lines.filter(|line| !line.fields.is_empty() && !line.has_flag("handshake"));
    let lines: Vec<_> = lines.collect();
    let slots = unless_refused(slots)?.unwrap_or_default();
    let members: Option<Vec<_>> = server.link.address().and_then(|asked| {
        let endpoints = Endpoints::new(&slots, &lines, asked);
        lines.iter().map(|line| line.member(&endpoints)).collect()
    });
    // A node that is left out would take its keys out of every result.
    let has_primary = |all: &Vec<Member>| all.iter().any(|member| member.role == Role::Primary);
    let unreadable =
        || Error::incomplete("this is a cluster, and its list of nodes cannot be read");
    let mut members = members.filter(has_primary).ok_or_else(unreadable)?;
    let own = lines.iter().zip(&members).find(|(line, _)| line.has_flag("myself"));
    let own = own.map(|(_, member)| member.address.clone());
    members.sort_by_key(|member| {
        (member.role, member.slots.first().map(|slots| *slots.start()), member.address.clone())
    });
    check_distinct(&members, &server.link.target.route)?;
    Ok((members, own))
}

/// Two primaries at one address would have one of them read twice, and the other never.
fn check_distinct(members: &[Member], route: &Route) -> Result<()> {
    let serving = members.iter().filter(|member| member.has_slots());
    match serving.map(|member| route.end(&member.address)).duplicates().next() {
        Some(end) => {
            let why = format!("two of the cluster's primaries lead to {end}");
            Err(Error::incomplete(why).try_this(OWN_ADDRESS))
        }
        None => Ok(()),
    }
}

/// Where clients are to connect, which CLUSTER SLOTS tells and CLUSTER NODES does not.
struct Endpoints<'a> {
    asked: &'a Address,
    /// The host and port by node id. Nodes with no slots and some replicas are missing.
    listed: HashMap<&'a [u8], (&'a str, i64)>,
    /// For the missing ones.
    preferred: EndpointType,
}

/// The values of `cluster-preferred-endpoint-type`.
enum EndpointType {
    Ip,
    Hostname,
    Unknown,
}

impl<'a> Endpoints<'a> {
    /// `slots` is nil where that command is denied.
    fn new(slots: &'a Reply, lines: &[Line], asked: &'a Address) -> Self {
        let ranges = slots.items().unwrap_or_default().iter().filter_map(Reply::items);
        let nodes = ranges.flatten().filter_map(|node| match node.items()? {
            [host, port, id, ..] => {
                let host = str::from_utf8(host.as_bytes().unwrap_or_default()).ok()?;
                Some((id.as_bytes()?, (host, port.as_int()?)))
            }
            _ => None,
        });
        // `?` stands for a host name that the node was never given.
        let listed: HashMap<_, _> = nodes.filter(|(_, (host, _))| *host != "?").collect();
        let example =
            lines.iter().find_map(|line| Some((line, listed.get(line.id()?.as_bytes())?.0)));
        let preferred = match example {
            Some((_, "")) => EndpointType::Unknown,
            Some((line, host)) if line.hostname() == Some(host) => EndpointType::Hostname,
            // SLOTS is denied. A user who connects by a name is likely to need names for all nodes.
            None if asked.host().is_some_and(|host| host.parse::<IpAddr>().is_err()) => {
                EndpointType::Hostname
            }
            _ => EndpointType::Ip,
        };
        Self { asked, listed, preferred }
    }

    /// As a redirect would give it.
    fn of(&self, line: &Line) -> Option<String> {
        if let Some((host, port)) = self.listed.get(line.id()?.as_bytes()) {
            return Some(format!("{host}:{port}"));
        }
        let (ip, port) = line.address()?.rsplit_once(':')?;
        let host = match self.preferred {
            EndpointType::Ip => ip,
            EndpointType::Hostname => line.hostname().unwrap_or(ip),
            EndpointType::Unknown => "",
        };
        Some(format!("{host}:{port}"))
    }
}

/// A line of CLUSTER NODES: `id ip:port[@bus][,hostname] flags primary ping pong epoch link slots...`.
pub struct Line<'a> {
    fields: Vec<&'a str>,
}

impl<'a> Line<'a> {
    pub fn new(line: &'a str) -> Self {
        Self { fields: line.split_ascii_whitespace().collect() }
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.fields.get(2).is_some_and(|flags| flags.split(',').any(|found| found == flag))
    }

    pub fn epoch(&self) -> Option<u64> {
        self.fields.get(6)?.parse().ok()
    }

    /// A node marks the slots that it is migrating or importing on its own line, in brackets.
    pub fn has_open_slots(&self) -> bool {
        self.fields.iter().skip(8).any(|field| field.starts_with('['))
    }

    pub fn id(&self) -> Option<&str> {
        self.fields.first().copied()
    }

    /// The `ip:port` that the other nodes use, which clients may not.
    pub fn address(&self) -> Option<&str> {
        self.fields.get(1)?.split(['@', ',']).next()
    }

    pub fn slots(&self) -> Option<Vec<RangeInclusive<u16>>> {
        let range = |field: &&str| {
            let (first, last) = field.split_once('-').unwrap_or((field, field));
            Some(first.parse().ok()?..=last.parse().ok()?)
        };
        Some(self.fields.get(8..)?.iter().filter_map(range).collect())
    }

    fn hostname(&self) -> Option<&str> {
        self.fields.get(1)?.split(',').nth(1).filter(|name| !name.is_empty())
    }

    fn member(&self, endpoints: &Endpoints) -> Option<Member> {
        let (address, slots) = (announced(&endpoints.of(self)?, endpoints.asked)?, self.slots()?);
        let failing = ["fail", "fail?", "noaddr"].into_iter().any(|flag| self.has_flag(flag));
        let role = match self.has_flag("master") {
            true if failing && slots.is_empty() => Role::Retired,
            true => Role::Primary,
            false => Role::Replica,
        };
        Some(Member { address, role, slots, failing })
    }
}

/// The `host:port` that a node announces. With no host, it means the host that was asked.
pub fn announced(endpoint: &str, asked: &Address) -> Option<Address> {
    match (endpoint.rsplit_once(':')?, asked) {
        (("" | "?", _), Address::Unix(_)) => Some(asked.clone()),
        (("" | "?", port), Address::Tcp { host, .. }) => {
            Some(Address::Tcp { host: host.clone(), port: port.parse().ok()? })
        }
        ((host, port), _) => Some(Address::Tcp { host: host.into(), port: port.parse().ok()? }),
    }
}

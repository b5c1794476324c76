//! The servers of a pool: those in its URL, or those that its configuration endpoint lists.

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};

use super::placement::Ring;
use super::{Server, error};
use crate::model::{Error, Result, ServerError};
use crate::net::{Connection, Fault};
use crate::target::{self, Address, Placement, PoolMember, Servers, Target};

#[derive(Default, PartialEq)]
pub struct Membership {
    pub members: Vec<PoolMember>,
    /// By host name, as the configuration endpoint gives them.
    ips: HashMap<String, Ipv4Addr>,
}

impl Membership {
    pub fn of(target: &Target) -> Result<Self> {
        let Servers::Pool { members, .. } = &target.servers else { return Ok(Self::default()) };
        let named = || Self { members: members.clone(), ips: HashMap::new() };
        let Some(endpoint) = target.servers.configuration_endpoint() else { return Ok(named()) };
        let mut server = Server::new(target.at(endpoint.clone()));
        server.transmit_line("config get cluster")?;
        match server.link.read(false, read_configuration)? {
            // An ordinary memcached may have such a host name too.
            Err(error) if error.is(ServerError::UnknownCommand) => Ok(named()),
            listed => listed.map_err(|error| {
                error.reworded(|why| format!("{endpoint} does not list its nodes: {why}"))
            }),
        }
    }

    pub fn ring(&self, placement: Placement, target: &Target) -> Result<Ring> {
        Ring::new(placement, &self.members, |host| {
            let unknown = |why| {
                Error::unreachable(format!("this hash needs the IPv4 address of {host}, {why}"))
            };
            match self.ips.get(host) {
                Some(ip) => Ok(*ip),
                None if target.route.ssh.is_some() => Err(unknown("which only the ssh host knows")
                    .try_this("leave ?hash= out, or run cachectl on that host")),
                None => resolve(host).ok_or_else(|| unknown("and it has none here")),
            }
        })
    }

    /// The nodes are written `host|ip|port`, where either of the first two may be empty.
    fn parse(nodes: &[u8]) -> Option<Self> {
        let mut all = Self::default();
        for node in str::from_utf8(nodes).ok()?.split_whitespace() {
            let [host, ip, port] = node.split('|').collect::<Vec<_>>()[..] else { return None };
            let name = if host.is_empty() { ip } else { host };
            let address = Address::parse(&format!("[{name}]:{port}"), 0).ok()?;
            all.members.push(PoolMember { address, weight: 1 });
            all.ips.extend(ip.parse().ok().map(|ip| (name.into(), ip)));
        }
        (!all.members.is_empty()).then_some(all)
    }
}

/// The reply is a heading, a version number, a line of nodes, an empty line and `END`.
fn read_configuration(connection: &mut Connection) -> Result<Result<Membership>, Fault> {
    match connection.line()? {
        heading if heading.starts_with(b"CONFIG ") => {}
        b"END" => return Ok(Err(Error::incomplete("its configuration is empty"))),
        refusal => return Ok(Err(error::parse(refusal))),
    }
    connection.line()?;
    let nodes = connection.line()?;
    Membership::parse(nodes).map(Ok).ok_or_else(|| Fault::garbled(nodes))
}

fn resolve(host: &str) -> Option<Ipv4Addr> {
    target::resolve(host, 0).ok()?.into_iter().find_map(|address| match address {
        SocketAddr::V4(address) => Some(*address.ip()),
        SocketAddr::V6(_) => None,
    })
}

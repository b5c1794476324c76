//! The servers behind one target, and which of them serves which slot.

use std::collections::HashMap;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use redis::cluster_routing::Slot;

use crate::backend::redis::{Server, cluster, sentinel};
use crate::backend::{Member, Role};
use crate::model::{Error, ErrorKind, Result};
use crate::target::{Address, Servers, Target};

/// How often the sentinels are asked again, as a replaced primary goes on taking writes.
const SENTINEL_RECHECK: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq)]
pub struct NodeId(usize);

impl NodeId {
    /// The server that the target names. Requests with no key go there, and never elsewhere.
    pub const SEED: Self = Self(0);
}

pub struct Topology {
    pub target: Target,
    deployment: Deployment,
    servers: Vec<Server>,
    owners: HashMap<Slot, NodeId, RandomState>,
    /// The node to ask first about the cluster.
    map_source: NodeId,
    /// Where a feed or a transaction goes on.
    pub last_answered: NodeId,
}

#[derive(Clone, Copy, PartialEq)]
enum Deployment {
    Unknown,
    Single,
    Sentinels { asked: Instant },
    Cluster { map_is_stale: bool },
}

impl Topology {
    pub fn new(target: Target) -> Self {
        Self {
            deployment: match target.servers {
                Servers::Seed(_) => Deployment::Unknown,
                Servers::Sentinels { .. } => Deployment::Sentinels { asked: Instant::now() },
                Servers::Node(_) | Servers::Pool { .. } | Servers::File(_) => Deployment::Single,
            },
            servers: vec![Server::keeping_protocol(target.clone())],
            target,
            owners: HashMap::default(),
            map_source: NodeId::SEED,
            last_answered: NodeId::SEED,
        }
    }

    pub fn is_cluster(&self) -> bool {
        matches!(self.deployment, Deployment::Cluster { .. })
    }

    /// Whether one server is known to have every key.
    pub fn is_single(&self) -> bool {
        matches!(self.deployment, Deployment::Single | Deployment::Sentinels { .. })
    }

    pub fn server(&mut self, node: NodeId) -> &mut Server {
        &mut self.servers[node.0]
    }

    /// As `server`, for reading the answer to one of the caller's own requests.
    pub fn answering(&mut self, node: NodeId) -> &mut Server {
        self.last_answered = node;
        self.server(node)
    }

    pub fn node_at(&mut self, address: &Address) -> NodeId {
        let known = self.servers.iter().position(|server| server.link.address() == Some(address));
        NodeId(known.unwrap_or_else(|| {
            self.servers.push(Server::keeping_protocol(self.target.at(address.clone())));
            self.servers.len() - 1
        }))
    }

    /// The node at the `host:port` of a redirect.
    pub fn node_announced_as(&mut self, endpoint: &str) -> Option<NodeId> {
        let address = cluster::announced(endpoint, self.servers[0].link.address()?)?;
        Some(self.node_at(&address))
    }

    pub fn owner(&self, slot: Option<Slot>) -> NodeId {
        slot.map_or(NodeId::SEED, |slot| *self.owners.get(&slot).unwrap_or(&self.map_source))
    }

    /// Connects to a slot's owner, unless that has been tried already.
    pub fn fails_to_connect(&mut self, slot: Slot) -> bool {
        let server = self.server(self.owner(Some(slot)));
        server.link.is_closed() && cluster::hello(server).is_err_and(|error| error.is_connection())
    }

    /// Records a MOVED. Slots seldom move alone, so a change marks the whole map as stale.
    pub fn assign(&mut self, slot: Slot, owner: NodeId) {
        if self.owners.insert(slot, owner).is_some_and(|before| before != owner) {
            self.mark_map_stale();
        }
    }

    /// For when a server has answered as only a cluster's node does.
    pub fn note_cluster(&mut self) {
        if !self.is_cluster() {
            self.mark_map_stale();
        }
    }

    pub fn mark_map_stale(&mut self) {
        self.deployment = Deployment::Cluster { map_is_stale: true };
    }

    pub fn needs_discovery(&self) -> bool {
        matches!(self.deployment, Deployment::Unknown | Deployment::Cluster { map_is_stale: true })
    }

    /// Finds out whether this is a cluster, and brings its map up to date.
    pub fn discover(&mut self) -> Result<()> {
        self.identify()?;
        if !self.needs_discovery() {
            return Ok(());
        }
        self.deployment = Deployment::Cluster { map_is_stale: false };
        match self.cluster_members() {
            Err(error) if error.kind() == ErrorKind::Interrupted => Err(error),
            // Without a map, redirects still lead every key to its node.
            _ => Ok(()),
        }
    }

    fn identify(&mut self) -> Result<()> {
        if self.deployment == Deployment::Unknown {
            match cluster::is_member(self.server(NodeId::SEED))? {
                true => self.mark_map_stale(),
                false => self.deployment = Deployment::Single,
            }
        }
        Ok(())
    }

    pub fn members(&mut self) -> Result<Vec<Member>> {
        self.identify()?;
        match self.deployment {
            Deployment::Cluster { .. } => self.cluster_members(),
            Deployment::Sentinels { .. } => sentinel::members(&self.target),
            Deployment::Unknown | Deployment::Single => {
                let address = self.servers[0].link.address().cloned();
                Ok(Vec::from_iter(address.map(|address| Member::new(address, Role::Primary))))
            }
        }
    }

    /// Asks any node that answers, and rebuilds the slot map.
    fn cluster_members(&mut self) -> Result<Vec<Member>> {
        let mut listed = cluster::members(self.server(self.map_source));
        for other in (0..self.servers.len()).map(NodeId) {
            if listed.as_ref().is_err_and(Error::is_connection)
                && let Ok(members) = cluster::members(self.server(other))
            {
                (self.map_source, listed) = (other, Ok(members));
            }
        }
        let members = listed?;
        self.owners.reserve(usize::from(cluster::SLOTS) - self.owners.len());
        for member in &members {
            let node = self.node_at(&member.address);
            let slots = member.slots.iter().cloned().flatten().filter_map(Slot::new);
            self.owners.extend(slots.map(|slot| (slot, node)));
        }
        self.deployment = Deployment::Cluster { map_is_stale: false };
        Ok(members)
    }

    pub fn home_of(&mut self, key: &[u8]) -> Result<Option<Address>> {
        let owner = match self.deployment {
            Deployment::Cluster { .. } => self.owners.get(&Slot::for_key(key)).copied(),
            Deployment::Unknown | Deployment::Single => Some(NodeId::SEED),
            Deployment::Sentinels { .. } => {
                return sentinel::find_primary(&self.target, |primary| Ok(Some(primary.clone())));
            }
        };
        Ok(owner.and_then(|owner| self.server(owner).link.address().cloned()))
    }

    /// Whether the sentinels have replaced the primary that is connected.
    pub fn has_failed_over(&mut self) -> bool {
        if !matches!(self.deployment, Deployment::Sentinels { asked } if asked.elapsed() > SENTINEL_RECHECK)
        {
            return false;
        }
        // A new connection asks the sentinels anyway.
        let link = &mut self.servers[0].link;
        let is_replaced = link.is_alive()
            && link.address().is_some_and(|primary| sentinel::has_replaced(&self.target, primary));
        self.deployment = Deployment::Sentinels { asked: Instant::now() };
        is_replaced
    }

    /// Makes a change of login or database, which the last node to answer has made, apply to all nodes.
    pub fn change_session(&mut self, change: impl Fn(&mut Target) -> bool) {
        if !change(&mut self.target) {
            return;
        }
        for (index, server) in self.servers.iter_mut().enumerate() {
            change(&mut server.link.target);
            if NodeId(index) != self.last_answered {
                server.link.reset();
            }
        }
    }

    pub fn flush(&mut self) {
        self.servers.iter_mut().for_each(|server| server.link.flush());
    }

    pub fn waiting_on(&self, node: NodeId) -> Option<BorrowedFd<'_>> {
        self.servers[node.0].link.waiting_on()
    }

    pub fn disconnect(&mut self) {
        if self.is_cluster() {
            self.mark_map_stale();
            // A node that has just timed out must not cost another timeout before its replacement is found.
            if !self.server(self.map_source).link.is_alive() {
                self.map_source = NodeId((self.map_source.0 + 1) % self.servers.len());
            }
        }
        self.servers.iter_mut().for_each(|server| server.link.reset());
    }
}

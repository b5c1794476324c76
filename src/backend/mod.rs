//! The one trait through which everything reaches a server, and Redis and memcached behind it.

mod describe;
mod diagnosis;
pub mod lifetime;
mod link;
mod memcached;
mod node;
pub mod records;
mod redis;
pub mod room;
mod scan;
mod split;
pub mod sweep;
mod vitals;
mod watch;

use std::ops::RangeInclusive;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

pub use describe::{Description, Form, describe};
pub use node::{Figures, Numbering, count_items, figures, holds, on_each};
pub use redis::slot_number;
pub use scan::{Details, Pages, Scan, may_repeat, scan};
pub use vitals::{Eviction, Probe, SlabClass, Vitals};
pub use watch::{Event, Operation, Watch};

use crate::model::{Error, Kind, Reply, Request, Result};
use crate::target::{Address, Servers, Target};

/// A server, cluster or pool. Requests are pipelined: each `send` that succeeds is matched by
/// one `receive`, in order.
///
/// It connects on first use. After a connection fails in use it stays failed until
/// `disconnect`, so that no request runs behind one whose outcome is unknown.
pub trait Backend: Send {
    /// With the database and login that are now in force.
    fn target(&self) -> &Target;

    /// Queues a request. After an error nothing was sent, and there is nothing to receive.
    fn send(&mut self, request: Arc<Request>) -> Result<()>;

    /// Starts the queued requests on their way without waiting. `receive` does so too.
    fn flush(&mut self);

    /// The reply to the oldest request. A server's error reply is an `Err`.
    fn receive(&mut self) -> Result<Reply>;

    /// The socket that `receive` would have to wait for, if any.
    fn waiting_on(&self) -> Option<BorrowedFd<'_>>;

    /// The next message of the feed that the last request began, however long it takes.
    fn listen(&mut self) -> Result<Reply> {
        Err(Error::usage(format!("{} has no such feed", self.target().kind)))
    }

    /// Every node, or an error if they cannot all be named. Nothing may be in flight.
    fn members(&mut self) -> Result<Vec<Member>>;

    /// The node where a key belongs, if that is decided anywhere. Nothing may be in flight.
    fn home_of(&mut self, key: &[u8]) -> Result<Option<Address>>;

    /// Drops the connections, with whatever is in flight. The next request connects afresh.
    fn disconnect(&mut self);

    /// A backend for the same place, with connections of its own.
    fn reopen(&self) -> Box<dyn Backend>;
}

#[derive(Clone, Debug)]
pub struct Member {
    pub address: Address,
    pub role: Role,
    /// The cluster slots that it serves.
    pub slots: Vec<RangeInclusive<u16>>,
    /// Its cluster or sentinel reports it as down.
    pub failing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// It holds its own share of the keys. A lone server and a pool's members count as this.
    Primary,
    Replica,
    /// A failed primary whose slots have moved on.
    Retired,
    Sentinel,
}

impl Member {
    fn new(address: Address, role: Role) -> Self {
        Self { address, role, slots: Vec::new(), failing: false }
    }
}

/// A backend with no guards. Only the engine should call this.
pub fn open(target: Target) -> Box<dyn Backend> {
    match (target.kind, &target.servers) {
        (Kind::Redis, _) => Box::new(redis::Router::new(target)),
        (Kind::Memcached, Servers::Pool { members, placement }) => {
            Box::new(memcached::Pool::new(target.clone(), members, *placement))
        }
        (Kind::Memcached, _) => Box::new(memcached::Server::new(target)),
    }
}

impl dyn Backend + '_ {
    pub fn kind(&self) -> Kind {
        self.target().kind
    }

    /// One request and its reply. Nothing may be in flight.
    pub fn call(&mut self, request: Request) -> Result<Reply> {
        self.send(request.into())?;
        self.receive()
    }

    /// Several requests in one round trip, with a result for each. Nothing may be in flight.
    pub fn call_all(&mut self, requests: impl IntoIterator<Item = Request>) -> Vec<Result<Reply>> {
        let sent: Vec<_> = requests.into_iter().map(|request| self.send(request.into())).collect();
        self.flush();
        sent.into_iter().map(|sent| sent.and_then(|()| self.receive())).collect()
    }

    /// The nodes that together hold every key.
    pub fn primaries(&mut self) -> Result<Vec<Address>> {
        let members = self.members()?.into_iter();
        Ok(members
            .filter(|member| member.role == Role::Primary)
            .map(|member| member.address)
            .collect())
    }
}

fn nothing_sent() -> Error {
    Error::incomplete("a reply was awaited, but its request was dropped with the connection")
}

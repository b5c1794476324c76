//! What a store implements: `Backend` for requests, and `Driver` for all else that differs by store.
//!
//! Neither knows of `--prefix` or `--read-only`. `Client` applies those.

use std::io::Read;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use itertools::iproduct;

use super::checkup::{Checkup, HashFit, Scope};
use super::records::{Batcher, Importer, Policy, ReadKeys};
use super::rename::RenameKeys;
use super::{
    Bulk, Capabilities, Change, Description, FileInfo, Filter, Member, Names, Node, Pages,
    RawStats, ReplySizes, Role, Scan, on_each,
};
use crate::model::{Bytes, Contents, Error, KeyType, Location, Reply, Request, Result};
use crate::syntax::Glob;
use crate::target::{Address, Target};

/// RDB streams with their names. Each server starts on its dump when its turn comes.
pub type Dumps = Box<dyn Iterator<Item = Result<(String, Box<dyn Read + Send>)>> + Send>;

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

    /// What the server has sent unasked before the replies so far: RESP3's pushes.
    fn take_pushes(&mut self) -> Vec<Reply> {
        Vec::new()
    }

    fn transaction_phase(&self) -> TransactionPhase {
        TransactionPhase::None
    }

    /// `None` for a store that stops running requests while its replies are not read.
    fn reply_sizes(&self) -> Option<Box<dyn ReplySizes>> {
        None
    }

    /// Every node, or an error if they cannot all be named.
    fn members(&mut self) -> Result<Vec<Member>>;

    /// The node where a key belongs, if that is decided anywhere.
    fn home_of(&mut self, key: &[u8]) -> Result<Option<Address>>;

    /// Drops the connections, with whatever is in flight. The next request connects afresh.
    fn disconnect(&mut self);

    /// One request and its reply.
    fn call(&mut self, request: Request) -> Result<Reply> {
        self.send(request.into())?;
        self.receive()
    }

    /// The nodes that together hold every key.
    fn primaries(&mut self) -> Result<Vec<Address>> {
        let primaries = self.members()?.into_iter().filter(|member| member.role == Role::Primary);
        Ok(primaries.map(|member| member.address).collect())
    }
}

impl dyn Backend + '_ {
    /// Several requests in one round trip, with a result for each.
    pub fn call_all(&mut self, requests: impl IntoIterator<Item = Request>) -> Vec<Result<Reply>> {
        let sent: Vec<_> = requests.into_iter().map(|request| self.send(request.into())).collect();
        self.flush();
        sent.into_iter().map(|sent| sent.and_then(|()| self.receive())).collect()
    }
}

pub trait Driver: Backend {
    fn capabilities(&self) -> &'static Capabilities;

    /// The same kind of store at `target`, with connections of its own.
    fn open(&self, target: Target) -> Box<dyn Driver>;

    /// One of its servers, on a connection of its own.
    fn node(&self, address: &Address) -> Box<dyn Node>;

    /// Every server that an operator would look at, which may be more than `members`, each on a
    /// connection of its own.
    fn deployment(&mut self) -> Result<Vec<(Member, Box<dyn Node>)>> {
        let members = self.members()?.into_iter();
        Ok(members.map(|member| (member.clone(), self.node(&member.address))).collect())
    }

    /// The state of those servers, with what the rules find. It changes nothing.
    fn checkup(&mut self, _scope: Scope) -> Result<Checkup> {
        Err(Error::usage(format!("{} has no server to check", self.target())))
    }

    /// The node that will answer `request` for itself alone, if the target has others as well.
    fn only_node_for(&mut self, _request: &Request) -> Option<Address> {
        None
    }

    /// How well each known hash explains where a sample of a pool's keys is.
    fn fit_hashes(&self) -> Result<Vec<HashFit>> {
        let target = self.target();
        Err(Error::usage(format!("only a memcached pool has a hash to detect, and not {target}")))
    }

    /// The matching keys, on connections of its own. A page may be empty. A pool lists a key once
    /// for each node that has a copy. When a node fails, the others are still listed.
    fn scan(&mut self, query: &Scan) -> Result<Pages>;

    /// Makes `change` to the keys that it is given, but only while they pass `filter`.
    fn bulk(&mut self, _filter: Filter, _change: Change) -> Result<Box<dyn Bulk>> {
        Err(unwritable(self.target()))
    }

    /// Renames the keys that it is given, but only while they pass `filter`.
    fn renamer(&mut self, _filter: Filter) -> Result<Box<dyn RenameKeys>> {
        Err(unwritable(self.target()))
    }

    /// Whether a scan can return a key twice.
    fn scan_may_repeat(&self) -> bool;

    /// `None` if there is no such key. The preview has at most `members` members.
    fn describe(&mut self, key: &[u8], members: u64) -> Result<Option<Description>>;

    /// The memory that each key takes, in one round trip. `None` if it is gone, or is not told.
    fn sizes(&mut self, keys: &[Bytes]) -> Vec<Option<u64>> {
        vec![None; keys.len()]
    }

    /// The matching fields or members of a collection, on a connection of its own.
    fn member_names(&self, _key: Bytes, _key_type: &KeyType, _pattern: Glob) -> Result<Names> {
        Ok(Box::new(std::iter::empty()))
    }

    /// The matching names of the server's settings.
    fn setting_names(&mut self, _pattern: &Glob) -> Result<Vec<Bytes>> {
        Ok(Vec::new())
    }

    /// Reads every matching key as records. A key that is gone before it is read is passed over.
    fn export(&mut self, pattern: &Glob, out: &mut Batcher) -> Result<()>;

    /// A reader of named keys, with connections of its own.
    fn key_reader(&self) -> Result<Box<dyn ReadKeys>> {
        Err(Error::usage(format!("{} cannot be read by a list of keys", self.target())))
    }

    /// As `export`, for each of these databases.
    fn export_databases(&mut self, all: &[u32], pattern: &Glob, out: &mut Batcher) -> Result<()> {
        all.iter().try_for_each(|&database| {
            out.select(database)?;
            self.open(self.target().in_database(database)).export(pattern, out)
        })
    }

    /// A dump of each primary.
    fn snapshot(&mut self) -> Result<Dumps> {
        let target = self.target();
        Err(Error::usage(format!("only a Redis or Valkey server writes a dump, and not {target}")))
    }

    /// `None` for a server. A dump is read to its end for this, so any damage is found.
    fn file_info(&mut self) -> Result<Option<FileInfo>> {
        Ok(None)
    }

    /// Prepares to store records. It fails, before any write, if the store cannot take them.
    fn importer(&mut self, _policy: Policy) -> Result<Box<dyn Importer>> {
        Err(unwritable(self.target()))
    }

    /// The databases with keys besides the target's own.
    fn other_databases(&mut self) -> Result<Vec<u32>> {
        Ok(Vec::new())
    }

    /// Whether two nodes with these statistics are one server, or one is a replica of the other.
    /// `None` if they do not tell.
    fn is_same_server(&self, _nodes: [Box<dyn Node>; 2], _stats: [&RawStats; 2]) -> Option<bool> {
        None
    }

    /// Fails for a key that no request can name, although a scan may list it.
    fn check_key(&self, _key: &[u8]) -> Result<()> {
        Ok(())
    }

    /// The cluster slot that a key falls in, for a store that has slots.
    fn slot_of(&self, _key: &[u8]) -> Option<u16> {
        None
    }

    /// As few requests as the store will take for deleting the keys.
    fn unlink_requests(&self, keys: Vec<Bytes>) -> Vec<Request> {
        keys.into_iter().map(|key| Request::Unlink(vec![key])).collect()
    }

    /// All that a small key holds, or one field of it. `None` if there is no such key or field.
    fn read_for_swap(&mut self, _location: &Location) -> Result<Option<Contents>> {
        Err(unwritable(self.target()))
    }

    /// Makes the swap in one atomic step, and says whether it did. TTLs are kept.
    fn compare_and_swap(&mut self, _swap: &Swap) -> Result<bool> {
        Err(unwritable(self.target()))
    }

    /// Gives the key this `ttl` only while it holds `value`, and says whether it did.
    fn expire_if_holds(&mut self, key: &[u8], value: &[u8], ttl: Duration) -> Result<bool> {
        let request = Request::ExpireIfHolds { key: key.into(), value: value.into(), ttl };
        Ok(self.call(request)? == Reply::Int(1))
    }
}

impl dyn Driver + '_ {
    /// The result of asking each primary, all at once and on connections of their own.
    pub fn ask_primaries<T: Send>(
        &mut self,
        ask: impl Fn(Box<dyn Node>) -> Result<T> + Sync,
    ) -> Result<Vec<(Address, T)>> {
        let addresses = self.primaries()?;
        let answers = on_each(addresses.iter().map(|address| self.node(address)), ask);
        addresses.into_iter().zip(answers).map(|(address, answer)| Ok((address, answer?))).collect()
    }

    /// Each primary with a section of its statistics, which is empty where it is denied.
    pub fn stats_of_primaries(
        &mut self,
        section: Option<&str>,
    ) -> Result<Vec<(Address, RawStats)>> {
        self.ask_primaries(|mut node| node.stats_if_given(section))
    }

    /// Whether some server, or a replica of it, is behind both, whichever databases they use.
    pub fn shares_server_with(&mut self, other: &mut dyn Driver) -> Result<bool> {
        let (here, there) = (self.target().clone(), other.target().clone());
        if here.kind != there.kind || here.is_file() || there.is_file() {
            return Ok(false);
        }
        let (ours, theirs) = (self.stats_of_primaries(None)?, other.stats_of_primaries(None)?);
        Ok(iproduct!(&ours, &theirs).any(|((our_address, ours), (their_address, theirs))| {
            let nodes = [self.node(our_address), other.node(their_address)];
            let meets = || here.route.meets(our_address, &there.route, their_address);
            self.is_same_server(nodes, [ours, theirs]).unwrap_or_else(meets)
        }))
    }
}

fn unwritable(target: &Target) -> Error {
    Error::refused(format!("{target} cannot be written to"))
}

/// `new` takes the place of `old`, but only while `old` is there.
pub struct Swap<'a> {
    pub location: Location,
    pub old: &'a Contents,
    pub new: &'a Contents,
}

/// How far a connection is in a transaction, as of the last request sent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TransactionPhase {
    None,
    /// After WATCH.
    Watching,
    /// After MULTI.
    Queueing,
}

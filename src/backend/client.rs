//! A store behind `--read-only` and `--prefix`. Nothing outside `backend` can reach a store in
//! another way.

use std::collections::VecDeque;
use std::fs::File;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use super::checkup::{Checkup, HashFit, Scope};
use super::file::snapshot;
use super::records::{Batcher, KeyReader, Policy, Writer};
use super::{
    BulkChange, Capabilities, Change, DataNode, Description, Driver, FileInfo, Filter, Member,
    Names, Node, Pages, Renamer, ReplySizes, Role, Scan, Swap, Tally, TransactionPhase, Watch,
    file, guard, keyspace, on_each, stores,
};
use crate::archive::Databases;
use crate::model::{
    Bytes, Contents, Error, KeyType, KeysInReply, Location, Reply, Request, Result,
};
use crate::syntax::{Glob, format_keys, quote_if_needed};
use crate::target::{Address, Servers, Target};

/// Keys go in and come out without the prefix. The methods are those of `Backend` and `Driver`.
pub struct Client {
    store: Box<dyn Driver>,
    pending: VecDeque<Pending>,
}

enum Pending {
    Sent(KeysInReply),
    /// A flush of the prefix, which is done when its turn comes. Nothing may be sent behind it.
    Flush,
}

impl Client {
    /// Only the engine calls this, once it has added the user's guards to the target.
    pub fn open(target: Target) -> Self {
        Self::around(stores::open(target))
    }

    /// A dump or an archive that is open already, and may be a pipe. Errors call it `name`.
    pub fn open_file(input: File, name: &str) -> Result<Self> {
        file::open_inputs(vec![(name.into(), input)]).map(Self::around)
    }

    fn around(store: Box<dyn Driver>) -> Self {
        Self { store, pending: VecDeque::new() }
    }

    /// A client for the same place, with connections of its own.
    pub fn reopen(&self) -> Self {
        Self::around(self.store.open(self.target().clone()))
    }

    /// As `reopen`, in another database.
    pub fn in_database(&self, database: u32) -> Self {
        Self::around(self.store.open(self.target().in_database(database)))
    }

    /// As `reopen`, under the prefix of a copy's other end.
    pub fn with_prefix(&self, prefix: &[u8]) -> Self {
        Self::around(self.store.open(Target { prefix: prefix.into(), ..self.target().clone() }))
    }

    /// As `reopen`. Each scan or export has the servers fork and stream a dump.
    pub fn in_snapshots(&self) -> Self {
        Self::around(self.store.open(Target { snapshot: true, ..self.target().clone() }))
    }

    /// The keys as they are now, from one dump of each primary, which is kept in a temporary file.
    pub fn save_snapshot(&mut self) -> Result<Self> {
        let files = Self::around(snapshot::save(self.store.snapshot()?)?);
        Ok(files.in_database(self.target().database).with_prefix(&self.target().prefix))
    }

    /// A client for one node, which follows no redirect.
    pub fn on_node(&self, address: &Address) -> Self {
        Self::around(self.store.open(self.target().at(address.clone())))
    }

    /// A client that reaches every copy of a key, as a pool with a hash does not. `None` if this
    /// one does.
    pub fn on_every_node(&self) -> Option<Self> {
        let target = self.target();
        let Servers::Pool { members, placement: Some(_) } = &target.servers else { return None };
        let servers = Servers::Pool { members: members.clone(), placement: None };
        Some(Self::around(self.store.open(Target { servers, ..target.clone() })))
    }

    pub fn target(&self) -> &Target {
        self.store.target()
    }

    pub fn capabilities(&self) -> &'static Capabilities {
        self.store.capabilities()
    }

    pub fn transaction_phase(&self) -> TransactionPhase {
        self.store.transaction_phase()
    }

    pub fn reply_sizes(&self) -> Option<Box<dyn ReplySizes>> {
        self.store.reply_sizes()
    }

    pub(super) fn send(&mut self, request: Arc<Request>) -> Result<()> {
        let place = request.keys_in_reply();
        match guard::admit(self.target(), &request)? {
            None if !self.target().prefix.is_empty() => self.pending.push_back(Pending::Flush),
            confined => {
                self.store.send(confined.map_or(request, Arc::new))?;
                self.pending.push_back(Pending::Sent(place));
            }
        }
        Ok(())
    }

    pub(super) fn flush(&mut self) {
        self.store.flush();
    }

    pub(super) fn receive(&mut self) -> Result<Reply> {
        match self.pending.pop_front() {
            Some(Pending::Flush) => self.flush_prefix(),
            Some(Pending::Sent(KeysInReply::None)) | None => self.store.receive(),
            Some(Pending::Sent(place)) => {
                let mut reply = self.store.receive()?;
                guard::strip_prefix(&mut reply, place, &self.target().prefix);
                Ok(reply)
            }
        }
    }

    pub(super) fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        self.store.waiting_on()
    }

    pub(super) fn listen(&mut self) -> Result<Reply> {
        self.store.listen()
    }

    pub(super) fn take_pushes(&mut self) -> Vec<Reply> {
        self.store.take_pushes()
    }

    pub fn call(&mut self, request: Request) -> Result<Reply> {
        self.send(request.into())?;
        self.receive()
    }

    /// Several requests in one round trip, with a result for each.
    pub fn call_all(&mut self, requests: impl IntoIterator<Item = Request>) -> Vec<Result<Reply>> {
        let sent: Vec<_> = requests.into_iter().map(|request| self.send(request.into())).collect();
        self.flush();
        sent.into_iter().map(|sent| sent.and_then(|()| self.receive())).collect()
    }

    pub fn disconnect(&mut self) {
        self.pending.clear();
        self.store.disconnect();
    }

    pub fn members(&mut self) -> Result<Vec<Member>> {
        self.store.members()
    }

    pub fn primaries(&mut self) -> Result<Vec<Address>> {
        self.store.primaries()
    }

    pub fn node(&self, address: &Address) -> Box<dyn Node> {
        self.store.node(address)
    }

    pub fn data_nodes(&self, roles: &[Role]) -> Result<Vec<DataNode>> {
        let mut all = self.reopen().store.deployment()?;
        all.retain(|(member, _)| roles.contains(&member.role));
        let guarded = |(member, server)| DataNode { member, server, target: self.target().clone() };
        Ok(all.into_iter().map(guarded).collect())
    }

    pub fn checkup(&self, scope: Scope) -> Result<Checkup> {
        let checkup = self.reopen().store.checkup(scope)?;
        crate::net::interrupt::check().map(|()| checkup)
    }

    pub fn fit_hashes(&self) -> Result<Vec<HashFit>> {
        self.store.fit_hashes()
    }

    /// About how many keys there are on all nodes together, if the servers will say.
    pub fn count_items(&mut self) -> Option<u64> {
        let counts = self.store.ask_primaries(|mut node| node.count_items()).ok()?;
        counts.into_iter().map(|(_, count)| count).sum()
    }

    pub fn only_node_for(&mut self, request: &Request) -> Option<Address> {
        guard::admit(self.target(), request).ok()?;
        self.store.only_node_for(request)
    }

    pub fn home_of(&mut self, key: &[u8]) -> Result<Option<Address>> {
        self.store.home_of(&self.stored(key))
    }

    pub fn slot_of(&self, key: &[u8]) -> Option<u16> {
        self.store.slot_of(&self.stored(key))
    }

    /// For each of these nodes, whether it has the key, wherever the key belongs.
    pub fn find_copies(&self, key: &[u8], members: &[Member]) -> Vec<Result<bool>> {
        let (key, is_cluster) = (self.stored(key), members.iter().any(Member::has_slots));
        let nodes = members.iter().map(|member| self.node(&member.address));
        on_each(nodes, |mut node| node.holds(&key, is_cluster))
    }

    pub fn scan(&mut self, query: &Scan) -> Result<Pages> {
        keyspace::scan(&mut *self.store, query)
    }

    pub fn bulk(&mut self, filter: Filter, change: Change) -> Result<BulkChange<'_>> {
        guard::check_writable(self.target())?;
        BulkChange::new(&mut *self.store, filter, change)
    }

    pub fn renamer(&mut self, filter: Filter) -> Result<Renamer> {
        guard::check_writable(self.target())?;
        Ok(Renamer { store: self.store.renamer(filter)?, prefix: self.target().prefix.clone() })
    }

    pub fn scan_may_repeat(&self) -> bool {
        !self.target().snapshot && self.store.scan_may_repeat()
    }

    pub fn describe(&mut self, key: &[u8], members: u64) -> Result<Option<Description>> {
        let mut found = self.store.describe(&self.stored(key), members)?;
        if let Some(found) = &mut found {
            found.info.key = key.into();
        }
        Ok(found)
    }

    pub fn sizes<'a>(&mut self, keys: impl Iterator<Item = &'a Bytes>) -> Vec<Option<u64>> {
        let stored: Vec<_> = keys.map(|key| self.stored(key)).collect();
        self.store.sizes(&stored)
    }

    pub fn member_names(&self, key: &[u8], key_type: &KeyType, pattern: Glob) -> Result<Names> {
        self.store.member_names(self.stored(key), key_type, pattern)
    }

    pub fn setting_names(&mut self, pattern: &Glob) -> Result<Vec<Bytes>> {
        self.store.setting_names(pattern)
    }

    pub fn export(
        &mut self,
        databases: &Databases,
        pattern: &Glob,
        out: &mut Batcher,
    ) -> Result<()> {
        keyspace::export(&mut *self.store, databases, pattern, out)
    }

    pub fn key_reader(&self) -> Result<KeyReader> {
        Ok(KeyReader { store: self.store.key_reader()?, prefix: self.target().prefix.clone() })
    }

    /// Hands over the server's own dump, each time with the number of keys so far, and returns
    /// their number.
    pub fn copy_dump(&mut self, write: impl FnMut(&[u8], u64) -> Result<()>) -> Result<u64> {
        keyspace::copy_dump(&mut *self.store, write)
    }

    pub fn file_info(&mut self) -> Result<Option<FileInfo>> {
        self.store.file_info()
    }

    pub fn writer(&self, policy: Policy) -> Result<Writer> {
        Writer::new(self.store.open(self.target().clone()), policy)
    }

    pub fn watch(&mut self) -> Result<Watch> {
        Watch::start(&mut *self.store)
    }

    pub fn other_databases(&mut self) -> Result<Vec<u32>> {
        self.store.other_databases()
    }

    pub fn shares_server_with(&mut self, other: &mut Self) -> Result<bool> {
        self.store.shares_server_with(&mut *other.store)
    }

    pub fn read_for_swap(&mut self, location: &Location) -> Result<Option<Contents>> {
        self.store.read_for_swap(&self.writable(location)?)
    }

    pub fn compare_and_swap(
        &mut self,
        location: &Location,
        old: &Contents,
        new: &Contents,
    ) -> Result<bool> {
        self.store.compare_and_swap(&Swap { location: self.writable(location)?, old, new })
    }

    /// The location as the server has it, if the guards allow a write to it.
    fn writable(&self, location: &Location) -> Result<Location> {
        guard::check_writable(self.target())?;
        Ok(Location { key: self.stored(&location.key), field: location.field.clone() })
    }

    pub fn expire_if_holds(&mut self, key: &[u8], value: &[u8], ttl: Duration) -> Result<bool> {
        guard::check_writable(self.target())?;
        self.store.expire_if_holds(&self.stored(key), value, ttl)
    }

    /// The key as the server has it.
    fn stored(&self, key: &[u8]) -> Bytes {
        [&self.target().prefix, key].concat()
    }

    fn flush_prefix(&mut self) -> Result<Reply> {
        let mut everywhere = self.on_every_node();
        let client = everywhere.as_mut().unwrap_or(self);
        let (mut pages, mut tally) = (client.scan(&Scan::default())?, Tally::default());
        let mut bulk = client.bulk(Filter::default(), Change::Delete)?;
        pages.try_for_each(|page| {
            bulk.apply(page?.into_iter().map(|info| info.key).collect(), &mut tally)
        })?;
        let Some(first) = tally.left_out.first() else { return Ok(Reply::OK) };
        let (count, key) = (format_keys(tally.left_out.len() as u64), quote_if_needed(&first.key));
        Err(Error::incomplete(format!("left out {count}, such as {key}: {}", first.reason)))
    }
}

//! Redis behind the `Driver` trait.

use std::time::Duration;

use itertools::Itertools;

use super::bulk::RedisBulk;
use super::rename::RedisRenamer;
use super::replication::Primaries;
use super::{
    Router, Server, checkup, cluster, describe, export, import, multi, names, scan, snapshot, swap,
};
use crate::backend::checkup::{Checkup, Scope};
use crate::backend::records::{Batcher, Importer, Policy, ReadKeys};
use crate::backend::rename::RenameKeys;
use crate::backend::{
    Backend, Bulk, Capabilities, Change, Description, Driver, Dumps, Filter, Member, Names, Node,
    Pages, RawStats, Scan, Swap,
};
use crate::model::{Bytes, Contents, ErrorKind, KeyType, Location, Reply, Request, Result};
use crate::syntax::Glob;
use crate::target::{Address, Servers, Target};

const CAPABILITIES: Capabilities = Capabilities {
    native_commands: true,
    databases: true,
    flags: false,
    ttl_resolution: Duration::from_millis(1),
    incremental_scan: true,
    snapshots: true,
    logs_outcomes: false,
    item_overhead: 110,
    connection_overhead: Some(24 << 10),
    largest_plain_store: u64::MAX,
};

/// Few enough for the server to free in about a millisecond.
const KEYS_PER_UNLINK: usize = 500;

pub fn open(target: Target) -> Box<dyn Driver> {
    Box::new(Router::keeping_protocol(target))
}

impl Driver for Router {
    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    fn open(&self, target: Target) -> Box<dyn Driver> {
        Box::new(Router::new(target))
    }

    fn node(&self, address: &Address) -> Box<dyn Node> {
        Box::new(Server::new(self.target().at(address.clone())))
    }

    fn deployment(&mut self) -> Result<Vec<(Member, Box<dyn Node>)>> {
        checkup::deployment(self.target())
    }

    fn checkup(&mut self, scope: Scope) -> Result<Checkup> {
        checkup::run(self.target(), scope)
    }

    fn only_node_for(&mut self, request: &Request) -> Option<Address> {
        if cluster::is_answered_by_one_node(request) { self.cluster_seed() } else { None }
    }

    fn scan(&mut self, query: &Scan) -> Result<Pages> {
        scan::start(self, query)
    }

    fn bulk(&mut self, filter: Filter, change: Change) -> Result<Box<dyn Bulk>> {
        Ok(Box::new(RedisBulk::new(self, filter, change)?))
    }

    fn renamer(&mut self, filter: Filter) -> Result<Box<dyn RenameKeys>> {
        Ok(Box::new(RedisRenamer::new(self, filter)?))
    }

    fn scan_may_repeat(&self) -> bool {
        true
    }

    fn describe(&mut self, key: &[u8], members: u64) -> Result<Option<Description>> {
        describe::describe(&mut Router::new(self.target().without_touching()), key, members)
    }

    fn sizes(&mut self, keys: &[Bytes]) -> Vec<Option<u64>> {
        describe::sizes(&mut Router::new(self.target().clone()), keys)
    }

    fn member_names(&self, key: Bytes, key_type: &KeyType, pattern: Glob) -> Result<Names> {
        names::of_members(open(self.target().without_touching()), key, key_type, pattern)
    }

    fn setting_names(&mut self, pattern: &Glob) -> Result<Vec<Bytes>> {
        names::of_settings(self, pattern)
    }

    fn export(&mut self, pattern: &Glob, out: &mut Batcher) -> Result<()> {
        let primaries = Primaries::read(self)?;
        primaries.check_links()?;
        export::read(self, pattern, out)?;
        primaries.check_unchanged(self)?.check_links()
    }

    fn key_reader(&self) -> Result<Box<dyn ReadKeys>> {
        Ok(Box::new(export::NamedKeys::new(self.target().clone())))
    }

    fn snapshot(&mut self) -> Result<Dumps> {
        snapshot::start(self)
    }

    fn importer(&mut self, policy: Policy) -> Result<Box<dyn Importer>> {
        import::start(self, policy)
    }

    fn other_databases(&mut self) -> Result<Vec<u32>> {
        let store: &mut dyn Driver = self;
        let keyspaces = store.ask_primaries(|mut node| node.stats(Some("keyspace")))?;
        let lines = keyspaces.iter().flat_map(|(_, lines)| lines.iter());
        let numbers = lines.filter_map(|(name, _)| name.strip_prefix("db")?.parse::<u32>().ok());
        Ok(numbers.filter(|number| *number != self.target().database).sorted().dedup().collect())
    }

    fn read_for_swap(&mut self, location: &Location) -> Result<Option<Contents>> {
        swap::read(self, location)
    }

    fn compare_and_swap(&mut self, swap: &Swap) -> Result<bool> {
        // The session's connection may be watching keys of its own, or have timed out during an edit.
        swap::compare_and_swap(&mut *open(self.target().clone()), swap)
    }

    fn is_same_server(
        &self,
        _nodes: [Box<dyn Node>; 2],
        [ours, theirs]: [&RawStats; 2],
    ) -> Option<bool> {
        let is_same = |id| Some(ours.text(id)? == theirs.text(id)?);
        // A replica has its primary's replication id.
        is_same("master_replid").filter(|is_same| *is_same).or(is_same("run_id"))
    }

    fn slot_of(&self, key: &[u8]) -> Option<u16> {
        Some(cluster::slot_number(key))
    }

    fn unlink_requests(&self, keys: Vec<Bytes>) -> Vec<Request> {
        // A cluster's node under --node refuses keys of several slots in one command.
        let size =
            if matches!(self.target().servers, Servers::Node(_)) { 1 } else { KEYS_PER_UNLINK };
        keys.chunks(size).map(|keys| Request::Unlink(keys.to_vec())).collect()
    }

    fn expire_if_holds(&mut self, key: &[u8], value: &[u8], ttl: Duration) -> Result<bool> {
        match self.call(Request::ExpireIfHolds { key: key.into(), value: value.into(), ttl }) {
            // That is a script, which many users are denied. Proxies in turn lack transactions.
            Err(error) if error.kind() == ErrorKind::Server => {
                expire_in_transaction(self, key, value, ttl).inspect_err(|_| self.disconnect())
            }
            reply => Ok(reply? == Reply::Int(1)),
        }
    }
}

fn expire_in_transaction(
    backend: &mut dyn Backend,
    key: &[u8],
    value: &[u8],
    ttl: Duration,
) -> Result<bool> {
    multi::watch(backend, &[key.into()])?;
    if backend.call(Request::Get(key.into()))?.as_bytes() != Some(value) {
        multi::release(backend);
        return Ok(false);
    }
    Ok(multi::run(backend, vec![Change::Expire(ttl).request(key.into())])? == Some(Reply::Int(1)))
}

//! memcached behind the `Driver` trait.

use std::time::Duration;

use super::bulk::MemcachedBulk;
use super::capacity::ITEM_OVERHEAD;
use super::rename::MemcachedRenamer;
use super::server::servers_of;
use super::{
    Pool, Server, checkup, describe, detection, dump, export, import, key_reader, restart, swap,
    wire,
};
use crate::backend::checkup::{Checkup, HashFit, Scope};
use crate::backend::records::{Batcher, Importer, Policy, ReadKeys};
use crate::backend::rename::RenameKeys;
use crate::backend::{
    Backend, Bulk, Capabilities, Change, Description, Driver, Filter, Node, Pages, RawStats, Scan,
    Swap,
};
use crate::model::{Bytes, Contents, Location, Result};
use crate::syntax::Glob;
use crate::target::{Address, Servers, Target};

const CAPABILITIES: Capabilities = Capabilities {
    native_commands: false,
    databases: false,
    flags: true,
    ttl_resolution: Duration::from_secs(1),
    incremental_scan: false,
    snapshots: false,
    logs_outcomes: true,
    item_overhead: ITEM_OVERHEAD,
    connection_overhead: None,
    largest_plain_store: 0,
};

pub fn open(target: Target) -> Box<dyn Driver> {
    match &target.servers {
        Servers::Pool { placement, .. } => Box::new(Pool::new(target.clone(), *placement)),
        _ => Box::new(Server::new(target)),
    }
}

/// One server and a pool differ only in where they send a request.
trait Memcached: Backend {}

impl Memcached for Server {}
impl Memcached for Pool {}

impl<M: Memcached> Driver for M {
    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    fn open(&self, target: Target) -> Box<dyn Driver> {
        open(target)
    }

    fn node(&self, address: &Address) -> Box<dyn Node> {
        Box::new(Server::new(self.target().at(address.clone())))
    }

    fn checkup(&mut self, scope: Scope) -> Result<Checkup> {
        checkup::run(self.members()?, self.target(), scope)
    }

    fn fit_hashes(&self) -> Result<Vec<HashFit>> {
        detection::fit_hashes(self.target())
    }

    fn scan(&mut self, query: &Scan) -> Result<Pages> {
        dump::start(self, query)
    }

    fn bulk(&mut self, filter: Filter, change: Change) -> Result<Box<dyn Bulk>> {
        Ok(Box::new(MemcachedBulk { servers: servers_of(self)?, filter, change }))
    }

    fn renamer(&mut self, filter: Filter) -> Result<Box<dyn RenameKeys>> {
        Ok(Box::new(MemcachedRenamer::new(self, filter)?))
    }

    fn scan_may_repeat(&self) -> bool {
        matches!(self.target().servers, Servers::Pool { .. })
    }

    fn describe(&mut self, key: &[u8], _members: u64) -> Result<Option<Description>> {
        describe::describe(self, key)
    }

    fn sizes(&mut self, keys: &[Bytes]) -> Vec<Option<u64>> {
        describe::sizes(self, keys)
    }

    fn export(&mut self, pattern: &Glob, out: &mut Batcher) -> Result<()> {
        export::read(self, pattern, out)
    }

    fn key_reader(&self) -> Result<Box<dyn ReadKeys>> {
        Ok(Box::new(key_reader::NamedItems::new(self.open(self.target().clone()))))
    }

    fn importer(&mut self, policy: Policy) -> Result<Box<dyn Importer>> {
        import::start(self, policy)
    }

    fn read_for_swap(&mut self, location: &Location) -> Result<Option<Contents>> {
        swap::read(self, location)
    }

    fn compare_and_swap(&mut self, swap: &Swap) -> Result<bool> {
        // The session's connection may have timed out during an edit.
        swap::compare_and_swap(&mut *open(self.target().clone()), swap)
    }

    fn check_key(&self, key: &[u8]) -> Result<()> {
        wire::check_key(key)
    }

    fn is_same_server(
        &self,
        nodes: [Box<dyn Node>; 2],
        [ours, theirs]: [&RawStats; 2],
    ) -> Option<bool> {
        Some(ours.get::<u64>("pid")? == theirs.get::<u64>("pid")? && share_counters(nodes))
    }
}

/// memcached has no id, and in containers every one is process 1. But two addresses are one server
/// if `bytes_read`, read from each in turn, only ever rises.
fn share_counters(mut nodes: [Box<dyn Node>; 2]) -> bool {
    let sample = |index: usize| {
        let stats = nodes[index].stats(None).ok()?;
        Some((restart::start_time(&stats)?, stats.get::<u64>("bytes_read")?))
    };
    let samples: Option<Vec<_>> = [0, 1, 0, 1].into_iter().map(sample).collect();
    samples.is_some_and(|all| {
        all.is_sorted_by(|before, after| before.0 == after.0 && before.1 < after.1)
    })
}

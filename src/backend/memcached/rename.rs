//! Renames memcached items: a copy is stored, and the original deleted by its CAS token.

use super::bulk::{groups_by_size, judge};
use super::server::{Server, home_among, servers_of};
use super::wire::{Op, Response, check_key};
use crate::backend::rename::{Mover, Outcomes, RenameKeys};
use crate::backend::{Backend, Driver, Filter, Rename, Renamed};
use crate::model::{Error, Expiry, Item, Reply, Request, Result, Store, StoreMode, Value};

pub struct MemcachedRenamer {
    /// Puts each new name on the node where it belongs.
    store: Box<dyn Driver>,
    servers: Vec<Server>,
    filter: Filter,
}

impl MemcachedRenamer {
    pub fn new(store: &mut dyn Driver, filter: Filter) -> Result<Self> {
        if store.home_of(b"any key")?.is_none() {
            return Err(Error::usage("the URL does not say which node a new name belongs on")
                .try_this("add ?hash=NAME to the URL; `nodes --detect-hash` finds the name"));
        }
        Ok(Self { store: store.open(store.target().clone()), servers: servers_of(store)?, filter })
    }

    /// The items that pass the filter.
    fn read<'a>(
        &mut self,
        renames: Vec<&'a Rename>,
        with_value: bool,
        out: &mut Outcomes<'a>,
    ) -> Vec<(&'a Rename, Box<Item>)> {
        let peek = |rename: &&Rename| Request::Peek { key: rename.from.clone(), with_value };
        let replies = self.backend().call_all(renames.iter().map(peek));
        let mut passing = Vec::new();
        for (rename, reply) in renames.into_iter().zip(replies) {
            match reply {
                Ok(Reply::Item(item)) => match self.check(rename, &item).transpose() {
                    Some(outcome) => out.push((rename, outcome)),
                    None => passing.push((rename, item)),
                },
                other => out.push((rename, other.and_then(|_| self.explain_miss(rename)))),
            }
        }
        passing
    }

    /// The outcome of an item that is not to be moved.
    fn check(&self, rename: &Rename, item: &Item) -> Result<Option<Renamed>> {
        if item.token == 0 {
            return Err(Error::refused(
                "this memcached runs without compare-and-swap (-C), so a rename could lose a write",
            ));
        }
        check_key(&rename.to)?;
        judge(&self.filter, &rename.from, item).map(Renamed::unless_passes)
    }

    /// The application never reads a copy on another node, so moving it could revive old data.
    fn explain_miss(&mut self, rename: &Rename) -> Result<Renamed> {
        let is_pool = self.servers.len() > 1;
        for server in self.servers.iter_mut().filter(|_| is_pool) {
            if server.call(Request::Exists(vec![rename.from.clone()]))? == Reply::Int(1) {
                let node = server.target().label();
                return Ok(Renamed::Refused(format!(
                    "it is on {node}, where the hash does not put it"
                )));
            }
        }
        Ok(Renamed::Skipped)
    }

    /// Sends a deletion to the key's node, and returns that node's index.
    fn send_delete(&mut self, key: &[u8], token: u64) -> Result<usize> {
        let index = home_among(&self.servers, &mut *self.store, key)?;
        let index = index.ok_or_else(|| Error::incomplete("no node is the home of a key"))?;
        self.servers[index].transmit([(key, Op::DeleteIf(token))]).map(|_| index)
    }

    fn backend(&mut self) -> &mut dyn Backend {
        &mut *self.store
    }
}

impl RenameKeys for MemcachedRenamer {
    fn attempt<'a>(&mut self, renames: Vec<&'a Rename>, out: &mut Outcomes<'a>) -> Result<()> {
        for group in groups_by_size(self.read(renames, false, out)) {
            let items = self.read(group, true, out);
            self.move_keys(items, out);
        }
        Ok(())
    }
}

impl Mover for MemcachedRenamer {
    type Original = Box<Item>;
    /// A classic store returns no token, so the copy is known by its value.
    type Copy = Value;

    fn copy(&mut self, keys: &[(&Rename, Box<Item>)], replace: bool) -> Vec<Result<Option<Value>>> {
        let stores = keys.iter().map(|(rename, item)| {
            let mode = if replace { StoreMode::Set } else { StoreMode::Add };
            let expiry = item.ttl.map_or(Expiry::Never, Expiry::After);
            let store = Store::new(mode, rename.to.clone(), item.value.bytes.clone(), expiry);
            Request::Store(Store { flags: item.value.flags.unwrap_or(0), ..store })
        });
        let replies = self.backend().call_all(stores).into_iter().zip(keys);
        replies
            .map(|(reply, (_, item))| Ok((reply? != Reply::Nil).then(|| item.value.clone())))
            .collect()
    }

    fn delete_originals(&mut self, keys: &[(&Rename, Box<Item>)]) -> Vec<Result<bool>> {
        let sent: Vec<_> =
            keys.iter().map(|(rename, item)| self.send_delete(&rename.from, item.token)).collect();
        self.servers.iter_mut().for_each(Backend::flush);
        let responses = sent.into_iter().map(|index| self.servers[index?].replies().read());
        responses.map(|response| Ok(matches!(response?, Response::Done))).collect()
    }

    fn delete_copy(&mut self, rename: &Rename, copy: Value) -> Result<bool> {
        let peek = Request::Peek { key: rename.to.clone(), with_value: true };
        let Reply::Item(item) = self.backend().call(peek)? else { return Ok(true) };
        if item.value != copy {
            return Ok(false);
        }
        let index = self.send_delete(&rename.to, item.token)?;
        Ok(!matches!(self.servers[index].replies().read()?, Response::Declined))
    }
}

//! Reads memcached's items node by node, since a pool may hold several copies of a key.

use std::sync::Arc;

use super::{Outbox, in_runs};
use crate::backend::{self, Backend, Details, Scan};
use crate::model::record::{Content, Record, Timestamp};
use crate::model::{ErrorKind, Item, KeyInfo, Reply, Request, Result};
use crate::syntax::Glob;
use crate::target::Address;

struct Reader<'a> {
    pool: &'a mut dyn Backend,
    addresses: Vec<Address>,
    /// They know nothing of the prefix, and are only ever asked to read.
    nodes: Vec<Box<dyn Backend>>,
}

/// What a key's other copies mean for the one at hand.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Counts,
    /// Another node's copy speaks for the key.
    Repeat,
    Disputed(&'static str),
}

pub fn read(pool: &mut dyn Backend, pattern: &Glob, out: &mut Outbox) -> Result<()> {
    let addresses = pool.primaries()?;
    let open = |address: &Address| backend::open(pool.target().at(address.clone()));
    let nodes = addresses.iter().map(open).collect();
    let mut reader = Reader { pool, addresses, nodes };
    let details = Details { ttl: true, ..Details::default() };
    let query = Scan { pattern: pattern.clone(), details, ..Scan::default() };
    for node in 0..reader.nodes.len() {
        for page in backend::scan(&mut *reader.nodes[node], &query)? {
            for keys in in_runs(page?, out.most_keys) {
                reader.read_keys(node, keys, out)?;
            }
            out.flush()?;
        }
    }
    Ok(())
}

impl Reader<'_> {
    fn read_keys(&mut self, node: usize, keys: Vec<KeyInfo>, out: &mut Outbox) -> Result<()> {
        let now = Timestamp::now();
        let mut asked = Vec::with_capacity(keys.len());
        for info in &keys {
            let home = self.pool.home_of(&info.key)?;
            let home = home.and_then(|home| self.addresses.iter().position(|found| *found == home));
            let is_rival =
                move |other: &usize| *other != node && home.is_none_or(|home| home == *other);
            let rivals = (0..self.nodes.len()).filter(is_rival);
            let has_ttl = self.ask(node, &info.key)?;
            rivals.clone().try_for_each(|rival| self.ask(rival, &info.key).map(drop))?;
            asked.push((has_ttl, home.is_some(), rivals));
        }
        for (info, (has_ttl, is_hashed, rivals)) in keys.into_iter().zip(asked) {
            let item = self.receive(node)?;
            let mut standing = Standing::Counts;
            for rival in rivals {
                standing = match (self.receive(rival)?, &item) {
                    _ if standing == Standing::Repeat => standing,
                    (Some(_), _) if is_hashed || rival < node => Standing::Repeat,
                    (None, _) if is_hashed => {
                        Standing::Disputed("it is not on the node where the pool's hash puts it")
                    }
                    (Some(copy), Some(item)) if copy.value != item.value => Standing::Disputed(
                        "its copies differ between nodes; name the pool's hash with ?hash=",
                    ),
                    _ => standing,
                };
            }
            match (item, standing) {
                (None, _) | (_, Standing::Repeat) => {}
                (_, Standing::Disputed(reason)) => out.leave_out(info.key, reason),
                (Some(item), Standing::Counts) => {
                    let ttl = if has_ttl { item.ttl } else { info.ttl.flatten() };
                    let flags = item.value.flags.unwrap_or(0);
                    let content = Content::String { value: item.value.bytes, flags };
                    out.push(Record::whole(info.key, ttl.map(|ttl| now.after(ttl)), content))?;
                }
            }
        }
        Ok(())
    }

    /// Asks for an item, and says whether the answer will have its TTL.
    fn ask(&mut self, node: usize, key: &[u8]) -> Result<bool> {
        let stored = || [&self.pool.target().prefix, key].concat();
        match self.nodes[node].send(Arc::new(Request::Peek { key: stored(), with_value: true })) {
            // A long key with control characters fits only in a classic command.
            Err(error) if error.kind() == ErrorKind::Usage => {
                self.nodes[node].send(Arc::new(Request::Gets(stored()))).map(|()| false)
            }
            sent => sent.map(|()| true),
        }
    }

    fn receive(&mut self, node: usize) -> Result<Option<Box<Item>>> {
        Ok(if let Reply::Item(item) = self.nodes[node].receive()? { Some(item) } else { None })
    }
}

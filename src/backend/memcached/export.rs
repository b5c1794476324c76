//! Reads memcached's items node by node, since a pool may hold several copies of a key.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::backend::records::Batcher;
use crate::backend::{Backend, Details, Driver, Scan};
use crate::model::record::{Content, Record, Timestamp};
use crate::model::{ErrorKind, Item, KeyInfo, Reply, Request, Result, Ttl};
use crate::net::interrupt;
use crate::syntax::Glob;
use crate::target::Address;

pub const COPIES_DIFFER: &str = "its copies differ between nodes; name the pool's hash with ?hash=";

struct Reader<'a> {
    pool: &'a mut dyn Backend,
    addresses: Vec<Address>,
    nodes: Vec<Box<dyn Driver>>,
    in_flight: VecDeque<Pending>,
}

/// A key that has been asked of the node that listed it, and of the other nodes that may have it.
struct Pending {
    info: KeyInfo,
    node: usize,
    /// Where the pool's hash puts it, if there is one.
    home: Option<usize>,
    at: Timestamp,
    /// Otherwise the TTL from the key listing is used.
    reply_has_ttl: bool,
}

/// What a key's other copies mean for the one at hand.
#[derive(Clone, Copy, PartialEq)]
enum CopyStatus {
    Exported,
    /// Another node's copy is exported.
    Duplicate,
    Conflict(&'static str),
}

pub fn read(pool: &mut dyn Driver, pattern: &Glob, out: &mut Batcher) -> Result<()> {
    let addresses = pool.primaries()?;
    let open = |address: &Address| pool.open(pool.target().at(address.clone()));
    let nodes = addresses.iter().map(open).collect();
    let mut reader = Reader { pool, addresses, nodes, in_flight: VecDeque::new() };
    let details = Details { ttl: true, ..Details::default() };
    let query = Scan { pattern: pattern.clone(), details, ..Scan::default() };
    for node in 0..reader.nodes.len() {
        for page in reader.nodes[node].scan(&query)? {
            let (mut keys, most) = (page?.into_iter(), out.most_keys);
            while keys.len() > 0 {
                reader.ask_for(node, keys.by_ref().take(most))?;
                // The server works on these keys while the ones before are dealt with.
                reader.receive_until(most, out)?;
            }
            interrupt::check()?;
        }
    }
    reader.receive_until(0, out)
}

/// The other nodes whose copy could be the one to export.
fn other_holders(nodes: usize, node: usize, home: Option<usize>) -> impl Iterator<Item = usize> {
    (0..nodes).filter(move |other| *other != node && home.is_none_or(|home| home == *other))
}

impl Reader<'_> {
    fn ask_for(&mut self, node: usize, keys: impl Iterator<Item = KeyInfo>) -> Result<()> {
        let at = Timestamp::now();
        for info in keys {
            let home = if self.nodes.len() > 1 { self.pool.home_of(&info.key)? } else { None };
            let home = home.and_then(|home| self.addresses.iter().position(|found| *found == home));
            let reply_has_ttl = self.ask(node, &info.key)?;
            for other in other_holders(self.nodes.len(), node, home) {
                self.ask(other, &info.key)?;
            }
            self.in_flight.push_back(Pending { info, node, home, at, reply_has_ttl });
        }
        self.nodes.iter_mut().for_each(|node| node.flush());
        Ok(())
    }

    /// Takes answers until at most `most` keys are awaited.
    fn receive_until(&mut self, most: usize, out: &mut Batcher) -> Result<()> {
        while self.in_flight.len() > most
            && let Some(pending) = self.in_flight.pop_front()
        {
            let item = self.receive(pending.node)?;
            match (self.status(&pending, item.as_deref())?, item) {
                (_, None) | (CopyStatus::Duplicate, _) => {}
                (CopyStatus::Conflict(reason), _) => out.leave_out(pending.info.key, reason)?,
                (CopyStatus::Exported, Some(item)) => {
                    let ttl = if pending.reply_has_ttl {
                        item.ttl
                    } else {
                        pending.info.ttl.and_then(Ttl::left)
                    };
                    let flags = item.value.flags.unwrap_or(0);
                    let content = Content::String { value: item.value.bytes, flags };
                    let expires_at = ttl.map(|ttl| pending.at.after(ttl));
                    out.push(Record::whole(pending.info.key, expires_at, content))?;
                }
            }
        }
        Ok(())
    }

    /// Compares the item with the other nodes' replies.
    fn status(&mut self, pending: &Pending, item: Option<&Item>) -> Result<CopyStatus> {
        let (mut status, is_hashed) = (CopyStatus::Exported, pending.home.is_some());
        for other in other_holders(self.nodes.len(), pending.node, pending.home) {
            status = match (self.receive(other)?, item) {
                _ if status == CopyStatus::Duplicate => status,
                (Some(_), _) if is_hashed || other < pending.node => CopyStatus::Duplicate,
                (None, _) if is_hashed => {
                    CopyStatus::Conflict("it is not on the node where the pool's hash puts it")
                }
                (Some(copy), Some(item)) if copy.value != item.value => {
                    CopyStatus::Conflict(COPIES_DIFFER)
                }
                _ => status,
            };
        }
        Ok(status)
    }

    /// Asks for an item, and says whether the answer will have its TTL.
    fn ask(&mut self, node: usize, key: &[u8]) -> Result<bool> {
        match self.nodes[node].send(Arc::new(Request::Peek { key: key.into(), with_value: true })) {
            // A long key with control characters fits only in a classic command.
            Err(error) if error.kind() == ErrorKind::Usage => {
                self.nodes[node].send(Arc::new(Request::Gets(key.into()))).map(|()| false)
            }
            sent => sent.map(|()| true),
        }
    }

    fn receive(&mut self, node: usize) -> Result<Option<Box<Item>>> {
        Ok(if let Reply::Item(item) = self.nodes[node].receive()? { Some(item) } else { None })
    }
}

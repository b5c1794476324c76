//! Reads memcached's items node by node, since a pool may hold several copies of a key.

use std::sync::Arc;

use itertools::Itertools;

use super::replies::item_in;
use super::round::Round;
use super::server::{Server, home_among, servers_of};
use super::wire::check_key;
use crate::backend::records::Batcher;
use crate::backend::{Backend, Driver, Scan};

use crate::model::{Bytes, Item, KeyInfo, Request, Result};
use crate::net::interrupt;
use crate::syntax::Glob;

pub const COPIES_DIFFER: &str = "its copies differ between nodes; name the pool's hash with ?hash=";

struct PoolExport<'a> {
    pool: &'a mut dyn Backend,
    nodes: Vec<Server>,
    round: Round,
}

/// A key that has been asked of the node that listed it, and of the other nodes that may have it.
struct Pending {
    key: Bytes,
    node: usize,
    /// Where the pool's hash puts it, if there is one.
    home: Option<usize>,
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
    let mut reader = PoolExport { nodes: servers_of(pool)?, pool, round: Round::new() };

    let query = Scan { pattern: pattern.clone(), ..Scan::default() };
    for node in 0..reader.nodes.len() {
        let mut keys = reader.nodes[node].scan(&query)?.flatten_ok().peekable();
        while keys.peek().is_some() {
            let round = keys.by_ref().take(reader.round.length(out)).try_collect()?;
            let asked = reader.ask_for(node, round, out)?;
            reader.receive(asked, out)?;
            interrupt::check()?;
        }
    }
    Ok(())
}

/// The other nodes whose copy could be the one to export.
fn other_holders(nodes: usize, node: usize, home: Option<usize>) -> impl Iterator<Item = usize> {
    (0..nodes).filter(move |other| *other != node && home.is_none_or(|home| home == *other))
}

impl PoolExport<'_> {
    fn ask_for(
        &mut self,
        node: usize,
        keys: Vec<KeyInfo>,
        out: &mut Batcher,
    ) -> Result<Vec<Pending>> {
        self.round.begin();
        let mut asked = Vec::new();
        for KeyInfo { key, .. } in keys {
            // The binary protocol can store a key that the text protocol cannot name.
            if let Err(error) = check_key(&key) {
                out.failed(key, error)?;
                continue;
            }
            let home = home_among(&self.nodes, self.pool, &key)?;
            let request = Arc::new(Request::Peek { key: key.clone(), with_value: true });
            for holder in other_holders(self.nodes.len(), node, home) {
                self.nodes[holder].send(request.clone())?;
            }
            self.nodes[node].send(request)?;
            asked.push(Pending { key, node, home });
        }
        self.nodes.iter_mut().for_each(|node| node.flush());
        Ok(asked)
    }

    fn receive(&mut self, asked: Vec<Pending>, out: &mut Batcher) -> Result<()> {
        for pending in asked {
            let item = item_in(self.nodes[pending.node].receive()?);
            match (self.status(&pending, item.as_deref())?, item) {
                (_, None) | (CopyStatus::Duplicate, _) => {}
                (CopyStatus::Conflict(reason), _) => out.leave_out(pending.key, reason)?,
                (CopyStatus::Exported, Some(item)) => self.round.add(pending.key, *item, out)?,
            }
        }
        self.round.end(out)
    }

    /// Compares the item with the other nodes' replies.
    fn status(&mut self, pending: &Pending, item: Option<&Item>) -> Result<CopyStatus> {
        let (mut status, is_hashed) = (CopyStatus::Exported, pending.home.is_some());
        for other in other_holders(self.nodes.len(), pending.node, pending.home) {
            status = match (item_in(self.nodes[other].receive()?), item) {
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
}

//! Reads memcached's items by name, from every node that may have them.

mod changes;

use std::ops::Range;
use std::sync::Arc;

use super::export::COPIES_DIFFER;
use super::replies::item_in;
use super::round::Round;
use super::server::{Server, home_among, servers_of};
use crate::backend::records::{Batcher, Listeners, ReadKeys};
use crate::backend::{Backend, Driver};

use crate::model::{Bytes, ErrorKind, Request, Result};

pub struct NamedItems {
    pool: Box<dyn Driver>,
    /// Empty until the first read, and after an error.
    nodes: Vec<Server>,
    round: Round,
}

impl ReadKeys for NamedItems {
    fn listen(&mut self) -> Result<Listeners> {
        changes::listen(&mut *self.pool)
    }

    fn read(&mut self, keys: Vec<Bytes>, out: &mut Batcher) -> Result<Vec<Bytes>> {
        if self.nodes.is_empty() {
            self.nodes = servers_of(&mut *self.pool)?;
        }
        let (mut absent, mut unread) = (Vec::new(), &keys[..]);
        while !unread.is_empty() {
            let batch;
            (batch, unread) = unread.split_at(unread.len().min(self.round.length(out)));
            self.read_batch(batch, out, &mut absent)
                .inspect_err(|_| (self.nodes, self.round) = (Vec::new(), Round::new()))?;
        }
        Ok(absent)
    }
}

impl NamedItems {
    pub fn new(pool: Box<dyn Driver>) -> Self {
        Self { pool, nodes: Vec::new(), round: Round::new() }
    }

    fn read_batch(
        &mut self,
        keys: &[Bytes],
        out: &mut Batcher,
        absent: &mut Vec<Bytes>,
    ) -> Result<()> {
        self.round.begin();
        let mut asked = Vec::new();
        for key in keys {
            match self.ask(key) {
                Err(error) if error.kind() == ErrorKind::Usage => out.failed(key.clone(), error)?,
                nodes => asked.push((key.clone(), nodes?)),
            }
        }
        self.nodes.iter_mut().for_each(Server::flush);
        for (key, nodes) in asked {
            let mut copies = Vec::new();
            for node in nodes {
                copies.extend(item_in(self.nodes[node].receive()?));
            }
            copies.dedup_by(|later, earlier| later.value == earlier.value);
            match copies.pop() {
                None => absent.push(key),
                Some(_) if !copies.is_empty() => out.leave_out(key, COPIES_DIFFER)?,
                Some(item) => self.round.add(key, *item, out)?,
            }
        }
        self.round.end(out)
    }

    /// Asks the node that the pool's hash names, or else every node. Returns their positions.
    fn ask(&mut self, key: &[u8]) -> Result<Range<usize>> {
        let home = home_among(&self.nodes, &mut *self.pool, key)?;
        let asked = home.map_or(0..self.nodes.len(), |home| home..home + 1);
        let request = Arc::new(Request::Peek { key: key.into(), with_value: true });
        self.nodes[asked.clone()].iter_mut().try_for_each(|node| node.send(request.clone()))?;
        Ok(asked)
    }
}

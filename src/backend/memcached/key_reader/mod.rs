//! Reads memcached's items by name, from every node that may have them.

mod changes;

use std::sync::Arc;

use super::export::{COPIES_DIFFER, record};
use crate::backend::Driver;
use crate::backend::records::{Batcher, Listeners, ReadKeys};
use crate::model::record::Timestamp;
use crate::model::{Bytes, ErrorKind, Reply, Request, Result};
use crate::target::Address;

pub struct Reader {
    pool: Box<dyn Driver>,
    /// Empty until the first read, and after an error.
    nodes: Vec<(Address, Box<dyn Driver>)>,
}

impl ReadKeys for Reader {
    fn listen(&mut self) -> Result<Listeners> {
        changes::listen(&mut *self.pool)
    }

    fn read(&mut self, keys: Vec<Bytes>, out: &mut Batcher) -> Result<Vec<Bytes>> {
        if self.nodes.is_empty() {
            for address in self.pool.primaries()? {
                let node = self.pool.open(self.pool.target().at(address.clone()));
                self.nodes.push((address, node));
            }
        }
        let mut absent = Vec::new();
        for batch in keys.chunks(out.most_keys) {
            self.read_batch(batch, out, &mut absent).inspect_err(|_| self.nodes.clear())?;
        }
        Ok(absent)
    }
}

impl Reader {
    pub fn new(pool: Box<dyn Driver>) -> Self {
        Self { pool, nodes: Vec::new() }
    }

    fn read_batch(
        &mut self,
        keys: &[Bytes],
        out: &mut Batcher,
        absent: &mut Vec<Bytes>,
    ) -> Result<()> {
        let asked_at = Timestamp::now();
        let mut asked = Vec::new();
        for key in keys {
            match self.ask(key) {
                Err(error) if error.kind() == ErrorKind::Usage => out.failed(key.clone(), error)?,
                nodes => asked.push((key.clone(), nodes?)),
            }
        }
        self.nodes.iter_mut().for_each(|(_, node)| node.flush());
        for (key, nodes) in asked {
            let mut copies = Vec::new();
            for node in nodes {
                if let Reply::Item(item) = self.nodes[node].1.receive()? {
                    copies.push(item);
                }
            }
            copies.dedup_by(|later, earlier| later.value == earlier.value);
            match copies.pop() {
                None => absent.push(key),
                Some(_) if !copies.is_empty() => out.leave_out(key, COPIES_DIFFER)?,
                Some(item) => out.push(record(key, *item, asked_at))?,
            }
        }
        Ok(())
    }

    /// Asks the node that the pool's hash names, or else every node. Returns their positions.
    fn ask(&mut self, key: &[u8]) -> Result<Vec<usize>> {
        let home = if self.nodes.len() > 1 { self.pool.home_of(key)? } else { None };
        let request = Arc::new(Request::Peek { key: key.into(), with_value: true });
        let nodes = self.nodes.iter_mut().enumerate();
        nodes
            .filter(|(_, (address, _))| home.as_ref().is_none_or(|home| home == address))
            .map(|(position, (_, node))| node.send(request.clone()).map(|()| position))
            .collect()
    }
}

//! Reads items in rounds, from every node that may have a copy.
//!
//! memcached stops running requests while its replies go unread, and a TTL counts from when it was
//! asked for. So a round's items are held until all its replies have been read: a consumer that
//! paused in the middle would make the rest expire early.

use std::collections::VecDeque;
use std::sync::Arc;

use itertools::Itertools;

use super::replies::item_in;
use super::server::{Server, home_among, servers_of};
use super::wire::check_key;
use crate::backend::Backend;
use crate::backend::records::Batcher;
use crate::model::record::{Content, Record, Timestamp};
use crate::model::{Bytes, Item, Request, Result};
use crate::net::interrupt;

const FIRST_ROUND: usize = 16;
const LONGEST_ROUND: usize = 4000;
/// The bytes that a round should have, going by the items of the one before.
const ROUND_BYTES: usize = 2 << 20;
/// Past this, the round's other items are dropped and asked for again, to keep memory small.
const MOST_HELD: usize = 16 << 20;

pub struct ItemReader {
    pub nodes: Vec<Server>,
    /// The keys in the next round.
    length: usize,
}

/// The nodes that are asked for a key.
#[derive(Clone, Copy)]
struct Holders {
    /// Where the pool's hash puts it. Without a hash, any node may have it.
    home: Option<usize>,
    /// The node whose scan gave the key.
    lister: Option<usize>,
}

enum Outcome {
    Found(Box<Item>),
    Absent,
    /// It is exported when another node's scan gives it.
    Duplicate,
    Conflict(&'static str),
}

impl Outcome {
    fn has_ttl(&self) -> bool {
        matches!(self, Self::Found(item) if item.ttl.is_some())
    }
}

impl ItemReader {
    pub fn new(pool: &mut dyn Backend) -> Result<Self> {
        Ok(Self { nodes: servers_of(pool)?, length: FIRST_ROUND })
    }

    /// `lister` is the node whose scan gave the keys, if one did.
    pub fn read(
        &mut self,
        pool: &mut dyn Backend,
        mut keys: impl Iterator<Item = Result<Bytes>>,
        lister: Option<usize>,
        out: &mut Batcher,
        mut on_absent: impl FnMut(Bytes),
    ) -> Result<()> {
        let mut unread = VecDeque::new();
        loop {
            let length = if out.is_paced() { self.length.min(out.most_keys) } else { self.length };
            while unread.len() < length
                && let Some(key) = keys.next().transpose()?
            {
                // The binary protocol can store a key that the text protocol cannot name.
                match check_key(&key) {
                    Ok(()) => {
                        let home = home_among(&self.nodes, pool, &key)?;
                        unread.push_back((key, Holders { home, lister }));
                    }
                    Err(error) => out.failed(key, error)?,
                }
            }
            if unread.is_empty() {
                return Ok(());
            }
            let mut asked_at = Timestamp::now();
            let mut outcomes = self.round(unread.iter().take(length))?;
            if self.nodes.iter().any(|node| node.link.has_stalled_since(asked_at))
                && outcomes.iter().any(Outcome::has_ttl)
            {
                asked_at = Timestamp::now();
                outcomes = self.round(unread.iter().take(outcomes.len()))?;
            }
            for ((key, _), outcome) in unread.drain(..outcomes.len()).zip(outcomes) {
                match outcome {
                    Outcome::Found(item) => out.push(record(key, *item, asked_at))?,
                    Outcome::Absent => on_absent(key),
                    Outcome::Duplicate => {}
                    Outcome::Conflict(reason) => out.leave_out(key, reason)?,
                }
            }
            interrupt::check()?;
        }
    }

    /// The outcomes of the first keys, as many as fit in memory.
    fn round<'a>(
        &mut self,
        keys: impl Iterator<Item = &'a (Bytes, Holders)> + Clone,
    ) -> Result<Vec<Outcome>> {
        let count = self.nodes.len();
        for (key, holders) in keys.clone() {
            let request = Arc::new(Request::Peek { key: key.clone(), with_value: true });
            holders.among(count).try_for_each(|node| self.nodes[node].send(request.clone()))?;
        }
        self.nodes.iter_mut().for_each(Server::flush);

        let (mut outcomes, mut weight, mut copies) = (Vec::new(), 0, Vec::new());
        for (key, holders) in keys {
            copies.clear();
            for node in holders.among(count) {
                copies.extend(item_in(self.nodes[node].receive()?).map(|item| (node, item)));
            }
            if weight <= MOST_HELD {
                weight += key.len() + copies.first().map_or(0, |(_, item)| item.value.bytes.len());
                outcomes.push(holders.choose(&mut copies));
            }
        }
        let fitting = ROUND_BYTES * outcomes.len() / weight.max(1);
        self.length = fitting.clamp(1, LONGEST_ROUND.min(self.length * 4));
        Ok(outcomes)
    }
}

impl Holders {
    fn among(self, nodes: usize) -> impl Iterator<Item = usize> {
        (0..nodes).filter(move |&node| {
            self.lister == Some(node) || self.home.is_none_or(|home| home == node)
        })
    }

    /// `copies` are in the order of their nodes.
    fn choose(self, copies: &mut Vec<(usize, Box<Item>)>) -> Outcome {
        let Some((first, _)) = copies.first() else { return Outcome::Absent };
        let exporter = self.home.unwrap_or(*first);
        if self.lister.is_some_and(|lister| lister != exporter) {
            return match copies.iter().any(|(node, _)| *node == exporter) {
                true => Outcome::Duplicate,
                false => Outcome::Conflict("it is not on the node where the pool's hash puts it"),
            };
        }
        match copies.iter().map(|(_, item)| &item.value).all_equal() {
            true => Outcome::Found(copies.swap_remove(0).1),
            false => Outcome::Conflict(
                "its copies differ between nodes; name the pool's hash with ?hash=",
            ),
        }
    }
}

fn record(key: Bytes, item: Item, asked_at: Timestamp) -> Record {
    let content = Content::String { value: item.value.bytes, flags: item.value.flags.unwrap_or(0) };
    Record::whole(key, item.ttl.map(|ttl| asked_at.after(ttl)), content)
}

//! Lists the keys of every node at once, as pages that arrive while the last one is handled.

use std::collections::HashSet;
use std::hash::BuildHasher;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use foldhash::fast::RandomState;

use super::split::one_node_failed;
use super::{Backend, Member, Role, node};
use crate::model::{Bytes, Error, ErrorKind, KeyInfo, KeyType, Kind, Result};
use crate::net::interrupt;
use crate::syntax::Glob;
use crate::target::{Servers, Target};

/// An error is the last page: the listing is then incomplete. Dropping it ends the scan.
pub type Pages = Box<dyn Iterator<Item = Result<Vec<KeyInfo>>> + Send>;

#[derive(Clone, Debug, Default)]
pub struct Scan {
    pub pattern: Glob,
    pub key_type: Option<KeyType>,
    pub details: Details,
}

/// The fields of `KeyInfo` to fill in. One that the server denies stays `None`. memcached gives
/// them all for free.
#[derive(Clone, Copy, Debug, Default)]
pub struct Details {
    pub key_type: bool,
    pub ttl: bool,
    pub bytes: bool,
    pub idle: bool,
}

/// The matching keys within the backend's prefix, with the prefix taken off. It uses connections
/// of its own, so the backend stays free for other requests. A page may be empty. A pool lists a
/// key once for each node that has a copy. When a node fails, the others are still listed.
pub fn scan(backend: &mut dyn Backend, query: &Scan) -> Result<Pages> {
    let primaries = primaries(backend)?;
    let target = backend.target();
    let query = Scan { pattern: query.pattern.behind(&target.prefix), ..query.clone() };
    let may_be_replica = matches!(target.servers, Servers::Node(_));
    let (sender, pages) = mpsc::sync_channel(2);
    for member in &primaries {
        let (node, query, sender) =
            (target.at(member.address.clone()), query.clone(), sender.clone());
        in_background(move || list_node(node, query, may_be_replica, &sender))?;
    }
    let is_cluster = primaries.iter().any(|member| !member.slots.is_empty());
    Ok(Box::new(Merged {
        pages: Some(pages),
        prefix: target.prefix.clone(),
        failure: None,
        cluster: is_cluster.then(|| backend.reopen()),
        primaries,
    }))
}

/// Whether a scan of the target can come to a key twice.
pub fn may_repeat(target: &Target) -> bool {
    target.kind == Kind::Redis || matches!(target.servers, Servers::Pool { .. })
}

fn primaries(backend: &mut dyn Backend) -> Result<Vec<Member>> {
    let mut members = backend.members()?;
    members.retain(|member| member.role == Role::Primary);
    Ok(members)
}

pub(super) fn in_background(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let started = thread::Builder::new().spawn(work);
    started.map(drop).map_err(|error| Error::local("start a thread", &error))
}

fn list_node(
    node: Target,
    query: Scan,
    may_be_replica: bool,
    sender: &SyncSender<Result<Vec<KeyInfo>>>,
) {
    let name = node.servers.to_string();
    let listed = node::open(node).scan(query, may_be_replica).and_then(|pages| {
        for page in pages {
            if sender.send(Ok(page?)).is_err() {
                break;
            }
        }
        Ok(())
    });
    if let Err(error) = listed {
        let _ = sender.send(Err(match error.kind() {
            ErrorKind::Server | ErrorKind::Local => error
                .with_kind(ErrorKind::Incomplete)
                .reworded(|why| format!("cannot list the keys of {name}: {why}")),
            _ => error,
        }));
    }
}

struct Merged {
    /// `None` after the last page.
    pages: Option<Receiver<Result<Vec<KeyInfo>>>>,
    prefix: Bytes,
    failure: Option<Error>,
    primaries: Vec<Member>,
    /// For asking a cluster afterwards whether its slots stayed where they were.
    cluster: Option<Box<dyn Backend>>,
}

impl Merged {
    fn next_page(&mut self) -> Result<Option<Vec<KeyInfo>>> {
        while let Some(received) = self.pages.as_ref().map(Receiver::recv) {
            interrupt::check()?;
            match received {
                Ok(Ok(page)) => return Ok(Some(self.without_prefix(page))),
                Ok(Err(error)) if self.primaries.len() == 1 => return Err(error),
                Ok(Err(error)) => {
                    self.failure = Some(match self.failure.take() {
                        Some(first) => first.reworded(|why| format!("{why}; {error}")),
                        None => one_node_failed(error),
                    })
                }
                Err(_) => return self.conclude().map(|()| None),
            }
        }
        Ok(None)
    }

    fn without_prefix(&self, mut page: Vec<KeyInfo>) -> Vec<KeyInfo> {
        if !self.prefix.is_empty() {
            page.retain(|info| info.key.starts_with(&self.prefix));
            page.iter_mut().for_each(|info| drop(info.key.drain(..self.prefix.len())));
        }
        page
    }

    /// A key that moves between nodes can slip past the cursors of both.
    fn conclude(&mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        let Some(cluster) = &mut self.cluster else { return Ok(()) };
        let now = primaries(&mut **cluster)?;
        let keeps_slots = |before: &Member| {
            before.slots.is_empty() || now.iter().any(|member| member.slots == before.slots)
        };
        if self.primaries.iter().all(keeps_slots) {
            return Ok(());
        }
        Err(Error::incomplete("slots moved during the scan, so it may have missed keys")
            .try_this("run it again when the resharding is over"))
    }
}

impl Iterator for Merged {
    type Item = Result<Vec<KeyInfo>>;

    fn next(&mut self) -> Option<Self::Item> {
        let page = self.next_page().transpose();
        if !matches!(page, Some(Ok(_))) {
            self.pages = None;
        }
        page
    }
}

/// Drops the repeats of a scan in bounded memory. Redis repeats keys when its table shrinks,
/// and then only those of the bucket under the cursor, which it returned last.
#[derive(Default)]
pub(super) struct RecentKeys {
    hasher: foldhash::quality::RandomState,
    newer: HashSet<u64, RandomState>,
    older: HashSet<u64, RandomState>,
}

impl RecentKeys {
    const GENERATION: usize = 14_000;

    pub fn is_new(&mut self, key: &[u8]) -> bool {
        if self.newer.len() == Self::GENERATION {
            std::mem::swap(&mut self.newer, &mut self.older);
            self.newer.clear();
        }
        let hash = self.hasher.hash_one(key);
        !self.older.contains(&hash) && self.newer.insert(hash)
    }
}

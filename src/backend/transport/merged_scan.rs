//! Lists the keys of every node at once, as pages that arrive while the last one is handled.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use super::split::one_node_failed;
use crate::backend::{Backend, Driver, Member, Node, Pages, Role, Scan};
use crate::model::{Error, ErrorKind, KeyInfo, Result};
use crate::net::interrupt;
use crate::target::{Address, Servers};

pub fn start(store: &mut dyn Driver, query: &Scan) -> Result<Pages> {
    let primaries = primaries(store)?;
    let may_be_replica = matches!(store.target().servers, Servers::Node(_));
    let (sender, pages) = mpsc::sync_channel(2);
    for Member { address, .. } in &primaries {
        let (node, address, query, sender) =
            (store.node(address), address.clone(), query.clone(), sender.clone());
        in_background(move || list_node(node, &address, query, may_be_replica, &sender))?;
    }
    let is_cluster = primaries.iter().any(Member::has_slots);
    Ok(Box::new(Merged {
        pages: Some(pages),
        failure: None,
        cluster: is_cluster.then(|| store.open(store.target().clone())),
        primaries,
    }))
}

fn primaries(backend: &mut dyn Backend) -> Result<Vec<Member>> {
    let mut members = backend.members()?;
    members.retain(|member| member.role == Role::Primary);
    Ok(members)
}

pub fn in_background(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let started = thread::Builder::new().spawn(work);
    started.map(drop).map_err(|error| Error::local("start a thread", &error))
}

fn list_node(
    node: Box<dyn Node>,
    name: &Address,
    query: Scan,
    may_be_replica: bool,
    sender: &SyncSender<Result<Vec<KeyInfo>>>,
) {
    let listed = node.scan(query, may_be_replica).and_then(|pages| {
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

    failure: Option<Error>,
    primaries: Vec<Member>,
    /// For asking a cluster afterwards whether its slots stayed where they were.
    cluster: Option<Box<dyn Driver>>,
}

impl Merged {
    fn next_page(&mut self) -> Result<Option<Vec<KeyInfo>>> {
        while let Some(received) = self.pages.as_ref().map(Receiver::recv) {
            interrupt::check()?;
            match received {
                Ok(Ok(page)) => return Ok(Some(page)),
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

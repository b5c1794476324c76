//! Lists the keys of every node at once, as pages that arrive while the last one is handled.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use super::split::one_node_failed;
use crate::backend::Pages;
use crate::model::{Error, ErrorKind, KeyInfo, Result};
use crate::net::interrupt;
use crate::target::Address;

type Page = Result<Vec<KeyInfo>>;

/// Each node comes with the function that starts its scan, which runs on a thread of its own.
pub fn start<F>(nodes: impl IntoIterator<Item = (Address, F)>) -> Result<Pages>
where
    F: FnOnce() -> Result<Pages> + Send + 'static,
{
    let (sender, pages) = mpsc::sync_channel(2);
    let mut node_count = 0;
    for (address, start) in nodes {
        let sender = sender.clone();
        in_background(move || {
            if let Err(error) = start().and_then(|pages| forward(pages, &sender)) {
                let _ = sender.send(Err(failed_at(&address, error)));
            }
        })?;
        node_count += 1;
    }
    let (mut pages, mut failure) = (Some(pages), None);
    Ok(Box::new(std::iter::from_fn(move || {
        let receiver = pages.take()?;
        let page = next_page(&receiver, &mut failure, node_count)?;
        pages = page.is_ok().then_some(receiver);
        Some(page)
    })))
}

/// Runs `check` once the reader has handled the last page, unless the scan has failed.
pub fn then_check(mut pages: Pages, check: impl FnOnce() -> Result<()> + Send + 'static) -> Pages {
    let mut check = Some(check);
    Box::new(std::iter::from_fn(move || match pages.next() {
        Some(page) => Some(page.inspect_err(|_| check = None)),
        None => check.take()?().err().map(Err),
    }))
}

/// Names the node, unless the error is about its connection and so names it already.
pub fn failed_at(node: &Address, error: Error) -> Error {
    match error.kind() {
        ErrorKind::Server | ErrorKind::Local | ErrorKind::Incomplete => error
            .with_kind(ErrorKind::Incomplete)
            .reworded(|why| format!("cannot list the keys of {node}: {why}")),
        _ => error,
    }
}

pub fn in_background(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let started = thread::Builder::new().spawn(work);
    started.map(drop).map_err(|error| Error::local("start a thread", &error))
}

fn forward(pages: Pages, sender: &SyncSender<Page>) -> Result<()> {
    for page in pages {
        if sender.send(Ok(page?)).is_err() {
            break;
        }
    }
    Ok(())
}

/// A node's `failure` is reported once the other nodes have been listed.
fn next_page(pages: &Receiver<Page>, failure: &mut Option<Error>, nodes: usize) -> Option<Page> {
    loop {
        let received = pages.recv();
        match (interrupt::check(), received) {
            (Err(interrupted), _) => return Some(Err(interrupted)),
            (_, Ok(Err(error))) if nodes > 1 => {
                *failure = Some(match failure.take() {
                    Some(first) => first.reworded(|why| format!("{why}; {error}")),
                    None => one_node_failed(error),
                })
            }
            (_, page) => return page.ok().or_else(|| failure.take().map(Err)),
        }
    }
}

//! What other clients are doing, from the live logs of every node.

use std::time::Duration;

use rustix::event::{PollFd, PollFlags};

use super::{Node, on_each};
use crate::model::{Bytes, Effect, Error, Result};
use crate::net::{Fault, interrupt};
use crate::target::Address;

pub enum Event {
    Operation(Operation),
    /// The server left this many entries out, as it does for a reader that lags.
    Skipped(u64),
}

pub struct Operation {
    /// Since 1970, by the server's clock.
    pub time: Duration,
    /// `None` for what the server does by itself, such as an eviction.
    pub client: Option<String>,
    pub database: u32,
    /// The command and its arguments. memcached logs only the key.
    pub words: Vec<Bytes>,
    /// Where the log says; it then names just one key. Otherwise the command's name tells.
    pub effect: Option<Effect>,
    /// How it went, where the log says.
    pub outcome: Option<String>,
}

/// It sees every key as stored, whatever the target's prefix.
pub struct Watch {
    addresses: Vec<Address>,
    nodes: Vec<Box<dyn Node>>,
}

impl Watch {
    pub(super) fn start(nodes: Vec<Box<dyn Node>>, addresses: Vec<Address>) -> Result<Self> {
        let nodes = on_each(nodes, |mut node| node.watch().map(|()| node));
        Ok(Self { nodes: nodes.into_iter().collect::<Result<_>>()?, addresses })
    }

    pub fn addresses(&self) -> &[Address] {
        &self.addresses
    }

    /// What comes next from each node, with the node's position. It is empty after `patience`.
    pub fn read(&mut self, timeout: Duration) -> Result<Vec<(usize, Event)>> {
        interrupt::check()?;
        let mut events = Vec::new();
        for position in self.ready(timeout)? {
            events.extend(
                self.nodes[position].read_events()?.into_iter().map(|event| (position, event)),
            );
        }
        Ok(events)
    }

    fn ready(&self, timeout: Duration) -> Result<Vec<usize>> {
        let (mut ready, mut waiting, mut sockets) = (Vec::new(), Vec::new(), Vec::new());
        for (position, node) in self.nodes.iter().enumerate() {
            match node.log_socket() {
                None => ready.push(position),
                Some(socket) => {
                    waiting.push(position);
                    sockets.push(PollFd::from_borrowed_fd(socket, PollFlags::IN));
                }
            }
        }
        let timeout = if ready.is_empty() { timeout } else { Duration::ZERO };
        match interrupt::wait(&mut sockets, Some(timeout)) {
            Err(Fault::Interrupted) => return Err(Error::interrupted()),
            Err(Fault::Io(error)) => return Err(Error::local("wait for the servers", &error)),
            _ => {}
        }
        let woken = waiting.iter().zip(&sockets).filter(|(_, socket)| !socket.revents().is_empty());
        ready.extend(woken.map(|(position, _)| position));
        Ok(ready)
    }
}

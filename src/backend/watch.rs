//! What other clients are doing, from the live logs of every node.

use std::time::Duration;

use rustix::event::{PollFd, PollFlags};

use super::{Driver, Event, Node, Operation, guard};
use crate::commands;
use crate::model::{Bytes, Effect, Error, Result};
use crate::net::{Fault, interrupt};
use crate::syntax::holds_secret;
use crate::target::{Address, Target};

/// An operation within the target's prefix, with the prefix removed from its keys.
pub struct Observed {
    pub operation: Operation,
    /// The position of its node among `Watch::addresses`.
    pub node: usize,
    pub is_write: bool,
    key_positions: Vec<usize>,
}

impl Observed {
    /// `None` for an operation that the prefix hides. Passwords are masked.
    pub(super) fn new(mut operation: Operation, node: usize, target: &Target) -> Option<Self> {
        let words = &mut operation.words;
        let command = commands::find(words.first()?, words.get(1).map(Vec::as_slice));
        let (positions, effect) = match (operation.effect, command) {
            (None, Some(command)) => (command.info.keys.positions(words), command.info.effect),
            (logged, _) => (None, logged.unwrap_or(Effect::Write)),
        };
        // Nearly every command that has a key starts with it.
        let mut key_positions = positions.unwrap_or_else(|| vec![1]);
        key_positions.retain(|at| *at < words.len());
        let is_visible = target.prefix.is_empty()
            || operation.database == target.database
                && !key_positions.is_empty()
                && key_positions.iter().all(|at| guard::strip_key(&mut words[*at], &target.prefix));
        if key_positions.is_empty() && holds_secret(words) {
            words.splice(1.., [b"***".to_vec()]);
        }
        let is_write = effect == Effect::Write;
        is_visible.then_some(Self { operation, node, is_write, key_positions })
    }

    /// It asks about a key without using it, as cachectl does before it reads many.
    pub fn is_introspection(&self) -> bool {
        self.operation.words.first().is_some_and(|name| {
            name.eq_ignore_ascii_case(b"memory") || name.eq_ignore_ascii_case(b"object")
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &Bytes> {
        self.key_positions.iter().map(|at| &self.operation.words[*at])
    }
}

pub struct Watch {
    target: Target,
    /// How many entries the servers have left out of their logs so far.
    pub skipped: u64,
    pub addresses: Vec<Address>,
    nodes: Vec<Box<dyn Node>>,
}

impl Watch {
    pub(super) fn start(store: &mut dyn Driver) -> Result<Self> {
        let watching = store.ask_primaries(|mut node| node.watch().map(|()| node))?;
        let (addresses, nodes) = watching.into_iter().unzip();
        Ok(Self { nodes, addresses, target: store.target().clone(), skipped: 0 })
    }

    /// The next operations of any node. It is empty if none come within `timeout`.
    pub fn read(&mut self, timeout: Duration) -> Result<Vec<Observed>> {
        interrupt::check()?;
        let mut batch = Vec::new();
        for node in self.ready(timeout)? {
            for event in self.nodes[node].read_events()? {
                match event {
                    Event::Skipped(count) => self.skipped = self.skipped.saturating_add(count),
                    Event::Operation(operation) => {
                        batch.extend(Observed::new(operation, node, &self.target))
                    }
                }
            }
        }
        Ok(batch)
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

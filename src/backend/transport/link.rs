//! A connection that is made on first use, and remembers why it failed.

use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use super::diagnosis;
use super::protocol::Protocol;
use super::round_trips::RoundTrips;
use crate::model::record::Timestamp;
use crate::model::{Effect, Error, ErrorKind, Reply, Request, Result, ServerError};
use crate::net::{Connection, Fault, ssh};
use crate::target::{Address, Servers, Target};

/// A connection that has been idle this long is checked before a request is sent on it.
const CHECK_AFTER_IDLE: Duration = Duration::from_millis(5);
/// A new connection that is silent this long may speak another protocol.
const DIAGNOSE_AFTER: Duration = Duration::from_secs(1);

/// With this many replies due, the reader sleeps before it waits.
const DEEP: usize = 256;

pub struct Link {
    pub target: Target,
    protocol: &'static Protocol,
    /// What the server has sent unasked, until it is taken.
    pub pushes: Vec<Reply>,
    state: LinkState,
    /// When the last awaited reply came; `None` while some are awaited.
    idle_since: Option<Instant>,
    awaited: usize,
    /// When the idle link was given a request, until the first reply.
    asked_at: Option<Instant>,
    /// Of all its connections, logins included. `None` until a reply has come.
    pub round_trips: Option<RoundTrips>,
    is_proxy: bool,
    /// How often it has connected. After each time the server may be a new process.
    pub connects: u64,
    /// Has the next `read` first pass over one reply, which `expecting` was not told of.
    pub skip: Option<Skip>,
}

type Skip = fn(&mut Connection) -> Result<(), Fault>;

enum LinkState {
    Closed,
    Open(Box<Connection>),
    Failed(Error),
}

impl Link {
    pub fn new(target: Target, protocol: &'static Protocol) -> Self {
        Self {
            target,
            protocol,
            pushes: Vec::new(),
            state: LinkState::Closed,
            idle_since: None,
            awaited: 0,
            asked_at: None,
            round_trips: None,
            is_proxy: false,
            connects: 0,
            skip: None,
        }
    }

    /// The address that the target names. With sentinels, it is the one now connected to.
    pub fn address(&self) -> Option<&Address> {
        match (&self.target.servers, &self.state) {
            (Servers::Seed(address) | Servers::Node(address), _) => Some(address),
            (_, LinkState::Open(connection)) => Some(connection.address()),
            _ => None,
        }
    }

    /// Whether the other end turned out to be a proxy that passes only the core commands.
    pub fn is_proxy(&self) -> bool {
        self.is_proxy
    }

    /// Whether it is connected, as far as can be seen without asking.
    pub fn is_alive(&mut self) -> bool {
        if self.idle_since.is_some_and(|since| since.elapsed() >= CHECK_AFTER_IDLE) {
            self.reset_if_closed();
        }
        matches!(self.state, LinkState::Open(_))
    }

    /// A TTL counts from when it was asked for, so one that was told after a stall is too short.
    pub fn has_stalled_since(&self, asked_at: Timestamp) -> bool {
        matches!(&self.state, LinkState::Open(connection) if connection.has_stalled_since(asked_at))
    }

    /// For a link that awaits no reply.
    pub fn reset_if_closed(&mut self) {
        if let LinkState::Open(connection) = &mut self.state
            && connection.is_closed()
        {
            self.reset();
        }
    }

    /// Whether the next request needs `connect` first.
    pub fn is_closed(&mut self) -> bool {
        !self.is_alive() && matches!(self.state, LinkState::Closed)
    }

    /// Connects and runs `greet`, which logs in. If either fails, the link has failed.
    pub fn connect(
        &mut self,
        address: &Address,
        greet: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.connects += 1;
        let opened = ssh::log_in(&self.target).and_then(|()| {
            Connection::open(address, &self.target)
                .map_err(|fault| diagnosis::unreachable(&fault, address, &self.target))
        });
        let connected = opened.map(|connection| self.state = LinkState::Open(Box::new(connection)));
        connected.and_then(|()| greet(self)).map_err(|error| self.fail(not_sent(error)))
    }

    /// Fails if replies are due, since the next reply would belong to an earlier request.
    pub fn ensure_idle(&self) -> Result<()> {
        let why = "a command was not sent, as earlier replies were still due";
        if self.awaited == 0 { Ok(()) } else { Err(Error::incomplete(why)) }
    }

    /// The connection, for sending something that brings `replies` replies.
    pub fn expecting(&mut self, replies: usize) -> Result<&mut Connection> {
        match &mut self.state {
            LinkState::Open(connection) => {
                if self.awaited == 0 {
                    self.asked_at = Some(Instant::now());
                }
                self.awaited += replies;
                self.idle_since = None;
                Ok(connection)
            }
            LinkState::Failed(error) => Err(not_sent(error.clone())),
            LinkState::Closed => Err(nothing_sent()),
        }
    }

    /// Reads one reply. If `blocking`, it may take any time.
    pub fn read<T>(
        &mut self,
        blocking: bool,
        read: impl FnOnce(&mut Connection) -> Result<T, Fault>,
    ) -> Result<T> {
        self.read_within(self.target.timeouts.reply.filter(|_| !blocking), read)
    }

    pub fn read_within<T>(
        &mut self,
        mut timeout: Option<Duration>,
        read: impl FnOnce(&mut Connection) -> Result<T, Fault>,
    ) -> Result<T> {
        let connection = match &mut self.state {
            LinkState::Open(connection) => connection,
            LinkState::Failed(error) => return Err(error.clone()),
            LinkState::Closed => return Err(nothing_sent()),
        };

        if !connection.has_answered() && timeout.is_none_or(|timeout| timeout > DIAGNOSE_AFTER) {
            let start = Instant::now();
            connection.set_timeout(Some(DIAGNOSE_AFTER));
            if let Err(Fault::Silent(_)) = connection.peek() {
                if let Some(error) =
                    diagnosis::other_protocol(connection.address(), &self.target, self.protocol)
                {
                    return Err(self.fail(error));
                }
                timeout = timeout.map(|timeout| timeout.saturating_sub(start.elapsed()));
            }
        }
        connection.set_timeout(timeout);
        let due = if self.awaited < DEEP { 0 } else { self.awaited.min(4096) as u32 };
        connection.set_nap(self.protocol.nap_per_reply * due);
        let skipped = self.skip.take().map_or(Ok(()), |skip| skip(connection));
        match skipped.and_then(|()| read(connection)) {
            Ok(reply) => {
                if let Some(asked_at) = self.asked_at.take() {
                    self.round_trips = Some(RoundTrips::with(self.round_trips, asked_at.elapsed()));
                }
                self.awaited = self.awaited.saturating_sub(1);
                self.idle_since = (self.awaited == 0).then(Instant::now);
                Ok(reply)
            }
            Err(fault) => {
                let error = diagnosis::broken(&fault, connection, &self.target, self.protocol);
                self.is_proxy |= error.is(ServerError::NotProxied);
                Err(self.fail(error))
            }
        }
    }

    /// Ends the masking of replies, once none is awaited.
    pub fn trace_replies_again(&mut self) {
        if let (LinkState::Open(connection), 0) = (&mut self.state, self.awaited) {
            connection.hide_replies(false);
        }
    }

    pub fn fail(&mut self, error: Error) -> Error {
        self.reset();
        self.state = LinkState::Failed(error.clone());
        error
    }

    pub fn reset(&mut self) {
        (self.state, self.awaited, self.idle_since) = (LinkState::Closed, 0, None);
        self.skip = None;
    }

    pub fn flush(&mut self) {
        if let LinkState::Open(connection) = &mut self.state {
            connection.flush();
        }
    }

    /// Whether some requests have yet to be written to the socket.
    pub fn has_output(&self) -> bool {
        matches!(&self.state, LinkState::Open(connection) if connection.has_output())
    }

    pub fn waiting_on(&self) -> Option<BorrowedFd<'_>> {
        match &self.state {
            LinkState::Open(connection) => connection.waiting_on(),
            _ => None,
        }
    }
}

fn not_sent(error: Error) -> Error {
    match error.kind() {
        ErrorKind::Interrupted => error,
        _ => error.with_kind(ErrorKind::Unreachable),
    }
}

/// Adds to a lost connection's error what it means for `request`.
pub fn with_outcome(error: Error, request: &Request) -> Error {
    if error.kind() == ErrorKind::Lost
        && matches!(request.effect(), Effect::Write | Effect::Transaction)
    {
        error.reworded(|why| {
            format!("{why}; the outcome of this write is unknown, and it was not sent again")
        })
    } else {
        error
    }
}

pub fn nothing_sent() -> Error {
    Error::incomplete("a reply was awaited, but its request was dropped with the connection")
}

//! One Redis server: logging in, sending and receiving.

pub mod login;
pub mod protocol;
mod timeout;
pub mod wire;

use redis::{Arg, Cmd};

use login::{check_primary, log_in, login_in};

use super::encode::encode;
use super::{resp, sentinel};
use crate::backend::transport::link::{Link, with_outcome};
use crate::model::{Effect, Error, ErrorKind, Reply, Request, Result, ServerError};
use crate::target::{Login, Servers, Target};
use crate::words;

/// The memcached commands that change something.
const MEMCACHED_VERBS: &[&str] = &[
    "set ",
    "add ",
    "replace ",
    "append ",
    "prepend ",
    "cas ",
    "incr ",
    "decr ",
    "delete ",
    "touch ",
    "gat ",
    "gats ",
    "mg ",
    "ms ",
    "md ",
    "ma ",
    "slabs ",
    "lru ",
    "lru_crawler ",
    "cache_memlimit ",
    "verbosity ",
    "stats ",
    "flush_all",
    "shutdown",
];

/// The caller keeps the order: each `send` is matched by a `receive` with the same request.
pub struct Server {
    pub link: Link,
    command: Cmd,
    /// It has shown itself to be Redis.
    is_known: bool,
}

impl Server {
    pub fn new(target: Target) -> Self {
        Self::keeping_protocol(Target { resp3: false, ..target })
    }

    /// It uses RESP3 if the target asks for that.
    pub fn keeping_protocol(target: Target) -> Self {
        Self { link: Link::new(target, &protocol::RESP), command: Cmd::new(), is_known: false }
    }

    pub fn send(&mut self, request: &Request) -> Result<()> {
        let mut command = std::mem::take(&mut self.command);
        let sent =
            encode(request, &mut command).and_then(|()| self.send_command(&command, request));
        command.clear();
        self.command = command;
        sent
    }

    fn send_command(&mut self, command: &Cmd, request: &Request) -> Result<()> {
        let session_change = request.as_native().filter(|_| request.effect() == Effect::Session);
        let offered = session_change.and_then(login_in);
        // A new login may repair a link that has failed.
        if self.link.is_closed() || offered.is_some() && !self.link.is_alive() {
            self.connect(offered.as_ref())?;
            // Only Redis accepts a login.
            self.is_known |= self.link.target.login.password.is_some();
            self.switch_protocol()?;
            self.stop_touching()?;
        }
        if !self.is_known && memcached_would_run(command) {
            // A connection of its own, as this one may have replies on their way.
            let mut probe = Self::new(self.link.target.clone());
            match probe.call(&Request::Ping) {
                Err(error)
                    if error.kind() != ErrorKind::Server && error.server_error().is_none() =>
                {
                    return Err(error.with_kind(ErrorKind::Unreachable));
                }
                _ => self.is_known = true,
            }
        }
        wire::transmit(&mut self.link, command, request)
    }

    pub fn receive(&mut self, request: &Request) -> Result<Reply> {
        let shuts_down = request.as_native().is_some_and(|native| {
            native.is("shutdown")
                && !native.words.iter().any(|word| word.eq_ignore_ascii_case(b"abort"))
        });
        let receive = if shuts_down { wire::receive_shutdown } else { wire::receive };
        match receive(&mut self.link, request) {
            Err(error)
                if error.is(ServerError::ReadOnly)
                    && matches!(self.link.target.servers, Servers::Sentinels { .. }) =>
            {
                Err(Error::unreachable("the primary has changed, and the write was not made")
                    .try_this("run it again"))
            }
            result => {
                self.is_known |= result.is_ok();
                result.map_err(|error| with_outcome(error, request))
            }
        }
    }

    pub fn call(&mut self, request: &Request) -> Result<Reply> {
        self.link.ensure_idle()?;
        self.send(request)?;
        self.receive(request)
    }

    /// The next message of a feed.
    pub fn listen(&mut self) -> Result<Reply> {
        self.link.read(true, resp::read)?.into_result()
    }

    fn switch_protocol(&mut self) -> Result<()> {
        if !self.link.target.resp3 {
            return Ok(());
        }
        let reply =
            wire::exchange(&mut self.link, &[Request::query(words!["HELLO", 3])])?.remove(0);
        reply.map(drop).map_err(|error| {
            self.link.fail(error.reworded(|why| format!("cannot switch to RESP3: {why}")))
        })
    }

    /// It goes out with the first request. An old server or an ACL may refuse it, at no other cost.
    fn stop_touching(&mut self) -> Result<()> {
        if self.link.target.no_touch && !self.link.is_proxy() {
            let mut command = redis::cmd("CLIENT");
            command.arg("NO-TOUCH").arg("ON");
            self.link.expecting(0)?.send(|out| command.write_packed_command(out));
            self.link.skip = Some(|connection| resp::read(connection).map(drop));
        }
        Ok(())
    }

    fn connect(&mut self, offered: Option<&Login>) -> Result<()> {
        match self.link.target.servers.clone() {
            Servers::Seed(address) | Servers::Node(address) => {
                self.link.connect(&address, |link| log_in(link, offered))
            }
            _ => {
                let mut target = self.link.target.clone();
                // The sentinels may require a login too.
                if let (None, Some(login)) = (&target.login.password, offered) {
                    target.login = login.clone();
                }
                let connected = sentinel::find_primary(&target, |address| {
                    self.link.connect(address, |link| {
                        log_in(link, offered).and_then(|()| check_primary(link, address))
                    })
                });
                connected.map_err(|error| self.link.fail(error))
            }
        }
    }
}

/// memcached reads RESP as lines, so at a mistaken address a value could run as a command.
fn memcached_would_run(command: &Cmd) -> bool {
    command.args_iter().any(|word| {
        let Arg::Simple(word) = word else { return false };
        let mut lines = word.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_start);
        lines.any(|line| MEMCACHED_VERBS.iter().any(|verb| line.starts_with(verb.as_bytes())))
    })
}

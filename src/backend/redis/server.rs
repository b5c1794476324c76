//! One Redis server: logging in, sending and receiving.

use redis::{Arg, Cmd};

use super::encode::encode;
use super::{resp, sentinel};
use crate::backend::transport::link::{Link, with_outcome};
use crate::model::{Bytes, Effect, Error, ErrorKind, Keys, Reply, Request, Result, ServerError};
use crate::syntax::{holds_secret, quote_if_needed, reveals_secret};
use crate::target::{Address, Servers, Target};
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
        Self { link: Link::new(target), command: Cmd::new(), is_known: false }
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
        if self.link.is_closed() {
            self.connect()?;
            self.stop_touching()?;
        }
        if !self.is_known && memcached_would_run(command) {
            // A connection of its own, as this one may have replies on their way.
            let mut scout = Self::new(self.link.target.clone());
            match scout.call(&Request::Ping) {
                Err(error) if error.kind() != ErrorKind::Server => {
                    return Err(error.with_kind(ErrorKind::Unreachable));
                }
                _ => self.is_known = true,
            }
        }
        transmit(&mut self.link, command, request)
    }

    pub fn receive(&mut self, request: &Request) -> Result<Reply> {
        match receive(&mut self.link, request) {
            // The only answer to a shutdown that worked.
            Err(error)
                if error.kind() == ErrorKind::Lost
                    && !self.link.is_proxy()
                    && is_native(request, "shutdown") =>
            {
                self.link.reset();
                Ok(Reply::OK)
            }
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
        self.send(request)?;
        self.receive(request)
    }

    /// The next message of a feed.
    pub fn listen(&mut self) -> Result<Reply> {
        self.link.read(true, resp::read)?.into_result()
    }

    /// It goes out with the first request. An old server or an ACL may refuse it, at no other cost.
    fn stop_touching(&mut self) -> Result<()> {
        if self.link.target.no_touch && !self.link.is_proxy() {
            let mut command = redis::cmd("CLIENT");
            command.arg("NO-TOUCH").arg("ON");
            self.link.expecting(0)?.send(|out| command.write_packed_command(out));
            self.link.skip_reply(|connection| resp::read(connection).map(drop));
        }
        Ok(())
    }

    fn connect(&mut self) -> Result<()> {
        match self.link.target.servers.clone() {
            Servers::Seed(address) | Servers::Node(address) => self.link.connect(&address, log_in),
            _ => {
                let target = self.link.target.clone();
                let connected = sentinel::find_primary(&target, |address| {
                    self.link.connect(address, |link| greet_primary(link, address))
                });
                connected.map_err(|error| self.link.fail(error))
            }
        }
    }
}

fn is_native(request: &Request, name: &str) -> bool {
    request.as_native().is_some_and(|native| native.is(name))
}

/// memcached reads RESP as lines, so at a mistaken address a value could run as a command.
fn memcached_would_run(command: &Cmd) -> bool {
    let words = command
        .args_iter()
        .filter_map(|word| if let Arg::Simple(bytes) = word { Some(bytes) } else { None });
    let mut lines = words.flat_map(|word| word.split(|byte| *byte == b'\n'));
    lines.any(|line| {
        MEMCACHED_VERBS.iter().any(|verb| line.trim_ascii_start().starts_with(verb.as_bytes()))
    })
}

fn secret_words(request: &Request) -> Option<&[Bytes]> {
    request.as_native().map(|native| &native.words[..]).filter(|words| holds_secret(words))
}

fn transmit(link: &mut Link, command: &Cmd, request: &Request) -> Result<()> {
    let secret = link.target.trace.then(|| secret_words(request)).flatten();
    let hides_reply = link.target.trace
        && request.as_native().is_some_and(|native| reveals_secret(&native.words));
    let connection = link.expecting(1)?;
    match secret {
        Some([name, _, ..]) => {
            connection.send_secret(&quote_if_needed(name), |out| command.write_packed_command(out))
        }
        Some(_) => connection.send_secret("", |out| command.write_packed_command(out)),
        None => connection.send(|out| command.write_packed_command(out)),
    }
    // An error reply may repeat the secret.
    if secret.is_some() || hides_reply {
        connection.hide_replies(true);
    }
    Ok(())
}

fn receive(link: &mut Link, request: &Request) -> Result<Reply> {
    let reply = link.read(request.is_blocking(), resp::read)?;
    // The real reply to a queued command is still to come.
    if link.target.trace && reply.as_bytes() != Some(b"QUEUED") {
        link.trace_replies_again();
    }
    reply.into_result().map_err(|error| match error.server_error() {
        Some(ServerError::LoginRequired) => error
            .with_kind(ErrorKind::Unreachable)
            .reworded(|why| format!("{} requires a login: {why}", link.target.label()))
            .try_this("give the password in the URL, in CACHECTL_PASSWORD or with --askpass"),
        Some(ServerError::ConnectionRefused) => error.with_kind(ErrorKind::Unreachable),
        _ => match secret_words(request) {
            Some(words) => error.reworded(|message| without_arguments(message, words)),
            None => error,
        },
    })
}

/// Redis quotes the arguments that it rejects.
fn without_arguments(message: &str, words: &[Bytes]) -> String {
    let message = message.split(", with args beginning with").next().unwrap_or(message);
    words.iter().skip(1).fold(message.into(), |message: String, word| {
        message.replace(&format!("'{}'", quote_if_needed(word)), "'***'")
    })
}

fn exchange(link: &mut Link, requests: &[Request]) -> Result<Vec<Result<Reply>>> {
    for request in requests {
        let mut command = Cmd::new();
        encode(request, &mut command)?;
        transmit(link, &command, request)?;
    }
    Ok(requests.iter().map(|request| receive(link, request)).collect())
}

/// AUTH and SELECT share a round trip, and nothing else is sent until both have succeeded.
fn log_in(link: &mut Link) -> Result<()> {
    let Target { login, database, .. } = &link.target;
    let step = |words| Request::native(Effect::Session, Keys::None, words);
    let auth = login.password.as_ref().map(|password| match &login.user {
        Some(user) => words!["AUTH", user, password.expose()],
        None => words!["AUTH", password.expose()],
    });
    let steps = [
        auth.map(|words| (step(words), "log in".into())),
        (*database != 0)
            .then(|| (step(words!["SELECT", database]), format!("select database {database}"))),
    ];
    let (requests, purposes): (Vec<Request>, Vec<String>) = steps.into_iter().flatten().unzip();
    for (result, purpose) in exchange(link, &requests)?.into_iter().zip(purposes) {
        result.map_err(|error| match error.kind() {
            ErrorKind::Server => {
                error.reworded(|why| format!("cannot {purpose} at {}: {why}", link.target.label()))
            }
            _ => error,
        })?;
    }
    Ok(())
}

/// A sentinel may be behind the times, so the server must agree that it is the primary.
fn greet_primary(link: &mut Link, address: &Address) -> Result<()> {
    log_in(link)?;
    // Unlike ROLE, HELLO is open to every user.
    let hello = exchange(link, &[Request::query(words!["HELLO"])])?.remove(0)?;
    match hello.field("role").and_then(Reply::as_bytes) {
        Some(b"master" | b"primary") => Ok(()),
        _ => Err(Error::unreachable(format!(
            "the sentinels name {address}, but it is not a primary"
        ))
        .try_this("a failover may be under way; try again")),
    }
}

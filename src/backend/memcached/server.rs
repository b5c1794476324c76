//! The connection to one memcached server, and the requests that are in flight on it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use super::replies::{Repairs, Replies, item_in, read_stats};
use super::settings::{Settings, Software};
use super::wire::{self, Exptime, Op, PROBE_KEY, Response};
use crate::backend::transport::link::Link;
use crate::backend::transport::protocol::Protocol;
use crate::backend::{Backend, RawStats};
use crate::model::{
    Error, ErrorKind, Expiry, Item, Kind, Reply, Request, Result, ServerError, StoreMode,
};
use crate::net::Connection;
use crate::target::{Login, Secret, Target};

const TEXT: Protocol = Protocol {
    key_probe: b"get cachectl:probe\r\n",
    server_probe: b"mn\r\n",
    other_store: |reply| {
        matches!(reply, [b'-', b'A'..=b'Z', ..] | [b'$' | b':', b'-' | b'0'..=b'9', ..])
            .then_some(Kind::Redis)
    },
    explain_silence: Some(requires_sasl),
    // memcached answers a pipeline in many small writes, and waking its reader for each takes a
    // third of its time. This is less than it takes to make a reply.
    nap_per_reply: Duration::from_nanos(500),
};

pub struct Server {
    pub(super) link: Link,
    pub(super) pending: VecDeque<(Arc<Request>, Progress)>,
    /// A counter that waits for its key to be read, and every request that came after it.
    pub(super) held: Vec<Arc<Request>>,
    pub(super) repairs: Repairs,
    /// Whether any command has been sent since the login.
    pub(super) is_used: bool,
    /// Whether it has `me`, once that has been tried.
    pub(super) has_meta_debug: Option<bool>,
    settings: Option<Settings>,
    software: Option<Software>,
}

/// How far a request has got.
pub(super) enum Progress {
    /// The number of responses to read.
    Sent(usize),
    Done(Result<Reply>),
}

impl Server {
    pub fn new(target: Target) -> Self {
        Self {
            link: Link::new(target, &TEXT),
            pending: VecDeque::new(),
            held: Vec::new(),
            repairs: Repairs::default(),
            is_used: false,
            has_meta_debug: None,
            settings: None,
            software: None,
        }
    }

    pub(super) fn connect(&mut self) -> Result<()> {
        if self.link.is_closed()
            && let Some(address) = self.link.address().cloned()
        {
            // The server may have been restarted with other options.
            (self.settings, self.software) = (None, None);
            self.link.connect(&address, log_in)?;
        }
        Ok(())
    }

    /// Sends all of the commands or none.
    pub(super) fn transmit<'a>(
        &mut self,
        commands: impl IntoIterator<Item = (&'a [u8], Op<'a>)> + Clone,
    ) -> Result<Progress> {
        let count = commands
            .clone()
            .into_iter()
            .try_fold(0, |count, (key, _)| wire::check_key(key).map(|()| count + 1))?;
        self.write(count, |out| {
            commands.into_iter().for_each(|(key, op)| wire::encode(key, op, out))
        })
    }

    /// Sends a command that has no key.
    pub(super) fn transmit_line(&mut self, line: &str) -> Result<Progress> {
        self.write(1, |out| out.extend(line.bytes().chain(*b"\r\n")))
    }

    fn write(&mut self, responses: usize, encode: impl FnOnce(&mut Vec<u8>)) -> Result<Progress> {
        self.connect()?;
        self.link.expecting(responses)?.send(encode);
        self.is_used = true;
        Ok(Progress::Sent(responses))
    }

    pub(super) fn replies(&mut self) -> Replies<'_> {
        Replies { link: &mut self.link, repairs: &mut self.repairs }
    }

    /// Reads the reply to every request in flight, and keeps it for its turn.
    pub(super) fn drain(&mut self) {
        let mut replies = Replies { link: &mut self.link, repairs: &mut self.repairs };

        for (request, progress) in &mut self.pending {
            if let Progress::Sent(count) = *progress {
                *progress = Progress::Done(replies.collect(request, count));
            }
        }
    }

    /// One command and its response, behind all that is in flight.
    pub(super) fn ask(&mut self, key: &[u8], op: Op) -> Result<Response> {
        self.transmit([(key, op)])?;
        self.drain();
        self.replies().read()
    }

    pub(super) fn peek(&mut self, key: &[u8], with_value: bool) -> Result<Option<Box<Item>>> {
        self.transmit([(key, Op::Peek { with_value })])?;
        self.drain();
        self.replies().read_item(key).map(item_in)
    }

    /// `command` is `stats`, perhaps with a section.
    pub(super) fn read_stats(&mut self, command: &str) -> Result<RawStats> {
        // A proxy hangs up on `stats`, and would drop the replies that are still due.
        self.drain();
        self.transmit_line(command)?;
        self.link.read(false, read_stats)?
    }

    pub(super) fn settings(&mut self) -> Result<Settings> {
        self.connect()?;
        if self.settings.is_none() {
            self.settings = Some(Settings::of(&self.optional_stats("stats settings")?));
        }
        Ok(self.settings.unwrap_or_default())
    }

    pub(super) fn software(&mut self) -> Result<Software> {
        if self.software.is_none() {
            self.software = Some(Software::of(&self.optional_stats("stats")?));
        }
        Ok(self.software.unwrap_or_default())
    }

    fn optional_stats(&mut self, command: &str) -> Result<RawStats> {
        let stats = self.unless_unsupported(|server| server.read_stats(command));
        stats.map(Option::unwrap_or_default).map_err(before_sending)
    }

    /// `None` where a proxy or the server rejects the commands of `work`.
    pub(super) fn unless_unsupported<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.link.is_proxy() {
            return Ok(None);
        }
        self.drain();
        // After an earlier request has failed the connection, no later one may be sent.
        self.connect()?;
        self.link.expecting(0)?;
        match work(self) {
            Err(_) if self.link.is_proxy() => self.link.reset(),
            Err(error) if error.kind() == ErrorKind::Server => {}
            result => return result.map(Some),
        }
        Ok(None)
    }

    pub(super) fn exptime(&mut self, expiry: Expiry) -> Result<Exptime> {
        let end = match expiry {
            Expiry::Never | Expiry::Keep => return Ok(Exptime::NEVER),
            Expiry::At(time) => time.0.div_ceil(1000).max(Exptime::PAST.0.into()).cast_signed(),
            Expiry::After(ttl) => {
                let seconds = ttl.as_secs().saturating_add((ttl.subsec_nanos() > 0).into()).max(1);
                if seconds <= Exptime::LONGEST_RELATIVE.into() {
                    return Ok(Exptime(seconds as u32));
                }
                self.software()?.now().saturating_add_unsigned(seconds)
            }
        };
        i32::try_from(end).map(|end| Exptime(end as u32)).map_err(|_| {
            Error::usage("memcached cannot hold an expiry after January 2038")
                .try_this("use a shorter one, or --ttl 0 for none")
        })
    }
}

/// Each server of the store, on a connection of its own.
pub fn servers_of(store: &mut dyn Backend) -> Result<Vec<Server>> {
    let addresses = store.primaries()?.into_iter();
    Ok(addresses.map(|address| Server::new(store.target().at(address))).collect())
}

/// Which of the store's `servers` its hash puts the key on.
pub fn home_among(
    servers: &[Server],
    store: &mut dyn Backend,
    key: &[u8],
) -> Result<Option<usize>> {
    if servers.len() == 1 {
        return Ok(Some(0));
    }
    let home = store.home_of(key)?;
    Ok(servers.iter().position(|server| server.link.address() == home.as_ref()))
}

/// A connection that is lost during the preparations for a write has not carried that write.
pub(super) fn before_sending(error: Error) -> Error {
    if error.is_connection() { error.with_kind(ErrorKind::Unreachable) } else { error }
}

/// The login is a `set`, which an open server would store, so it is sent only to one that asks for it.
fn log_in(link: &mut Link) -> Result<()> {
    let Login { user: Some(user), password: Some(password) } = link.target.login.clone() else {
        return Ok(());
    };
    link.expecting(1)?.send(|out| wire::encode(PROBE_KEY, Op::Touch(Exptime::NEVER), out));
    if !matches!(link.read(false, wire::read)?, Response::Error(error) if error.is(ServerError::LoginRequired))
    {
        return Ok(());
    }
    let mut accepts = |password: &Secret| -> Result<bool> {
        let value = [&user, &b" "[..], password.expose()].concat();
        let login =
            Op::Store { mode: StoreMode::Set, value: &value, flags: 0, exptime: Exptime::NEVER };
        link.expecting(1)?.send_secret("set login", |out| wire::encode(b"login", login, out));
        Ok(!matches!(link.read(false, wire::read)?, Response::Error(_)))
    };
    let password = password.latest();
    if accepts(&password)? || password.renewed()?.as_ref().map_or(Ok(false), accepts)? {
        return Ok(());
    }
    Err(Error::unreachable(format!(
        "cannot log in at {}: it rejects this user and password",
        link.target.label()
    )))
}

/// Only a server with SASL turned on lists its mechanisms in the binary protocol.
fn requires_sasl(mut connection: Connection) -> Option<Error> {
    connection.send(|out| out.extend([0x80, 0x20].into_iter().chain([0; 22])));
    matches!(connection.take(8), Ok([0x81, 0x20, .., 0, 0])).then(|| {
        Error::unreachable(format!(
            "{} requires SASL, which only memcached's binary protocol has, and cachectl speaks text",
            connection.address()
        ))
        .try_this("for a text login, start memcached with -Y in place of -S")
    })
}

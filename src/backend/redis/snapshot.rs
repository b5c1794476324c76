//! Has each primary stream a dump of itself with `SYNC`, as it would to a new replica.

use std::io::{self, Read};
use std::iter::once_with;

use super::denied::unless_refused;
use super::{Server, error, scan};
use crate::backend::transport::link::Link;
use crate::backend::{Backend, Dumps};
use crate::model::{Error, Request, Result, parse};
use crate::net::{Connection, Fault};
use crate::target::Address;
use crate::words;

/// A dump of unknown length comes between two copies of a random mark this long.
const MARK: usize = 40;
/// The latest release whose dumps the reader knows.
const NEWEST_VALKEY: &str = "9.1.0";

/// One node forks at a time, since they often share a machine.
pub fn start(backend: &mut dyn Backend) -> Result<Dumps> {
    let (target, (primaries, check_slots)) =
        (backend.target().clone(), scan::watch_slots(backend)?);
    let dumps = primaries.into_iter().map(move |address| {
        let transfer = Transfer::start(Server::new(target.at(address.clone())), &address)?;
        Ok((format!("the dump of {address}"), Box::new(transfer) as Box<dyn Read + Send>))
    });
    Ok(Box::new(dumps.chain(once_with(check_slots).filter_map(|checked| checked.err().map(Err)))))
}

/// The bytes of the dump, without what the server sends around them.
struct Transfer {
    link: Link,
    end: End,
}

enum End {
    After(u64),
    /// The latest bytes are held back, since they may be the mark.
    At {
        mark: [u8; MARK],
        held: [u8; MARK],
    },
}

impl Transfer {
    fn start(mut server: Server, address: &Address) -> Result<Self> {
        // A server that refuses one of these can do without it.
        let options = [
            // The dump need not be saved to a file first.
            words!["REPLCONF", "capa", "eof"],
            // The writes that follow it need not be kept.
            words!["REPLCONF", "rdb-only", 1],
            // Without a version Valkey falls back to Redis 7.2's format, and fails at a field's TTL.
            words!["REPLCONF", "version", NEWEST_VALKEY],
        ];
        for option in options {
            unless_refused(server.call(&Request::query(option)))?;
        }
        server.send(&Request::query(words!["SYNC"]))?;
        let end = server.link.read(false, read_opening)?.map_err(|error| {
            Error::incomplete(format!("{address} denies SYNC, so it gives no snapshot: {error}"))
                .try_this("it takes a user with `+sync +replconf`; most managed services have none")
        })?;
        Ok(Self { link: server.link, end })
    }
}

/// The inner error is the server's reply.
fn read_opening(connection: &mut Connection) -> Result<Result<End>, Fault> {
    loop {
        let line = connection.line()?;
        let garbled = || Fault::garbled(line);
        return Ok(match line {
            // The server sends empty lines while it prepares the dump.
            [] => continue,
            [b'-', message @ ..] => Err(error::parse(message)),
            [b'$', b'E', b'O', b'F', b':', mark @ ..] => {
                let mark = mark.try_into().map_err(|_| garbled())?;
                let mut held = [0; MARK];
                held.copy_from_slice(connection.take(MARK)?);
                Ok(End::At { mark, held })
            }
            [b'$', length @ ..] => Ok(End::After(parse(length).ok_or_else(garbled)?)),
            _ => return Err(garbled()),
        });
    }
}

impl Read for Transfer {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = |connection: &mut Connection| match &mut self.end {
            End::After(0) => Ok(0),
            End::After(left) => {
                let bytes = connection.take_up_to(buffer.len().min(*left as usize))?;
                buffer[..bytes.len()].copy_from_slice(bytes);
                *left -= bytes.len() as u64;
                Ok(bytes.len())
            }
            End::At { mark, held } if held == mark => Ok(0),
            End::At { mark, held } => {
                let bytes = connection.take_up_to(buffer.len())?;
                let joined = [&held[..], bytes].concat();
                // Redis 7.0 may send empty lines behind the mark.
                let length = memchr::memmem::find(&joined, mark).unwrap_or(bytes.len());
                let (released, latest) = joined.split_at(length);
                buffer[..released.len()].copy_from_slice(released);
                held.copy_from_slice(&latest[..MARK]);
                Ok(released.len())
            }
        };
        self.link.read(false, read).map_err(io::Error::other)
    }
}

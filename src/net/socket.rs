//! Opens a non-blocking socket to an address.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use std::{env, fs, io};

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use socket2::{SockAddr, Socket, TcpKeepalive, Type};
use tempfile::TempDir;

use super::{Fault, interrupt};
use crate::target::{Address, resolve};

/// Lets a blocking command or a feed notice a host that has vanished.
const KEEPALIVE: TcpKeepalive = TcpKeepalive::new().with_time(Duration::from_secs(15));

pub fn connect(address: &Address, timeout: Option<Duration>) -> Result<Socket, Fault> {
    let (host, port) = match address {
        Address::Unix(path) => return connect_to(&SockAddr::unix(path)?, timeout),
        Address::Tcp { host, port } => (host.as_str(), *port),
    };
    let candidates = resolve(host, port)?;
    let mut last = Fault::Io(io::ErrorKind::AddrNotAvailable.into());
    for candidate in &candidates {
        let timeout = timeout.map(|timeout| timeout / candidates.len() as u32);
        match connect_to(&(*candidate).into(), timeout) {
            Ok(socket) => {
                socket.set_tcp_nodelay(true)?;
                socket.set_tcp_keepalive(&KEEPALIVE)?;
                return Ok(socket);
            }
            Err(fault) => last = fault,
        }
    }
    Err(last)
}

fn connect_to(address: &SockAddr, timeout: Option<Duration>) -> Result<Socket, Fault> {
    let socket = Socket::new(address.domain(), Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    match socket.connect(address) {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::INPROGRESS) => {
            interrupt::wait(&mut [PollFd::new(&socket, PollFlags::OUT)], timeout)?;
            socket.take_error()?.map_or(Ok(()), Err)?;
        }
        connected => connected?,
    }
    Ok(socket)
}

/// A new folder for Unix sockets, which only this user can enter.
pub fn private_folder() -> io::Result<TempDir> {
    // A socket's whole path must fit in about 100 bytes, and ssh expands `%` and `$` in it.
    let is_usable = |path: &str| path.len() < 60 && !path.contains(['%', '$']);
    let parent = Some(env::temp_dir()).filter(|folder| folder.to_str().is_some_and(is_usable));
    tempfile::Builder::new()
        .prefix("cachectl-")
        .permissions(fs::Permissions::from_mode(0o700))
        .tempdir_in(parent.unwrap_or("/tmp".into()))
}

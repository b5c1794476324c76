//! Opens a non-blocking socket to an address.

use std::io;
use std::net::ToSocketAddrs;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use socket2::{SockAddr, Socket, TcpKeepalive, Type};

use super::{Fault, interrupt};
use crate::target::Address;

/// Lets a blocking command or a feed notice a host that has vanished.
const KEEPALIVE: TcpKeepalive = TcpKeepalive::new().with_time(Duration::from_secs(15));

pub fn connect(address: &Address, timeout: Option<Duration>) -> Result<Socket, Fault> {
    let (host, port) = match address {
        Address::Unix(path) => return connect_to(&SockAddr::unix(path)?, timeout),
        Address::Tcp { host, port } => (host.as_str(), *port),
    };
    let candidates: Vec<_> = (host, port).to_socket_addrs()?.collect();
    let mut last = Fault::Io(io::ErrorKind::AddrNotAvailable.into());
    for candidate in &candidates {
        match connect_to(
            &(*candidate).into(),
            timeout.map(|timeout| timeout / candidates.len() as u32),
        ) {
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

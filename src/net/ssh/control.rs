//! The client's side of ssh's control socket, as OpenSSH's PROTOCOL.mux describes it.
//!
//! `ssh -W` would cost a process for each connection, and `ssh -L` does not tell whether the host
//! could connect. This way, too, no server's address is ever on a command line.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};

use crate::net::stream::Stream;
use crate::net::{Fault, interrupt};
use crate::syntax::{escape, is_unsafe};

const VERSION: u32 = 4;
const HELLO: u32 = 0x0000_0001;
const ALIVE_CHECK: u32 = 0x1000_0004;
const OPEN_FORWARD: u32 = 0x1000_0006;
const NEW_STDIO_FORWARD: u32 = 0x1000_0008;
const OK: u32 = 0x8000_0001;
const ALIVE: u32 = 0x8000_0005;
const SESSION_OPENED: u32 = 0x8000_0006;
const LOCAL_FORWARD: u32 = 1;
/// The port that marks a host as a socket's path.
const SOCKET_PORT: u32 = -2_i32 as u32;
/// A connection carries one request, so any id will do.
const REQUEST_ID: u32 = 0;
const LONGEST_MESSAGE: usize = 256 << 10;

pub struct Control {
    socket: UnixStream,
    timeout: Option<Duration>,
}

enum Field<'a> {
    Number(u32),
    Text(&'a [u8]),
}

use Field::{Number, Text};

impl Control {
    pub fn open(path: &Path, timeout: Option<Duration>) -> Result<Self, Fault> {
        let control = Self { socket: UnixStream::connect(path)?, timeout };
        control.send(&[Number(HELLO), Number(VERSION)])?;
        control.receive(HELLO)?;
        Ok(control)
    }

    pub fn process_id(self) -> Result<u32, Fault> {
        self.send(&[Number(ALIVE_CHECK), Number(REQUEST_ID)])?;
        let body = self.receive(ALIVE)?;
        body.first_chunk().map(|id| u32::from_be_bytes(*id)).ok_or_else(unreadable)
    }

    /// Has the ssh host connect to `host`, which it resolves.
    pub fn forward(self, host: &str, port: u16) -> Result<Stream, Fault> {
        let (ours, theirs) = UnixStream::pair()?;
        let (reserved, host, port) = (Text(b""), Text(host.as_bytes()), Number(port.into()));
        self.send(&[Number(NEW_STDIO_FORWARD), Number(REQUEST_ID), reserved, host, port])?;
        // Once as the channel's input, and once as its output.
        (0..2).try_for_each(|_| send_descriptor(&self.socket, theirs.as_raw_fd()))?;
        self.receive(SESSION_OPENED)?;
        ours.set_nonblocking(true)?;
        Ok(Stream { socket: ours.into(), _control: Some(self.socket) })
    }

    /// Has ssh listen at `local` for a socket on its host, unless it does already.
    pub fn forward_socket(self, local: &Path, remote: &Path) -> Result<(), Fault> {
        self.send(&[
            Number(OPEN_FORWARD),
            Number(REQUEST_ID),
            Number(LOCAL_FORWARD),
            Text(local.as_os_str().as_bytes()),
            Number(SOCKET_PORT),
            Text(remote.as_os_str().as_bytes()),
            Number(SOCKET_PORT),
        ])?;
        self.receive(OK).map(drop)
    }

    fn send(&self, fields: &[Field]) -> io::Result<()> {
        let with_length = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
        let body = fields.iter().flat_map(|field| match field {
            Number(number) => number.to_be_bytes().to_vec(),
            Text(text) => with_length(text),
        });
        (&self.socket).write_all(&with_length(&Vec::from_iter(body)))
    }

    /// What follows the type and the first number of the next message, which must be `expected`.
    fn receive(&self, expected: u32) -> Result<Vec<u8>, Fault> {
        interrupt::wait(&mut [PollFd::new(&self.socket, PollFlags::IN)], self.timeout)?;
        let mut length = [0; 4];
        (&self.socket).read_exact(&mut length)?;
        let length = u32::from_be_bytes(length) as usize;
        if !(8..=LONGEST_MESSAGE).contains(&length) {
            return Err(unreadable());
        }
        let mut message = vec![0; length];
        (&self.socket).read_exact(&mut message)?;
        let body = message.split_off(8);
        if message.starts_with(&expected.to_be_bytes()) {
            return Ok(body);
        }
        // A refusal holds its reason.
        Err(body.get(4..).map_or_else(unreadable, |why| Fault::Ssh(escape(why, is_unsafe))))
    }
}

fn unreadable() -> Fault {
    Fault::Ssh("ssh sent an unknown message on its control socket".into())
}

/// Passes an open descriptor to the process at the other end, with one byte of data.
fn send_descriptor(socket: &UnixStream, descriptor: RawFd) -> io::Result<()> {
    const SIZE: u32 = size_of::<RawFd>() as u32;
    let (mut byte, mut ancillary) = (0_u8, [0_u64; 4]);
    let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: an all-zero `msghdr` is valid, its buffers outlive the call, and `ancillary` is
    // aligned for a header and has room for one with a descriptor.
    let sent = unsafe {
        let mut message: libc::msghdr = std::mem::zeroed();
        (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
        message.msg_control = ancillary.as_mut_ptr().cast();
        message.msg_controllen = libc::CMSG_SPACE(SIZE) as _;
        let header = libc::CMSG_FIRSTHDR(&raw const message);
        ((*header).cmsg_level, (*header).cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
        (*header).cmsg_len = libc::CMSG_LEN(SIZE) as _;
        libc::CMSG_DATA(header).cast::<RawFd>().write_unaligned(descriptor);
        libc::sendmsg(socket.as_raw_fd(), &raw const message, 0)
    };
    if sent < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

//! A non-blocking socket that leads to a server, directly or through ssh.

use std::os::unix::net::UnixStream;

use socket2::Socket;

pub struct Stream {
    pub socket: Socket,
    /// ssh closes a channel when the control connection that asked for it is closed.
    pub _control: Option<UnixStream>,
}

impl From<Socket> for Stream {
    fn from(socket: Socket) -> Self {
        Self { socket, _control: None }
    }
}

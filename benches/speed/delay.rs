//! A loopback proxy that makes every round trip longer.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::servers::Server;

/// The port on which the server can be reached through the delay.
pub fn in_front_of(server: &Server, delay: Duration) -> u16 {
    let (listener, upstream) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.address());
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(&upstream).unwrap();
            relay(client.try_clone().unwrap(), server.try_clone().unwrap(), delay);
            relay(server, client, Duration::ZERO);
        }
    });
    port
}

/// Reading goes on while earlier bytes wait, as it does on a long wire.
fn relay(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    let (sender, receiver) = mpsc::sync_channel::<(Instant, Vec<u8>)>(1024);
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && sender.send((Instant::now() + delay, buffer[..count].into())).is_ok()
        {}
    });
    thread::spawn(move || {
        let _ = receiver.iter().try_for_each(|(due, bytes)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)
        });
        to.shutdown(Shutdown::Write)
    });
}

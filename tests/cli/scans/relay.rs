//! Loopback proxies for Redis: one that steps in at chosen commands, and one that adds a delay.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::support::{Cachectl, Server, cachectl};

/// `hook` sees the words of each command before the server does, and may answer in its place.
pub fn with_hook(
    server: &Server,
    hook: impl Fn(&[&str]) -> Option<String> + Send + Sync + 'static,
) -> Cachectl {
    in_front_of(server, move |mut client, mut server| {
        let mut requests = BufReader::new(client.try_clone()?);
        let mut replies = BufReader::new(server.try_clone()?);
        loop {
            let request = read_frame(&mut requests)?;
            let text = String::from_utf8_lossy(&request);
            match hook(&text.split("\r\n").skip(2).step_by(2).collect::<Vec<_>>()) {
                Some(reply) => client.write_all(reply.as_bytes())?,
                None => {
                    server.write_all(&request)?;
                    client.write_all(&read_frame(&mut replies)?)?;
                }
            }
        }
    })
}

/// Every round trip takes 20 ms longer.
pub fn far_from(server: &Server) -> Cachectl {
    in_front_of(server, |mut client, mut server| {
        let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
        let (sender, delayed) = mpsc::channel::<(Instant, Vec<u8>)>();
        thread::spawn(move || io::copy(&mut server, &mut client));
        thread::spawn(move || {
            let _ = delayed.iter().try_for_each(|(due, bytes)| {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                to.write_all(&bytes)
            });
            to.shutdown(Shutdown::Both)
        });
        let mut buffer = vec![0; 1 << 16];
        while let count @ 1.. = from.read(&mut buffer)? {
            let due = Instant::now() + Duration::from_millis(20);
            let _ = sender.send((due, buffer[..count].into()));
        }
        Ok(())
    })
}

/// Sends one inline command from a hook, and waits until it has run.
pub fn send(address: &str, command: &str) {
    let mut stream = TcpStream::connect(address).unwrap();
    write!(stream, "{command}\r\n").unwrap();
    read_frame(&mut BufReader::new(stream)).unwrap();
}

pub fn bulk_string(text: &str) -> String {
    format!("${}\r\n{text}\r\n", text.len())
}

fn in_front_of(
    server: &Server,
    relay: impl Fn(TcpStream, TcpStream) -> io::Result<()> + Send + Sync + 'static,
) -> Cachectl {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("redis://{}", listener.local_addr().unwrap());
    let (upstream, relay) = (server.address(), Arc::new(relay));
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (server, relay) = (TcpStream::connect(&upstream).unwrap(), relay.clone());
            client.set_nodelay(true).and(server.set_nodelay(true)).unwrap();
            thread::spawn(move || relay(client, server));
        }
    });
    cachectl().arg(url)
}

fn read_frame(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut frame = Vec::new();
    from.read_until(b'\n', &mut frame)?;
    let (&tag, rest) = frame.split_first().ok_or(io::ErrorKind::UnexpectedEof)?;
    match (tag, String::from_utf8_lossy(rest).trim().parse::<u64>()) {
        (b'$', Ok(length)) => drop(from.take(length + 2).read_to_end(&mut frame)?),
        (b'*', Ok(count)) => {
            for _ in 0..count {
                frame.extend(read_frame(from)?);
            }
        }
        _ => {}
    }
    Ok(frame)
}

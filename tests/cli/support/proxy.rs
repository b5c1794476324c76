//! A loopback proxy that cuts, stalls or garbles what passes between the program and a server.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use super::{Cachectl, Server, cachectl};

/// What happens on each connection, after so many bytes have passed in that direction.
#[derive(Clone, Copy)]
pub enum Mischief {
    None,
    CutRequestsAfter(usize),
    CutRepliesAfter(usize),
    StallRepliesAfter(usize),
    GarbleRepliesAfter(usize),
    /// Each round trip takes this much longer, as on a far link.
    Delay(Duration),
}

pub struct Proxy {
    url: String,
    round_trips: Arc<AtomicUsize>,
}

impl Proxy {
    pub fn start(server: &Server, mischief: Mischief) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url =
            server.url().replace(&server.address(), &listener.local_addr().unwrap().to_string());
        let (upstream, round_trips) = (server.address(), Arc::<AtomicUsize>::default());
        let counter = round_trips.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if let Ok(server) = TcpStream::connect(&upstream) {
                    relay(client, server, mischief, counter.clone());
                }
            }
        });
        Self { url, round_trips }
    }

    pub fn url(&self) -> String {
        self.url.clone()
    }

    pub fn cachectl(&self) -> Cachectl {
        cachectl().arg(&self.url)
    }

    /// How often a client has spoken after being answered, first words included.
    pub fn round_trips(&self) -> usize {
        self.round_trips.load(SeqCst)
    }
}

fn relay(client: TcpStream, server: TcpStream, mischief: Mischief, round_trips: Arc<AtomicUsize>) {
    let (request_limit, reply_limit) = match mischief {
        Mischief::None | Mischief::Delay(_) => (usize::MAX, usize::MAX),
        Mischief::CutRequestsAfter(bytes) => (bytes, usize::MAX),
        Mischief::CutRepliesAfter(bytes)
        | Mischief::StallRepliesAfter(bytes)
        | Mischief::GarbleRepliesAfter(bytes) => (usize::MAX, bytes),
    };
    let (client, server, turn) =
        (Arc::new(client), Arc::new(server), Arc::new(AtomicUsize::new(1)));
    let (from, to, clients_turn) = (client.clone(), server.clone(), turn.clone());
    thread::spawn(move || {
        pass(&from, &to, request_limit, || {
            round_trips.fetch_add(clients_turn.swap(0, SeqCst), SeqCst);
            if let Mischief::Delay(delay) = mischief {
                thread::sleep(delay);
            }
        });
        let _ = to.shutdown(Shutdown::Write);
    });
    thread::spawn(move || {
        pass(&server, &client, reply_limit, || turn.store(1, SeqCst));
        match mischief {
            Mischief::StallRepliesAfter(_) => return,
            Mischief::GarbleRepliesAfter(_) => {
                drop((&*client).write_all(b"\x1b[2Jgarbage\r\n\r\n"))
            }
            _ => {}
        }
        // Only this direction, since a reset could overtake the replies that were let through.
        let _ = client.shutdown(Shutdown::Write);
    });
}

fn pass(mut from: &TcpStream, mut to: &TcpStream, mut allowance: usize, on_bytes: impl Fn()) {
    to.set_nodelay(true).unwrap();
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        on_bytes();
        if to.write_all(&buffer[..count.min(allowance)]).is_err() || count > allowance {
            return;
        }
        allowance -= count;
    }
}

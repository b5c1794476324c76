//! Free loopback ports.

use std::net::{TcpListener, UdpSocket};
use std::sync::atomic::{AtomicU16, Ordering};
use std::sync::{LazyLock, Mutex};

/// A port that stays ours until the tests end. It lies below those that the system hands out,
/// and a UDP socket on the same number keeps other test runs off it.
pub fn free_port() -> u16 {
    const FIRST: u16 = 12_000;
    const COUNT: u16 = 5000;
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| AtomicU16::new(fastrand::u16(..COUNT)));
    static CLAIMS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());
    loop {
        let port = FIRST + NEXT.fetch_add(1, Ordering::Relaxed) % COUNT;
        // A cluster node also listens 10,000 above its port.
        let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
        if let Ok(claim) = UdpSocket::bind(("127.0.0.1", port))
            && is_free(port)
            && is_free(port + 10_000)
        {
            let mut claims = CLAIMS.lock().unwrap();
            claims.push(claim);
            // By now the oldest has its server, and open files are limited.
            if claims.len() > 64 {
                claims.remove(0);
            }
            return port;
        }
    }
}

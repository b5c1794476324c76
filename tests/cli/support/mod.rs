//! What the tests share: servers, the program, a terminal and a faulty network.

mod cluster;
mod port;
mod program;
mod proxy;
mod pty;
mod server;
mod terminal;

use std::time::{Duration, Instant};

pub use cluster::Cluster;
pub use port::free_port;
pub use program::{Cachectl, Outcome, Running, cachectl};
pub use proxy::{Mischief, Proxy};
pub use server::{Server, both, redis_program};
pub use terminal::Terminal;

/// Generous, so that a loaded machine does not fail a test.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

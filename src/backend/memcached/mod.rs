//! memcached: one server, or a pool of them.

mod capacity;
mod counters;
mod describe;
mod driver;
mod dump;
mod export;
mod import;
mod log;
mod node;
mod placement;
mod pool;
mod server;
mod stores;
mod wire;

pub use driver::open;
use pool::Pool;
use server::Server;

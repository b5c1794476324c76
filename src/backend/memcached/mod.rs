//! memcached: one server, or a pool of them.

mod bulk;
mod capacity;
mod checkup;
mod counters;
mod describe;
mod detection;
mod driver;
mod dump;
mod error;
mod export;
mod import;
mod item_reader;
mod key_reader;
mod log;
mod membership;
mod node;
mod pipeline;
mod placement;
mod pool;
mod rename;
mod replies;
mod restart;
mod server;
mod settings;
mod statistics;
mod stores;
mod swap;
mod wire;

pub use driver::open;
use pool::Pool;
use server::Server;

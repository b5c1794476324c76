//! memcached: one server, or a pool of them.

mod counters;
mod dump;
mod log;
mod node;
mod placement;
mod pool;
mod server;
mod stores;
mod wire;

pub(super) use pool::Pool;
pub(super) use server::Server;

//! Redis and Valkey: alone, as a cluster, or behind sentinels.

mod cluster;
mod details;
mod encode;
mod monitor;
mod node;
mod resp;
mod router;
mod scan;
mod sentinel;
mod server;

pub use cluster::slot_number;
pub(super) use router::Router;
pub(super) use server::Server;

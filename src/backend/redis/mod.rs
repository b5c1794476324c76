//! Redis and Valkey: alone, as a cluster, or behind sentinels.

mod bulk;
mod cluster;
mod cursor;
mod denied;
mod describe;

mod driver;
mod encode;
mod error;
mod export;
mod import;
mod monitor;
mod names;
mod node;
mod preview;
mod replication;
mod resp;
mod router;
mod saves;
mod scan;
mod sentinel;
mod server;
mod snapshot;
mod staging_key;
mod swap;

pub use driver::open;
use router::Router;
use server::Server;

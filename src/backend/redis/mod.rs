//! Redis and Valkey: alone, as a cluster, or behind sentinels.

mod activity;
mod bulk;
mod checkup;
mod cluster;
mod config;
mod cursor;
mod denied;
mod describe;

mod driver;
mod encode;
mod error;
mod export;
mod filter_check;
mod import;
mod info;
mod monitor;
mod multi;
mod names;
mod node;
mod preview;
mod rename;
mod replication;
mod resp;
mod router;
mod saves;
mod scan;
mod sections;
mod sentinel;
mod server;
mod snapshot;
mod staging_key;
mod swap;

pub use driver::open;
pub use preview::MemberPages;
use router::Router;
use server::Server;

use super::staging_key::is_staging_key;

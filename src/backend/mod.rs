//! The stores, each in its folder behind the `Backend` and `Driver` traits, and the `Client`
//! through which the rest of the program reaches them.

mod activity;
mod bulk;
mod bulk_change;
mod capabilities;
pub mod checkup;
mod client;
mod data_node;
mod description;
mod driver;
mod event;
mod file;
mod filter;
pub mod guard;
mod health;
mod keyspace;
mod member;
mod memcached;
mod metric;
mod node;
mod pipeline;
pub mod records;
mod redis;
mod rename;
mod reply_sizes;
mod scan;
mod settings;
mod staging_key;
mod stats;
mod stores;
mod transport;
pub mod ttl;
mod watch;

use activity::SlowEntry;
pub use activity::{ClientInfo, ClientState, HotKey, host_of};
use bulk::Bulk;
pub use bulk::{Change, Tally};
pub use bulk_change::BulkChange;
pub use capabilities::Capabilities;
pub use client::Client;
pub use data_node::DataNode;
pub use description::{Description, Form};
pub use driver::TransactionPhase;
use driver::{Backend, Driver, Dumps, Swap};
pub use event::{Event, Greeting, Operation};
pub use file::{FileFormat, FileInfo};
pub use filter::{Filter, Need, Verdict};
pub use health::{Eviction, Health};
pub use member::{Member, Role};
pub use metric::Metric;
pub use node::{Node, on_each};
pub use pipeline::Pipeline;
pub use redis::MemberPages;
pub use rename::{Rename, Renamed, Renamer};
pub use reply_sizes::ReplySizes;
pub use scan::{Details, Names, Pages, Scan};

pub use settings::{Agreement, Difference, Settings, differences};
pub use stats::{RawStats, StatsTable};

pub use watch::{Observed, Watch};

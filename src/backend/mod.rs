//! The stores, each in its folder behind the `Backend` and `Driver` traits, and the `Client`
//! through which the rest of the program reaches them.

mod bulk;
mod capabilities;
mod client;
mod description;
mod driver;
mod event;
mod file;
mod filter;
pub mod guard;
mod health;
mod member;
mod memcached;
mod node;
mod pipeline;
pub mod records;
mod redis;
mod reply_sizes;
mod scan;
mod stats;
mod transport;
pub mod ttl;
mod watch;

pub use bulk::{Bulk, Change, Tally};
pub use capabilities::Capabilities;
pub use client::Client;
pub use description::{Description, Form};
pub use driver::TransactionPhase;
use driver::{Backend, Driver, Dumps};
pub use event::{Event, Operation};
pub use file::{FileFormat, FileInfo};
pub use filter::{Filter, Need, Verdict};
pub use health::{Eviction, Health, SlabClass};
pub use member::{Member, Role};
pub use node::{Node, on_each};
pub use pipeline::Pipeline;
pub use reply_sizes::ReplySizes;
pub use scan::{Details, Names, Pages, Scan};
pub use stats::{Numbering, RawStats};

pub use watch::{Observed, Watch};

//! What a kind of store can do. Code outside the stores' folders asks this, and never for the kind.

use std::time::Duration;

pub struct Capabilities {
    /// It takes `Request::Native`: the commands of Redis.
    pub native_commands: bool,
    pub databases: bool,
    /// It keeps a client's flags beside each value.
    pub flags: bool,
    /// The step of the clock by which it expires keys. A key may go up to one step early.
    pub ttl_resolution: Duration,
    /// A scan can be stopped and started again cheaply, and several can run at once.
    pub incremental_scan: bool,
    /// Its servers can stream a dump of themselves.
    pub snapshots: bool,
    /// Its traffic log tells how each operation went.
    pub logs_outcomes: bool,
    /// The bytes that it adds to a key and its value, expiry included.
    pub item_overhead: u64,
    /// What a connection takes from the memory for items, if it shares that memory.
    pub connection_overhead: Option<u64>,
    /// A connection's first store that is larger than this costs an extra command or round trip.
    pub largest_plain_store: u64,
}

impl Capabilities {
    /// The most memory that an item takes whose key and value have `size` bytes together.
    pub fn footprint(&self, size: u64) -> u64 {
        // Allocators round up to size classes that lie about a quarter apart.
        (size + self.item_overhead) * 5 / 4
    }
}

//! What a server's statistics say about how it must be written to.

use crate::backend::RawStats;
use crate::model::record::Timestamp;

/// From `stats settings`. The default is for a proxy, or a server that does not answer it.
#[derive(Clone, Copy, Default)]
pub struct Settings {
    evicts: bool,
    item_size_max: u64,
}

/// From `stats`, with a default for the same cases.
#[derive(Clone, Copy, Default)]
pub struct Software {
    /// The server's clock less ours, in seconds.
    clock_offset: i64,
    pub has_meta_commands: bool,
}

impl Settings {
    pub fn of(stats: &RawStats) -> Self {
        Self {
            evicts: stats.text("evictions") == Some("on"),
            item_size_max: stats.count("item_size_max"),
        }
    }

    /// Whether it is memcached itself. A proxy reports a version of its own.
    pub fn are_known(self) -> bool {
        self.item_size_max > 0
    }

    /// Whether the server will find memory for an item of this size, by evicting if need be.
    pub fn always_allocates(self, item_size: u64) -> bool {
        self.evicts && item_size <= self.item_size_max
    }
}

impl Software {
    pub fn of(stats: &RawStats) -> Self {
        let version = stats.text("version").unwrap_or_default();
        let version: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
        Self {
            clock_offset: stats.get::<u32>("time").map_or(0, |time| i64::from(time) - unix_time()),
            has_meta_commands: version[..] >= [1, 6, 10][..],
        }
    }

    /// The server's Unix time, which is what it reads a long expiry against.
    pub fn now(self) -> i64 {
        unix_time() + self.clock_offset
    }
}

fn unix_time() -> i64 {
    (Timestamp::now().0 / 1000).cast_signed()
}

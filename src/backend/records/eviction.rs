//! Notices when a destination starts to evict, by reading its statistics as it fills up.

use crate::backend::{Driver, Eviction, Node, on_each};
use crate::model::Result;

/// The bytes that are written between two readings, on a full server and on an empty one.
const SHORTEST_INTERVAL: u64 = 32 << 10;
const LONGEST_INTERVAL: u64 = 16 << 20;
/// A full server that has taken many bytes without evicting is trusted with this fraction more.
const TRUSTED_FRACTION: u64 = 32;

pub struct EvictionWatch {
    /// The primaries that give statistics, each with its latest count of evictions.
    nodes: Vec<(Box<dyn Node>, u64)>,
    /// Whether every primary gives statistics.
    pub sees_all: bool,
    /// Since the watch began.
    pub evicted: u64,
    written: u64,
    next_reading: u64,
}

struct Reading {
    evictions: u64,
    /// The bytes that the server takes before it evicts.
    free: u64,
}

impl EvictionWatch {
    pub fn start(store: &mut dyn Driver) -> Result<Self> {
        let addresses = store.primaries()?;
        let nodes = addresses.iter().map(|address| store.node(address));
        let readings = on_each(nodes, |mut node| read(&mut *node).map(|reading| (node, reading)));
        let readings: Vec<_> = readings.into_iter().flatten().collect();
        Ok(Self {
            sees_all: readings.len() == addresses.len(),
            evicted: 0,
            written: 0,
            next_reading: interval(readings.iter().map(|(_, reading)| reading), 0),
            nodes: readings.into_iter().map(|(node, reading)| (node, reading.evictions)).collect(),
        })
    }

    /// Counts bytes that have been sent, and says whether it is time for `update`.
    pub fn add(&mut self, bytes: u64) -> bool {
        self.written += bytes;
        self.written >= self.next_reading
    }

    pub fn update(&mut self) -> Result<()> {
        let readings = on_each(&mut self.nodes, |(node, _)| read(&mut **node));
        let readings = readings.into_iter().collect::<Result<Vec<_>>>()?;
        for ((_, before), reading) in self.nodes.iter_mut().zip(&readings) {
            // The counter falls when someone resets the statistics.
            self.evicted += reading.evictions.checked_sub(*before).unwrap_or(reading.evictions);
            *before = reading.evictions;
        }
        self.next_reading = self.written + interval(&readings, self.written);
        Ok(())
    }
}

fn read(node: &mut dyn Node) -> Result<Reading> {
    let health = node.health()?;
    let can_evict = health.memory_limit.is_some() && !matches!(health.eviction, Eviction::Never(_));
    let free = if can_evict { node.free_memory(&(0..=0))?.unwrap_or(0) } else { u64::MAX };
    Ok(Reading { evictions: health.evictions, free })
}

/// Half of what the fullest node has free, since buffers and other clients take memory too.
fn interval<'a>(readings: impl IntoIterator<Item = &'a Reading>, written: u64) -> u64 {
    let free = readings.into_iter().map(|reading| reading.free).min().unwrap_or(u64::MAX);
    (free / 2).max(written / TRUSTED_FRACTION).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL)
}

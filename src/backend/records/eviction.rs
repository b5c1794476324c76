//! Notices when a destination starts to evict, by reading its statistics as it fills up, or where
//! it gives none, by looking for the keys that were written.

use std::hash::BuildHasher;
use std::time::Duration;

use foldhash::HashMap;

use crate::backend::{Backend, Driver, Eviction, Node, on_each};
use crate::model::record::Timestamp;
use crate::model::{Bytes, Error, Reply, Request, Result, ServerError};

/// The bytes that are written between two readings, on a full server and on an empty one.
const SHORTEST_INTERVAL: u64 = 32 << 10;
const LONGEST_INTERVAL: u64 = 16 << 20;
/// A full server that has taken many bytes without evicting is trusted with this fraction more.
const TRUSTED_FRACTION: u64 = 32;
/// The memory for written keys, and what each takes besides its name.
const SAMPLE_BYTES: usize = 32 << 20;
const KEY_OVERHEAD: usize = 96;
/// The bytes that are written between two spot checks, and the keys that each looks for.
const SPOT_CHECK_INTERVAL: u64 = 1 << 20;
pub const SPOT_CHECK_KEYS: usize = 256;
/// memcached counts whole seconds, so a key may expire this much before its time.
const EXPIRY_MARGIN: Duration = Duration::from_secs(2);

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
        let is_spot_check_due = !self.sees_all && self.written % SPOT_CHECK_INTERVAL < bytes;
        is_spot_check_due || self.written >= self.next_reading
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

/// The keys that were written, with their expiries: all of them, or past a size a random share.
#[derive(Default)]
pub struct WrittenKeys {
    keys: HashMap<Bytes, Option<Timestamp>>,
    bytes: usize,
    /// How often the share has been halved.
    halvings: u32,
    /// A proxy for memcached passes nothing but `get` that finds a key.
    needs_get: bool,
}

impl WrittenKeys {
    pub fn add(&mut self, key: &[u8], expires_at: Option<Timestamp>) {
        let hasher = self.keys.hasher().clone();
        // The table itself uses a hash's lowest and highest bits.
        let is_in_share =
            |key: &[u8], halvings| (hasher.hash_one(key) >> 24).trailing_zeros() >= halvings;
        if is_in_share(key, self.halvings) && self.keys.insert(key.to_vec(), expires_at).is_none() {
            self.bytes += key.len() + KEY_OVERHEAD;
        }
        if self.bytes > SAMPLE_BYTES {
            self.halvings += 1;
            self.keys.retain(|key, _| is_in_share(key, self.halvings));
            self.bytes = self.keys.keys().map(|key| key.len() + KEY_OVERHEAD).sum();
        }
    }

    pub fn remove(&mut self, key: &[u8]) {
        if self.keys.remove(key).is_some() {
            self.bytes -= key.len() + KEY_OVERHEAD;
        }
    }

    pub fn clear(&mut self) {
        *self = Self { needs_get: self.needs_get, ..Self::default() };
    }

    /// Looks for at most `most` of the keys, and counts those that have gone before their time.
    pub fn count_missing(&mut self, store: &mut dyn Backend, most: usize) -> Result<u64> {
        let keys: Vec<_> = self.keys.iter().take(most).collect();
        let mut missing = 0;
        for group in keys.chunks(SPOT_CHECK_KEYS) {
            let names = || group.iter().map(|(key, _)| key.to_vec());
            let mut answers = Vec::new();
            if !self.needs_get {
                answers = store.call_all(names().map(|key| Request::Exists(vec![key])));
                self.needs_get = answers.iter().any(Result::is_err);
                if self.needs_get {
                    store.disconnect();
                }
            }
            if self.needs_get {
                answers = store.call_all(names().map(Request::Get));
            }
            let soon = Timestamp::now().after(EXPIRY_MARGIN);
            for ((_, expires_at), answer) in group.iter().zip(answers) {
                match answer {
                    Ok(Reply::Nil | Reply::Int(0)) if !soon.has_reached(**expires_at) => {
                        missing += 1
                    }
                    Err(error) if !error.is(ServerError::WrongType) => {
                        return Err(unchecked(&error));
                    }
                    _ => {}
                }
            }
        }
        Ok(missing)
    }
}

fn unchecked(cause: &Error) -> Error {
    Error::incomplete(format!("cannot check the destination for evictions: {cause}"))
        .try_this("allow INFO or EXISTS, or add --allow-eviction")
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

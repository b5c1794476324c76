//! What `analyze` adds up, in memory that does not grow with the number of keys.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::model::{Bytes, KeyInfo, KeyType, Ttl};
use crate::tools::listing::denied::Denied;
use crate::tools::prefixes::tree::{Prefixes, Tally};

const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;

/// Each range's name, and the amount that it stays below.
pub const SIZES: [(&str, u64); 9] = [
    ("< 100 B", 100),
    ("< 300 B", 300),
    ("< 1 kB", 1000),
    ("< 3 kB", 3000),
    ("< 10 kB", 10_000),
    ("< 100 kB", 100_000),
    ("< 1 MB", 1_000_000),
    ("< 10 MB", 10_000_000),
    ("10 MB or more", u64::MAX),
];
pub const EXPIRIES: [(&str, u64); 7] = durations("never");
pub const IDLE_TIMES: [(&str, u64); 7] = durations("unknown");

const fn durations(last: &str) -> [(&str, u64); 7] {
    [
        ("< 1m", 60),
        ("< 1h", HOUR),
        ("< 1d", DAY),
        ("< 7d", 7 * DAY),
        ("< 30d", 30 * DAY),
        ("30d or more", u64::MAX),
        (last, u64::MAX),
    ]
}

/// The weights are bytes, and the marked keys are those with no expiry.
#[derive(Default)]
pub struct Totals {
    pub prefixes: Prefixes,
    pub types: BTreeMap<KeyType, Tally>,
    pub sizes: [Tally; SIZES.len()],
    pub expiries: [Tally; EXPIRIES.len()],
    pub idle: IdleTimes,
    pub denied: Denied,
    /// What the scan's own questions added to the servers' hits.
    pub hits_added: u64,
    /// They are from a dump or an archive.
    pub estimates_sizes: bool,
    /// The smallest is on top, to be replaced by a bigger one.
    biggest: BinaryHeap<Reverse<Big>>,
    pub top: usize,
}

/// They may be those of a sample, so they have a total of their own.
#[derive(Default)]
pub struct IdleTimes {
    pub ranges: [Tally; IDLE_TIMES.len()],
    pub total: Tally,
}

impl IdleTimes {
    pub fn add(&mut self, info: &KeyInfo) {
        let (tally, seconds) = (tally_of(info), info.idle.map_or(u64::MAX, |idle| idle.as_secs()));
        self.ranges[range(&IDLE_TIMES, seconds)] += tally;
        self.total += tally;
    }

    pub fn has_any(&self) -> bool {
        self.ranges[IDLE_TIMES.len() - 1].keys < self.total.keys
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Big {
    pub bytes: u64,
    pub key: Reverse<Bytes>,
    pub key_type: Option<KeyType>,
    pub ttl: Option<Ttl>,
    /// Under `--all-databases`.
    pub database: Option<u32>,
}

impl Totals {
    pub fn new(top: usize) -> Self {
        Self { top, ..Self::default() }
    }

    pub fn add(&mut self, info: KeyInfo, database: Option<u32>) {
        self.denied.notice(&info);
        self.idle.add(&info);
        let tally = tally_of(&info);
        let KeyInfo { key, key_type, ttl, bytes, .. } = info;
        self.prefixes.add(&key, tally);
        if let Some(key_type) = &key_type {
            *self.types.entry(key_type.clone()).or_default() += tally;
        }
        if let Some(ttl) = ttl {
            self.expiries[range(&EXPIRIES, ttl.left().map_or(u64::MAX, |left| left.as_secs()))] +=
                tally;
        }
        let Some(bytes) = bytes else { return };
        self.sizes[range(&SIZES, bytes)] += tally;
        let big = Reverse(Big { bytes, key: Reverse(key), key_type, ttl, database });
        if self.biggest.len() < self.top {
            self.biggest.push(big);
        } else if let Some(mut smallest) =
            self.biggest.peek_mut().filter(|smallest| big < **smallest)
        {
            *smallest = big;
        }
    }

    /// False if the server denied them all.
    pub fn has_sizes(&self) -> bool {
        self.prefixes.total().keys == 0 || self.sizes.iter().any(|range| range.keys > 0)
    }

    pub fn has_ttls(&self) -> bool {
        self.prefixes.total().keys == 0 || self.expiries.iter().any(|range| range.keys > 0)
    }

    pub fn take_biggest(&mut self) -> Vec<Big> {
        std::mem::take(&mut self.biggest).into_sorted_vec().into_iter().map(|big| big.0).collect()
    }
}

fn tally_of(info: &KeyInfo) -> Tally {
    let marked = (info.ttl == Some(Ttl::Persistent)).into();
    Tally { keys: 1, weight: info.bytes.unwrap_or(0), marked }
}

fn range(ranges: &[(&str, u64)], amount: u64) -> usize {
    ranges.iter().position(|(_, end)| amount < *end).unwrap_or(ranges.len() - 1)
}

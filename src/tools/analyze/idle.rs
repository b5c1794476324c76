//! The histogram of idle times.

use super::totals::{DAY, HOUR, range, tally_of};
use crate::model::KeyInfo;
use crate::tools::prefixes::tree::Tally;

/// Redis takes two more commands for each key's idle time, so it is asked about no more keys.
pub const MOST_ASKED: u64 = 10_000;

pub const RANGES: [(&str, u64); 7] = [
    ("< 1m", 60),
    ("< 1h", HOUR),
    ("< 1d", DAY),
    ("< 7d", 7 * DAY),
    ("< 30d", 30 * DAY),
    ("30d or more", u64::MAX),
    ("unknown", u64::MAX),
];

#[derive(Default)]
pub struct IdleTimes {
    pub ranges: [Tally; RANGES.len()],
    pub total: Tally,
}

impl IdleTimes {
    pub fn add(&mut self, info: &KeyInfo) {
        let tally = tally_of(info);
        self.ranges[range(&RANGES, info.idle.map_or(u64::MAX, |idle| idle.as_secs()))] += tally;
        self.total += tally;
    }

    pub fn has_any(&self) -> bool {
        self.ranges[RANGES.len() - 1].keys < self.total.keys
    }
}

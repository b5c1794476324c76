//! How many keys to ask for in each SCAN, and how many SCANs to have on their way.

use std::time::{Duration, Instant};

use crate::model::{KeyInfo, Reply, Result};
use crate::net::interrupt;

/// It takes the server about a millisecond, and is enough to hide a short round trip.
const USUAL_COUNT: u32 = 1000;
const SMALLEST_COUNT: u32 = 10;
const LARGEST_COUNT: u32 = 8000;
const USUAL_PAGE_TIME: Duration = Duration::from_micros(1500);
/// The server's time for one page, at which pages stop growing.
const LONGEST_PAGE_TIME: Duration = Duration::from_millis(3);
/// Limits for all the pages that are on their way from one server.
const MOST_KEYS: u32 = 16_000;
const MOST_BYTES: usize = 2 << 20;
/// For all nodes together.
const MOST_RANGES: usize = 16;

pub struct PageSize {
    round_trip: Duration,
    count_by_time: u32,
    mean_key_length: usize,
    /// The server's time for the last page.
    page_time: Duration,
    last_sent: Instant,
}

impl PageSize {
    pub fn new(round_trip: Duration) -> Self {
        Self {
            round_trip,
            count_by_time: USUAL_COUNT,
            mean_key_length: 1,
            page_time: USUAL_PAGE_TIME,
            last_sent: Instant::now(),
        }
    }

    /// Whether one page at a time would leave the server idle for most of the scan.
    pub fn is_far(&self) -> bool {
        self.round_trip > USUAL_PAGE_TIME * 3
    }

    pub fn most_ranges(&self, node_count: usize) -> usize {
        let pages_per_trip = self.round_trip.div_duration_f32(USUAL_PAGE_TIME) as usize;
        if self.is_far() { pages_per_trip.min(MOST_RANGES / node_count) } else { 1 }
    }

    pub fn count(&self, ranges: usize) -> u32 {
        let by_bytes = (MOST_BYTES / self.mean_key_length).min(MOST_KEYS as usize) / ranges;
        self.count_by_time.min(by_bytes as u32).max(SMALLEST_COUNT)
    }

    pub fn note_keys(&mut self, page: &[KeyInfo]) {
        let bytes: usize = page.iter().map(|info| info.key.len()).sum();
        self.mean_key_length = bytes.checked_div(page.len()).unwrap_or(self.mean_key_length).max(1);
    }

    /// Takes the replies to a TIME before and after a page of this `count`. TIME may be denied.
    pub fn note_time(&mut self, count: u32, before: &Reply, after: &Reply) {
        let Some((before, after)) = clock(before).zip(clock(after)) else { return };
        let spent = after.saturating_sub(before);
        self.page_time = spent.min(LONGEST_PAGE_TIME);
        let fitting = (count as f32 * LONGEST_PAGE_TIME.div_duration_f32(spent)) as u32;
        self.count_by_time =
            fitting.min(self.count_by_time * 2).clamp(USUAL_COUNT / 2, LARGEST_COUNT);
    }

    /// The server would run requests that arrive together without serving others in between.
    pub fn wait_for_gap(&mut self) -> Result<()> {
        if let Some(gap) = self.page_time.checked_sub(self.last_sent.elapsed()) {
            interrupt::sleep(gap)?;
        }
        self.last_sent = Instant::now();
        Ok(())
    }
}

fn clock(time: &Reply) -> Option<Duration> {
    let [seconds, micros] = time.items()? else { return None };
    let number = |reply: &Reply| u32::try_from(reply.as_int()?).ok().map(u64::from);
    Some(Duration::from_secs(number(seconds)?) + Duration::from_micros(number(micros)?))
}

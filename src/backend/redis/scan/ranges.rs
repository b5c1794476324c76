//! Splits one server's scan into ranges, so that several pages can be on their way at once.
//!
//! The cursor of Redis and Valkey is a bucket's index, and counts up with its bits reversed. So the
//! reversed cursor, its rank, tells how far a scan has got whatever the size of the table. A scan
//! from one rank to another returns every key between them, even if the table is resized. For any
//! other server there is one range, and its cursor is opaque.

use std::collections::HashSet;
use std::hash::BuildHasher;

use foldhash::quality::RandomState;

use crate::backend::scan::RecentKeys;
use crate::model::{Bytes, Error, KeyInfo, Result, parse};
use crate::words;

/// The last page of a range reaches into the next range, and must end within this many of its pages.
const FIRST_PAGES: u32 = 2;
const FEWEST_PAGES: u64 = 4;
/// A range starts at a cursor with at most this many bits.
const START_BITS: u32 = 16;

pub struct Ranges {
    ranges: Vec<Range>,
    /// The keys of the pages where two ranges can overlap.
    overlap: HashSet<u64>,
    hasher: RandomState,
}

struct Range {
    /// `None` after its last page.
    cursor: Option<Bytes>,
    /// The rank at which the next range starts.
    end: u64,
    pages: u32,
    /// The rank that its first pages have reached.
    first_pages_end: u64,
    largest_count: u32,
    recent: RecentKeys,
}

/// What to do with the keys of a page.
#[derive(Clone, Copy)]
pub enum Placement {
    Inside,
    Overlapping,
    /// Its repeats cannot be told, so it is dropped and a shorter page is asked for.
    TooFar,
}

impl Range {
    fn new(start: u64) -> Self {
        Self {
            cursor: words![start.reverse_bits()].pop(),
            end: u64::MAX,
            pages: 0,
            first_pages_end: start,
            largest_count: u32::MAX,
            recent: RecentKeys::default(),
        }
    }
}

impl Ranges {
    pub fn whole() -> Self {
        Self {
            ranges: vec![Range::new(0)],
            overlap: HashSet::new(),
            hasher: RandomState::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.ranges.len()
    }

    /// The cursor and COUNT of a range's next page, if it has one.
    pub fn next_page(&self, index: usize, count: u32) -> Option<(&Bytes, u32)> {
        let range = &self.ranges[index];
        Some((range.cursor.as_ref()?, count.min(range.largest_count)))
    }

    /// Splits what follows a first page of `count` keys into at most `most` ranges, provided that
    /// its cursor is where that share of all the `keys` should put it.
    pub fn split(&mut self, most: usize, count: u32, keys: u64) {
        let Some(reached) = rank(self.ranges[0].cursor.as_deref()).filter(|rank| *rank > 0) else {
            return;
        };
        let pages = u64::MAX / reached;
        let implied_keys = pages as f64 * f64::from(count);
        if !(0.7..1.4).contains(&(implied_keys / keys as f64)) {
            return;
        }
        let parts = (pages / FEWEST_PAGES).min(most as u64);
        for part in 1..parts {
            let start = (reached + (u64::MAX - reached) / parts * part) & !(u64::MAX >> START_BITS);
            self.ranges[part as usize - 1].end = start;
            self.ranges.push(Range::new(start));
        }
    }

    /// Takes the cursor that came with a page of this `count`.
    pub fn advance(&mut self, index: usize, next: Option<Bytes>, count: u32) -> Result<Placement> {
        if self.ranges.len() == 1 {
            self.ranges[0].cursor = next;
            return Ok(Placement::Inside);
        }
        let limit = self.ranges.get(index + 1).map_or(u64::MAX, |next| next.first_pages_end);
        let range = &mut self.ranges[index];
        let reached = rank(next.as_deref())
            .filter(|reached| Some(*reached) > rank(range.cursor.as_deref()))
            .ok_or_else(|| Error::incomplete("the server's scan cursor went backwards"))?;
        let is_last = reached >= range.end;
        if is_last && reached > limit && count > 1 {
            range.largest_count = count.div_ceil(4);
            return Ok(Placement::TooFar);
        }
        range.cursor = next.filter(|_| !is_last);
        range.pages += 1;
        if range.pages <= FIRST_PAGES {
            range.first_pages_end = reached;
        }
        let may_overlap = is_last || range.pages <= FIRST_PAGES;
        Ok(if may_overlap { Placement::Overlapping } else { Placement::Inside })
    }

    pub fn drop_repeats(&mut self, index: usize, placement: Placement, page: &mut Vec<KeyInfo>) {
        match placement {
            Placement::Inside => {}
            Placement::Overlapping => {
                page.retain(|info| self.overlap.insert(self.hasher.hash_one(&info.key)));
            }
            Placement::TooFar => page.clear(),
        }
        page.retain(|info| self.ranges[index].recent.is_new(&info.key));
    }
}

/// The end of the scan has the highest rank.
fn rank(cursor: Option<&[u8]>) -> Option<u64> {
    cursor.map_or(Some(u64::MAX), |cursor| parse(cursor).map(u64::reverse_bits))
}

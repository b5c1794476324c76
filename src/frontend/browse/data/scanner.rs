//! One scan with the keys' details, at a bounded rate.

use std::num::NonZeroU32;

use crate::backend::{Client, Details, Scan};
use crate::model::{Error, KeyInfo, Result};
use crate::syntax::Glob;
use crate::tools::Pace;

const KEYS_PER_SECOND: u32 = 50_000;
/// A page with few matches is still work for the server, so it counts as this many keys.
const SMALLEST_PAGE: usize = 200;

#[derive(Clone, Default, PartialEq)]
pub enum ScanState {
    #[default]
    Running,
    Complete,
    Failed(Error),
}

/// Hands each page to `take`, until the scan ends or the thread is interrupted.
pub fn scan(mut client: Client, pattern: Glob, take: impl Fn(Vec<KeyInfo>)) -> ScanState {
    let details = Details { key_type: true, ttl: true, bytes: true, idle: false };
    let mut pace =
        Pace::new(NonZeroU32::new(KEYS_PER_SECOND).filter(|_| !client.target().is_file()));
    let scanned: Result<()> =
        client.scan(&Scan { pattern, details, ..Scan::default() }).and_then(|mut pages| {
            pages.try_for_each(|page| {
                let page = page?;
                pace.admit(page.len().max(SMALLEST_PAGE))?;
                take(page);
                Ok(())
            })
        });
    scanned.map_or_else(ScanState::Failed, |()| ScanState::Complete)
}

//! Reads Redis's keys as records. Each record is one state that its key had, and no reply is large
//! unless a single value is.
//!
//! `batch` reads small keys, thousands to a round trip, and hands the others to `single`.

mod batch;
mod connection;
mod field_ttls;
mod nodes;
mod paged;
mod pages;
mod parts;
mod replies;
mod single;
mod size;
mod stream;
mod stream_info;
mod whole;

use batch::BatchReader;

use super::staging_key;
use crate::backend::records::Batcher;
use crate::backend::{Driver, Scan};
use crate::model::Result;
use crate::syntax::Glob;

/// Reads every key that matches.
pub fn read(store: &mut dyn Driver, pattern: &Glob, out: &mut Batcher) -> Result<()> {
    let pages = store.scan(&Scan { pattern: pattern.clone(), ..Scan::default() })?;
    let mut reader = BatchReader::new(store.target())?;
    for page in pages {
        let page = match page {
            Ok(page) => page,
            // The keys that were listed before the scan failed still count.
            Err(error) => return reader.finish(out).and(Err(error)),
        };
        for info in page.into_iter().filter(|info| !staging_key::is_draft(&info.key)) {
            reader.add(info.key, out)?;
        }
        reader.absent.clear();
    }
    reader.finish(out)
}

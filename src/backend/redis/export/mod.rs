//! Reads Redis's keys as records. Each record is one state that its key had, and no reply is large
//! unless a single value is.
//!
//! `batch` reads small keys, thousands to a round trip, and hands the others to `single`.

mod batch;
mod changes;
mod connection;
mod field_ttls;
mod group;
mod guesses;
mod nodes;
mod paged;
mod pages;
mod parts;
mod replies;
mod single;
mod size;
mod step;
mod stream;
mod stream_info;
mod whole;

use batch::BatchReader;

use super::replication::Primaries;
use super::{Router, is_staging_key};
use crate::backend::records::{Batcher, Listeners, ReadKeys};
use crate::backend::{Driver, Scan};
use crate::model::{Bytes, Result};
use crate::syntax::Glob;
use crate::target::Target;

/// Reads batches of named keys.
pub struct NamedKeys {
    target: Target,
    /// `None` before the first batch, and after an error.
    open: Option<OpenKeys>,
}

struct OpenKeys {
    reader: BatchReader,
    primaries: Primaries,
    checked_connects: u64,
}

impl NamedKeys {
    pub fn new(target: Target) -> Self {
        Self { target, open: None }
    }

    fn connect(&self) -> Result<OpenKeys> {
        let primaries = Primaries::read(&mut Router::new(self.target.clone()))?;
        // A replica that has never synced would report every key as absent.
        primaries.check_links()?;
        Ok(OpenKeys { reader: BatchReader::new(&self.target)?, primaries, checked_connects: 0 })
    }
}

impl ReadKeys for NamedKeys {
    fn listen(&mut self) -> Result<Listeners> {
        changes::listen(&self.target)
    }

    fn read(&mut self, keys: Vec<Bytes>, out: &mut Batcher) -> Result<Vec<Bytes>> {
        let mut open = self.open.take().map_or_else(|| self.connect(), Ok)?;
        let (mut absent, keys): (Vec<_>, Vec<_>) =
            keys.into_iter().partition(|key| is_staging_key(key));
        open.reader.add(keys, out)?;
        open.reader.finish(out)?;
        absent.append(&mut open.reader.absent);
        // A server that has restarted would report every key as absent.
        let connects = open.reader.connects();
        if !absent.is_empty() && connects != open.checked_connects {
            open.primaries.check_unchanged(&mut Router::new(self.target.clone()))?.check_links()?;
            open.checked_connects = connects;
        }
        self.open = Some(open);
        Ok(absent)
    }
}

/// Reads every key that matches.
pub fn read(store: &mut dyn Driver, pattern: &Glob, out: &mut Batcher) -> Result<()> {
    let pages = store.scan(&Scan { pattern: pattern.clone(), ..Scan::default() })?;
    let mut reader = BatchReader::new(store.target())?;
    for page in pages {
        let keys = match page {
            Ok(page) => page.into_iter().map(|info| info.key),
            // The keys that were listed before the scan failed still count.
            Err(error) => return reader.finish(out).and(Err(error)),
        };
        reader.add(keys.filter(|key| !is_staging_key(key)), out)?;
        reader.absent.clear();
    }
    reader.finish(out)
}

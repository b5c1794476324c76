//! Reads memcached's items by name.

mod changes;

use super::item_reader::ItemReader;
use super::restart::StartTimes;
use crate::backend::Driver;
use crate::backend::records::{Batcher, Listeners, ReadKeys};
use crate::model::{Bytes, Result};

pub struct NamedItems {
    pool: Box<dyn Driver>,
    /// `None` before the first batch, and after an error.
    open: Option<OpenItems>,
}

struct OpenItems {
    reader: ItemReader,
    start_times: StartTimes,
    checked_connects: u64,
}

impl NamedItems {
    pub fn new(pool: Box<dyn Driver>) -> Self {
        Self { pool, open: None }
    }

    fn connect(&mut self) -> Result<OpenItems> {
        let start_times = StartTimes::read(&mut *self.pool)?;
        Ok(OpenItems {
            reader: ItemReader::new(&mut *self.pool)?,
            start_times,
            checked_connects: 0,
        })
    }
}

impl ReadKeys for NamedItems {
    fn listen(&mut self) -> Result<Listeners> {
        changes::listen(&mut *self.pool)
    }

    fn read(&mut self, keys: Vec<Bytes>, out: &mut Batcher) -> Result<Vec<Bytes>> {
        let mut open = self.open.take().map_or_else(|| self.connect(), Ok)?;
        let (pool, mut absent) = (&mut *self.pool, Vec::new());
        open.reader.read(pool, keys.into_iter().map(Ok), None, out, |key| absent.push(key))?;
        // A server that has restarted would report every key as absent.
        let connects = open.reader.nodes.iter().map(|node| node.link.connects).sum();
        if !absent.is_empty() && connects != open.checked_connects {
            open.start_times.check_unchanged(pool)?;
            open.checked_connects = connects;
        }
        self.open = Some(open);
        Ok(absent)
    }
}

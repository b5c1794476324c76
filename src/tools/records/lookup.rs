//! Reads named keys from a server, batch after batch, on the same connections.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::mpsc;
use std::thread;

use crate::backend::Client;
use crate::backend::records::{Batch, Batcher, KeyReader};
use crate::model::{Bytes, Error, Result};
use crate::net::interrupt;

const KEYS_PER_BATCH: usize = 1000;

pub struct Lookup {
    client: Client,
    readers: HashMap<Option<u32>, KeyReader>,
}

impl Lookup {
    pub fn new(client: &Client) -> Self {
        Self { client: client.reopen(), readers: HashMap::new() }
    }

    /// Hands the keys that exist to `each`, which runs while the next are read, and returns the
    /// others. With no `database` it is the client's own. Ctrl-C does not cut it short.
    pub fn read(
        &mut self,
        database: Option<u32>,
        keys: Vec<Bytes>,
        mut each: impl FnMut(Batch) -> Result<()>,
    ) -> Result<Vec<Bytes>> {
        let reader = match self.readers.entry(database) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let number = database.unwrap_or(self.client.target().database);
                entry.insert(self.client.in_database(number).key_reader()?)
            }
        };
        let (sender, batches) = mpsc::sync_channel(2);
        let deliver =
            move |batch| sender.send(Batch { database, ..batch }).map_err(|_| Error::interrupted());
        let read = move || {
            interrupt::shielded(|| reader.read(keys, &mut Batcher::new(KEYS_PER_BATCH, deliver)))
        };
        thread::scope(|scope| {
            let reading = thread::Builder::new().spawn_scoped(scope, read);
            let reading = reading.map_err(|error| Error::local("start a thread", &error))?;
            let handled = interrupt::shielded(|| batches.into_iter().try_for_each(&mut each));
            handled.and(reading.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }
}

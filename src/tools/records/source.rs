//! Reads key records from a server or an archive, on a thread of its own.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use super::databases;
use crate::archive::{self, Databases, Header};
use crate::backend::Client;
use crate::backend::records::{Batch, Batcher};
use crate::model::record::Timestamp;
use crate::model::{Error, Result};
use crate::syntax::Glob;
use crate::tools::{Context, Pace};

const MOST_KEYS: usize = 1000;

/// Which keys a tool takes, and how fast.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Selection {
    /// Only the keys that match, as in 'session:*'
    #[arg(long = "match", value_name = "PATTERN")]
    pattern: Option<OsString>,
    /// Every database; each key keeps its database's number
    #[arg(long)]
    pub all_databases: bool,
    /// At most this many keys per second
    #[arg(long, value_name = "N")]
    rate: Option<NonZeroU32>,
}

impl Selection {
    fn glob(&self) -> Glob {
        self.pattern.as_ref().map_or_else(Glob::default, |text| Glob::new(text.as_encoded_bytes()))
    }
}

/// A batch, with its database's number under `--all-databases`.
pub type NumberedBatch = (Option<u32>, Batch);

pub struct Source {
    pub header: Header,
    /// About how many keys will come, where that is known.
    pub expected: Option<u64>,
    batches: Receiver<NumberedBatch>,
    /// `None` once it has been joined. If the source is dropped, it ends at its next batch.
    reader: Option<JoinHandle<Result<()>>>,
    pace: Pace,
}

impl Source {
    /// `other_end` is the database that the job's other end uses on the same server.
    pub fn server(
        client: &mut Client,
        selection: &Selection,
        other_end: Option<u32>,
    ) -> Result<Self> {
        let databases = match selection.all_databases {
            true => databases::all_of(client)?,
            false => databases::one_of(client, other_end)?,
        };
        let mut clients = match &databases {
            Databases::One { .. } => vec![(None, client.reopen())],
            Databases::All(all) => {
                all.iter().map(|number| (Some(*number), client.in_database(*number))).collect()
            }
        };
        let prefix = client.target().prefix.clone();
        let takes_all = selection.pattern.is_none() && prefix.is_empty();
        let counts = clients.iter_mut().map(|(_, client)| client.count_items());
        let expected = if takes_all { counts.sum() } else { None };
        let header = Header { created_at: Timestamp::now(), prefix, databases };
        let pattern = selection.glob();
        Self::start(header, expected, selection, move |sink| {
            clients.into_iter().try_for_each(|(database, mut client)| {
                client.export(&pattern, sink.select(database)?)
            })
        })
    }

    /// `-` is stdin.
    pub fn archive(context: &Context, path: &Path, selection: &Selection) -> Result<Self> {
        let name = if path == Path::new("-") { "stdin".into() } else { path.to_string_lossy() };
        let mut archive = archive::Reader::open(context.stdin.open(path)?, &name)?;
        let (target, wants_all) = (context.backend.target(), selection.all_databases);
        let mut header = archive.header.clone();
        header.databases = databases::from_archive(&header.databases, target, wants_all)?;
        // If the exporting machine's clock was ahead of ours, TTLs would grow by the difference.
        let ahead = header.created_at.0.saturating_sub(Timestamp::now().0);
        header.created_at.0 -= ahead;
        let (pattern, selected) = (selection.glob(), target.database);
        Self::start(header, None, selection, move |sink| {
            while let Some(mut record) = archive.next_record()? {
                let database = archive.database();
                let out = sink.select(database.filter(|_| wants_all))?;
                let is_wanted = wants_all || database.is_none_or(|number| number == selected);
                if is_wanted && pattern.matches(&record.key) {
                    record.reschedule(|expiry| Timestamp(expiry.0.saturating_sub(ahead)));
                    out.push(record)?;
                }
                if archive.is_drained() {
                    out.flush()?;
                }
            }
            Ok(())
        })
    }

    fn start(
        header: Header,
        expected: Option<u64>,
        selection: &Selection,
        read: impl FnOnce(&mut Sink) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let (pace, (sender, batches)) = (Pace::new(selection.rate), mpsc::sync_channel(2));
        let mut sink = Sink::new(sender, pace.batch(MOST_KEYS), None);
        // The keys that were read before a failure are still delivered.
        let reader =
            thread::Builder::new().spawn(move || read(&mut sink).and(sink.batcher.flush()));
        let reader = reader.map_err(|error| Error::local("start a thread", &error))?;
        Ok(Self { header, expected, batches, reader: Some(reader), pace })
    }

    /// `None` after the last key.
    pub fn next_batch(&mut self) -> Result<Option<NumberedBatch>> {
        if let Ok((database, batch)) = self.batches.recv() {
            self.pace.admit(batch.records.len())?;
            return Ok(Some((database, batch)));
        }
        let ended = self.reader.take().map_or(Ok(Ok(())), JoinHandle::join);
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| None)
    }

    /// The databases that have keys, and that the job does not cover.
    pub fn other_databases(&self) -> Vec<u32> {
        match &self.header.databases {
            Databases::One { others } => others.clone(),
            Databases::All(_) => Vec::new(),
        }
    }
}

/// The reading thread's end of the channel. Each batch has the keys of one database.
struct Sink {
    sender: SyncSender<NumberedBatch>,
    most_keys: usize,
    database: Option<u32>,
    batcher: Batcher,
}

impl Sink {
    fn new(sender: SyncSender<NumberedBatch>, most_keys: usize, database: Option<u32>) -> Self {
        let own = sender.clone();
        let deliver = move |batch| own.send((database, batch)).map_err(|_| Error::interrupted());
        Self { sender, most_keys, database, batcher: Batcher::new(most_keys, deliver) }
    }

    fn select(&mut self, database: Option<u32>) -> Result<&mut Batcher> {
        if database != self.database {
            self.batcher.flush()?;
            *self = Self::new(self.sender.clone(), self.most_keys, database);
        }
        Ok(&mut self.batcher)
    }
}

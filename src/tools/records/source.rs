//! Reads key records from a server or a file, on a thread of its own.

use std::num::NonZeroU32;
use std::path::Path;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};

use super::databases;
use crate::archive::{Databases, Header};
use crate::backend::records::{BATCH_KEYS, Batch, Batcher};
use crate::backend::{Client, FileFormat};
use crate::model::record::Timestamp;
use crate::model::{Error, Result};
use crate::target::file_named_by;
use crate::tools::selection::{KeyList, KeyOptions, KeySelection};
use crate::tools::{Context, Pace, Stdin};

/// How many keys of a list are asked for together.
const KEYS_BY_NAME: usize = 10_000;

/// Which keys a tool takes, and how fast.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Selection {
    #[command(flatten)]
    pub keys: KeyOptions,
    /// Every database; each key keeps its database's number
    #[arg(long)]
    pub all_databases: bool,
    /// At most this many keys per second
    #[arg(long, value_name = "N")]
    rate: Option<NonZeroU32>,
}

impl Selection {
    pub fn takes_all_at_once(&self) -> bool {
        self.keys.takes_all() && self.rate.is_none()
    }

    pub fn open(&self, stdin: Stdin) -> Result<Scope> {
        let Self { all_databases, rate, .. } = *self;
        Ok(Scope { keys: self.keys.open(stdin)?, all_databases, rate })
    }

    /// As `open`, for a job that also reads `file`.
    pub fn open_beside(&self, file: &Path, stdin: Stdin) -> Result<Scope> {
        if self.keys.reads_stdin() && file == Path::new("-") {
            return Err(Error::usage("stdin cannot hold both the list of keys and their values"));
        }
        self.open(stdin)
    }
}

/// A `Selection` whose list of keys has been read.
#[derive(Clone, Default)]
pub struct Scope {
    pub keys: KeySelection,
    pub all_databases: bool,
    pub rate: Option<NonZeroU32>,
}

pub struct Source {
    pub header: Header,
    /// For a file that says when it was written.
    pub written_at: Option<Timestamp>,
    /// About how many keys will come, where that is known.
    pub expected: Option<u64>,
    pub keys: KeySelection,
    batches: Receiver<Batch>,
    /// `None` once it has been joined. If the source is dropped, it ends at its next batch.
    reader: Option<JoinHandle<Result<()>>>,
    pace: Pace,
}

impl Source {
    /// `other_end` is the database that the job's other end uses on the same server.
    pub fn server(client: &mut Client, scope: &Scope, other_end: Option<u32>) -> Result<Self> {
        let databases = databases::covered(client, scope.all_databases, other_end)?;
        let written_at = client.file_info()?.and_then(|file| file.written_at);
        Self::start(client.reopen(), written_at, databases, scope)
    }

    /// The client's own database, also if none was named and others have keys.
    pub fn this_database(client: &mut Client, scope: &Scope) -> Result<Self> {
        let others = databases::others(client)?;
        Self::start(client.reopen(), None, Databases::One { others }, scope)
    }

    /// The keys of a dump or an archive that belong in the target. `-` is stdin.
    pub fn file(context: &Context, path: &Path, scope: &Scope) -> Result<Self> {
        let name = Stdin::name_of(path);
        let file = match file_named_by(path.as_os_str().as_encoded_bytes()) {
            Some(named) if named != path => (context.open)(&name)?,
            _ => Client::open_file(context.stdin.open(path)?.0, &name)?,
        };
        Self::opened(context, file, scope)
    }

    /// As `file`, for one that is open already.
    pub fn opened(context: &Context, mut file: Client, scope: &Scope) -> Result<Self> {
        let info = file.file_info()?.ok_or_else(|| Error::usage("this needs a file"))?;
        let (target, wants_all) = (context.backend.target(), scope.all_databases);
        // A dump is a whole server, so its keys are under the same prefix as the target's.
        let (prefix, others, is_dump) = match info.format {
            FileFormat::Archive { prefix, other_databases } => (prefix, other_databases, false),
            FileFormat::Dump { .. } => (target.prefix.clone(), Vec::new(), true),
        };
        // A dump that uses no database but 0 goes into any, as an archive of one database does.
        let is_unnumbered = |all: &Vec<u32>| is_dump && !wants_all && all.iter().all(|n| *n == 0);
        let (holds, database) = match info.databases.filter(|all| !is_unnumbered(all)) {
            Some(all) => (Databases::All(all), target.database),
            None => (Databases::One { others }, 0),
        };
        let databases = databases::from_file(&holds, target, wants_all)?;
        let file = file.in_database(database).with_prefix(&prefix);
        Self::start(file, info.written_at, databases, scope)
    }

    fn start(
        mut client: Client,
        written_at: Option<Timestamp>,
        databases: Databases,
        scope: &Scope,
    ) -> Result<Self> {
        let (prefix, keys) = (client.target().prefix.clone(), scope.keys.clone());
        let expected = match &databases {
            Databases::One { .. } if let Some(list) = &keys.list => Some(list.count),
            _ if !keys.takes_all() || !prefix.is_empty() => None,
            Databases::One { .. } => client.count_items(),
            Databases::All(all) => {
                all.iter().map(|number| client.in_database(*number).count_items()).sum()
            }
        };
        let created_at = written_at.unwrap_or_else(Timestamp::now);
        let header = Header { created_at, prefix, databases: databases.clone() };
        let (pace, (sender, batches)) = (Pace::new(scope.rate), mpsc::sync_channel(2));
        let reader = SourceThread { keys: keys.clone(), most_keys: pace.batch(BATCH_KEYS), sender };
        let reader = thread::Builder::new().spawn(move || reader.read(client, &databases));
        let reader = reader.map_err(|error| Error::local("start a thread", &error))?;
        Ok(Self { header, written_at, expected, keys, batches, reader: Some(reader), pace })
    }

    /// `None` after the last key.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        if let Ok(batch) = self.batches.recv() {
            self.pace.admit(batch.records.len())?;
            return Ok(Some(batch));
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

/// What runs on a source's thread.
struct SourceThread {
    keys: KeySelection,
    most_keys: usize,
    sender: SyncSender<Batch>,
}

impl SourceThread {
    fn read(&self, mut client: Client, databases: &Databases) -> Result<()> {
        let (target, pattern) = (client.target(), &self.keys.pattern);
        // A dump is read from start to end, whatever is wanted of it.
        let list = self.keys.list.as_ref().filter(|_| !target.reads_dumps());
        match (list, databases) {
            (Some(list), Databases::One { .. }) => {
                self.deliver(None, |out| by_name(&client, list, out))
            }
            (Some(list), Databases::All(all)) => all.iter().try_for_each(|&number| {
                self.deliver(Some(number), |out| by_name(&client.in_database(number), list, out))
            }),
            (None, _) => self.deliver(None, |out| client.export(databases, pattern, out)),
        }
    }

    /// Sends on the selected keys among those that `read` gives, also the ones before a failure.
    fn deliver(
        &self,
        database: Option<u32>,
        read: impl FnOnce(&mut Batcher) -> Result<()>,
    ) -> Result<()> {
        let (list, sender) = (self.keys.list.clone(), self.sender.clone());
        let mut out = Batcher::new(self.most_keys, move |mut batch| {
            batch.database = batch.database.or(database);
            if let Some(list) = &list {
                batch.records.retain(|record| list.mark_found(&record.key));
                batch.left_out.retain(|left_out| list.mark_found(&left_out.key));
            }
            sender.send(batch).map_err(|_| Error::interrupted())
        });
        read(&mut out).and(out.flush())
    }
}

fn by_name(client: &Client, list: &KeyList, out: &mut Batcher) -> Result<()> {
    let mut reader = client.key_reader()?;
    list.batches(KEYS_BY_NAME).try_for_each(|keys| reader.read(keys?, out).map(drop))
}

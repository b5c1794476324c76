//! Reads key records from a server or a file, on a thread of its own.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use super::databases;
use crate::archive::{Databases, Header};
use crate::backend::records::{Batch, Batcher};
use crate::backend::{Client, FileFormat};
use crate::model::record::Timestamp;
use crate::model::{Error, Result};
use crate::syntax::Glob;
use crate::target::file_named_by;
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
    pub fn takes_all_at_once(&self) -> bool {
        self.pattern.is_none() && self.rate.is_none()
    }

    fn glob(&self) -> Glob {
        self.pattern.as_ref().map_or_else(Glob::default, |text| Glob::new(text.as_encoded_bytes()))
    }
}

/// A batch, with its database's number under `--all-databases`.
pub type NumberedBatch = (Option<u32>, Batch);

pub struct Source {
    pub header: Header,
    /// For a file that says when it was written.
    pub written_at: Option<Timestamp>,
    /// About how many keys will come, where that is known.
    pub expected: Option<u64>,
    batches: Receiver<Batch>,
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
        let written_at = client.file_info()?.and_then(|file| file.written_at);
        Self::start(client.reopen(), written_at, databases, selection)
    }

    /// The keys of a dump or an archive that belong in the target. `-` is stdin.
    pub fn file(context: &Context, path: &Path, selection: &Selection) -> Result<Self> {
        let name = if path == Path::new("-") { "stdin".into() } else { path.to_string_lossy() };
        let mut file = match file_named_by(path.as_os_str().as_encoded_bytes()) {
            Some(named) if named != path => (context.open)(&name)?,
            _ => Client::open_file(context.stdin.open(path)?.0, &name)?,
        };
        let info = file.file_info()?.ok_or_else(|| Error::usage("this needs a file"))?;
        let (target, wants_all) = (context.backend.target(), selection.all_databases);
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
        Self::start(
            file.in_database(database).with_prefix(&prefix),
            info.written_at,
            databases,
            selection,
        )
    }

    fn start(
        mut client: Client,
        written_at: Option<Timestamp>,
        databases: Databases,
        selection: &Selection,
    ) -> Result<Self> {
        let (prefix, pattern) = (client.target().prefix.clone(), selection.glob());
        let expected = match &databases {
            _ if selection.pattern.is_some() || !prefix.is_empty() => None,
            Databases::One { .. } => client.count_items(),
            Databases::All(all) => {
                all.iter().map(|number| client.in_database(*number).count_items()).sum()
            }
        };
        let created_at = written_at.unwrap_or_else(Timestamp::now);
        let header = Header { created_at, prefix, databases: databases.clone() };
        let (pace, (sender, batches)) = (Pace::new(selection.rate), mpsc::sync_channel(2));
        let deliver = move |batch| sender.send(batch).map_err(|_| Error::interrupted());
        let mut out = Batcher::new(pace.batch(MOST_KEYS), deliver);
        let reader = thread::Builder::new().spawn(move || {
            let read = match databases {
                Databases::One { .. } => client.export(&pattern, &mut out),
                Databases::All(all) => client.export_databases(&all, &pattern, &mut out),
            };
            // The keys that were read before a failure are still delivered.
            read.and(out.flush())
        });
        let reader = reader.map_err(|error| Error::local("start a thread", &error))?;
        Ok(Self { header, written_at, expected, batches, reader: Some(reader), pace })
    }

    /// `None` after the last key.
    pub fn next_batch(&mut self) -> Result<Option<NumberedBatch>> {
        if let Ok(batch) = self.batches.recv() {
            self.pace.admit(batch.records.len())?;
            return Ok(Some((batch.database, batch)));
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

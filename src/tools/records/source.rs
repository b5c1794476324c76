//! The stream of key records that every tool here starts from, read on a thread of its own.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, JoinHandle};

use crate::archive::{self, Header};
use crate::backend::Client;
use crate::backend::records::{Batch, Batcher};
use crate::model::record::Timestamp;
use crate::model::{Error, Result};
use crate::render::message;
use crate::syntax::{Glob, quote_if_needed};
use crate::target::is_target;
use crate::tools::{Context, Pace};

const MOST_KEYS: usize = 1000;

/// Which keys a tool takes, and how fast.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Selection {
    /// Only the keys that match, as in 'session:*'
    #[arg(long = "match", value_name = "PATTERN")]
    pattern: Option<OsString>,
    /// At most this many keys per second
    #[arg(long, value_name = "N")]
    rate: Option<NonZeroU32>,
}

impl Selection {
    fn glob(&self) -> Glob {
        self.pattern.as_ref().map_or_else(Glob::default, |text| Glob::new(text.as_encoded_bytes()))
    }
}

/// A URL would otherwise be taken for a file's name, and shown with its password.
pub fn refuse_server_as_file(path: &Path) -> Result<()> {
    if is_target(path.as_os_str().as_encoded_bytes()) {
        return Err(Error::usage("this needs a file, not a URL or @profile").try_this(
            "`transfer` copies to another server; write ./@name for a file of that name",
        ));
    }
    Ok(())
}

pub struct Source {
    pub header: Header,
    /// About how many keys will come, where that is known.
    pub expected: Option<u64>,
    batches: Receiver<Batch>,
    /// Until its result has been taken. Left alone, it ends at its next batch.
    reader: Option<JoinHandle<Result<()>>>,
    pace: Pace,
}

impl Source {
    pub fn server(backend: &mut Client, selection: &Selection) -> Result<Self> {
        let other_databases = backend.other_databases()?;
        let prefix = backend.target().prefix.clone();
        let header = Header { created_at: Timestamp::now(), prefix, other_databases };
        let takes_all = selection.pattern.is_none() && header.prefix.is_empty();
        let expected = takes_all.then(|| backend.count_items()).flatten();
        let (mut own, pattern) = (backend.reopen(), selection.glob());
        Self::start(header, expected, selection, move |out| own.export(&pattern, out))
    }

    /// Keeps the database that the other end uses on the same server from counting as left out.
    pub fn accounting_for(mut self, database: Option<u32>) -> Self {
        self.header.other_databases.retain(|other| Some(*other) != database);
        self
    }

    /// `-` is stdin.
    pub fn archive(context: &Context, path: &Path, selection: &Selection) -> Result<Self> {
        let name = if path == Path::new("-") { "stdin".into() } else { path.to_string_lossy() };
        let mut archive = archive::Reader::open(context.stdin.open(path)?, &name)?;
        if !archive.header.prefix.is_empty() && context.backend.target().prefix.is_empty() {
            message::warning(&format!(
                "the archive was made with --prefix {}, and without one here its keys have none",
                quote_if_needed(&archive.header.prefix)
            ));
        }
        let pattern = selection.glob();
        Self::start(archive.header.clone(), None, selection, move |out| {
            while let Some(record) = archive.next_record()? {
                if pattern.matches(&record.key) {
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
        read: impl FnOnce(&mut Batcher) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let (pace, (sender, batches)) = (Pace::new(selection.rate), mpsc::sync_channel(2));
        let deliver = move |batch| sender.send(batch).map_err(|_| Error::interrupted());
        let mut out = Batcher::new(pace.batch(MOST_KEYS), deliver);
        // What was read before a failure still counts.
        let reader = thread::Builder::new().spawn(move || read(&mut out).and(out.flush()));
        let reader = reader.map_err(|error| Error::local("start a thread", &error))?;
        Ok(Self { header, expected, batches, reader: Some(reader), pace })
    }

    /// `None` once every key has come.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        if let Ok(batch) = self.batches.recv() {
            self.pace.admit(batch.records.len())?;
            return Ok(Some(batch));
        }
        let ended = self.reader.take().map_or(Ok(Ok(())), JoinHandle::join);
        ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(|()| None)
    }
}

//! `export`: saves keys in an archive.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::archive::{self, Compression, Encoder};
use crate::backend::Client;
use crate::model::{Error, Exit, Result};
use crate::net::interrupt;
use crate::render::{OutputFile, Printer, Progress};
use crate::syntax::format_keys;
use crate::tools::records::ends::refuse_server_as_file;
use crate::tools::records::source::{Scope, Selection, Source};
use crate::tools::records::summary::{Summary, Tracker};
use crate::tools::snapshot::Snapshot;
use crate::tools::{Context, Job};

/// Save keys in an archive, with their types, flags and expiry
///
/// The archive is JSON Lines, which `import` restores to Redis, Valkey or memcached. The file is
/// private, and appears only when it is complete. A name that ends in .rdb saves the server's own
/// dump of all databases instead, for which the server forks.
#[derive(clap::Args)]
pub struct Export {
    /// The archive to write, or NAME.rdb for a dump; .gz and .zst compress, and - is stdout
    file: PathBuf,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    snapshot: Snapshot,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Job for Export {
    fn run(self, context: &mut Context) -> Result<Exit> {
        refuse_server_as_file(&self.file)?;
        let scope = self.selection.open(context.stdin)?;
        if ["-", "/dev/stdout"].map(Path::new).contains(&&*self.file) {
            let (count, summary) = self.write(context.backend, &scope, Stdout(context.out))?;
            context.out.flush()?;
            let exit = summary.note(format!("exported {}", format_keys(count)));
            return scope.keys.conclude(count, exit);
        }
        let (count, summary) = interrupt::with_cleanup(|| {
            let mut file = OutputFile::create(&self.file, self.force)?;
            let written = self.write(context.backend, &scope, &mut file)?;
            file.commit().map(|()| written)
        })?;
        let exit = summary.print(context.out, &[("exported", count)])?;
        scope.keys.conclude(count, exit)
    }
}

impl Export {
    fn write(
        &self,
        backend: &mut Client,
        scope: &Scope,
        out: impl Write,
    ) -> Result<(u64, Summary)> {
        let failed = |error| Error::local(format_args!("write {}", self.file.display()), &error);
        if let Some(compression) = dump_compression(&self.file) {
            if !self.selection.takes_all_at_once() {
                return Err(Error::usage("a dump has every key, at the server's pace")
                    .try_this("to select keys or set a rate, end the name in .jsonl"));
            }
            let mut out = Encoder::new(out, compression).map_err(failed)?;
            let mut progress = Progress::new("exporting", None);
            let count = backend.copy_dump(|bytes, keys| {
                progress.advance(keys - progress.done());
                out.write_all(bytes).map_err(failed)
            })?;
            out.finish().map_err(failed)?;
            return Ok((count, Summary::default()));
        }

        let compression = Compression::for_name(&self.file)?;
        let mut source = Source::server(&mut self.snapshot.client(backend)?, scope, None)?;
        let mut tracker = Tracker::new("exporting", source.expected);
        // A server that cannot be read gets its error before anything is written.
        let mut next = source.next_batch()?;
        let mut archive = archive::Writer::new(out, compression, &source.header).map_err(failed)?;
        while let Some(batch) = next {
            tracker.count(&batch);
            tracker.list(&archive.write(batch.database, batch.records).map_err(failed)?);
            next = source.next_batch()?;
        }
        let count = archive.finish().map_err(failed)?;
        Ok((count, tracker.close("the archive", source.other_databases())))
    }
}

/// How a file is to be compressed, if its name is that of a dump.
fn dump_compression(path: &Path) -> Option<Compression> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    match name.rsplit_once(".rdb")?.1 {
        "" => Some(Compression::None),
        ".gz" => Some(Compression::Gzip),
        ".zst" | ".zstd" => Some(Compression::Zstd),
        _ => None,
    }
}

struct Stdout<'a>(&'a mut Printer);

impl Write for Stdout<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.print_bytes(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().map_err(io::Error::other)
    }
}

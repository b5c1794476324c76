//! `import`: stores the keys of an archive.

use std::path::PathBuf;

use super::records::copy::{Options, Wording};
use super::records::source::{Source, refuse_server_as_file};
use super::{Context, Job};
use crate::model::{Exit, Result};

/// Restore the keys of an archive
///
/// Keys that exist are left alone, and expired ones are skipped. Each key arrives whole or not at
/// all, so a run that was cut short is finished by running it again. What the server cannot hold
/// is listed, and makes the exit code 4.
#[derive(clap::Args)]
pub struct Import {
    /// The archive that `export` wrote, compressed or not; - is stdin
    file: PathBuf,
    #[command(flatten)]
    options: Options,
}

const IMPORT: Wording =
    Wording { doing: "importing", done: "restored", scope: "the archive", offers_fresh_ttl: true };

impl Job for Import {
    fn run(self, context: &mut Context) -> Result<Exit> {
        refuse_server_as_file(&self.file)?;
        let source = Source::archive(context, &self.file, &self.options.selection)
            .map_err(|error| IMPORT.stopped(error, 0))?;
        let writer = self.options.writer(context.backend)?;
        let since = self.options.fresh_ttl.then_some(source.header.created_at);
        self.options.copy(source, since, writer, &IMPORT, context.out)
    }
}

//! `import`: stores the keys of an archive or an RDB file.

use std::path::PathBuf;

use super::records::copy::{Operation, Options};
use super::records::ends::{refuse_server_as_file, target_for_archive};
use super::records::source::Source;
use super::{Context, Job};
use crate::model::{Exit, Result};

/// Restore the keys of an archive or an RDB file
///
/// Keys that exist are left alone, and expired ones are skipped. Each key arrives whole or not at
/// all, so a run that was cut short is finished by running it again. What the server cannot hold
/// is listed, and makes the exit code 4.
#[derive(clap::Args)]
pub struct Import {
    /// An RDB file, or the archive that `export` wrote, compressed or not; - is stdin
    file: PathBuf,
    #[command(flatten)]
    options: Options,
}

impl Job for Import {
    fn run(self, context: &mut Context) -> Result<Exit> {
        refuse_server_as_file(&self.file)?;
        let scope = self.options.selection.open_beside(&self.file, context.stdin)?;
        let source = Source::file(context, &self.file, &scope)
            .map_err(|error| Operation::Import.stopped(error, 0))?;
        let destination = target_for_archive(context, &source.header.prefix);
        self.options.copy(Operation::Import, source, &destination, context.out)
    }
}

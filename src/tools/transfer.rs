//! `transfer`: copies the keys of the target to another server.

use super::records::copy::{Operation, Options};
use super::records::ends::open_other;
use super::records::source::Source;
use super::{Context, Job};
use crate::model::{Error, Exit, Result};
use crate::target::is_target;
use crate::tools::snapshot::Snapshot;

/// Copy keys to another server, of the same kind or not
///
/// Keys that exist there are left alone. Each key arrives whole or not at all, so a run that was
/// cut short is finished by running it again. What the destination cannot hold is listed, and
/// makes the exit code 4.
#[derive(clap::Args)]
pub struct Transfer {
    /// A URL or @profile
    destination: String,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    snapshot: Snapshot,
}

impl Job for Transfer {
    fn run(self, context: &mut Context) -> Result<Exit> {
        if !is_target(self.destination.as_bytes()) {
            return Err(Error::usage("the destination is not a URL or @profile").try_this(
                "write it as redis://HOST:PORT or memcached://HOST:PORT; `export` writes a file",
            ));
        }
        let mut destination = open_other(context, &self.destination)?;
        let is_shared = context.backend.shares_server_with(&mut destination)?;
        let (here, there) = (context.backend.target(), destination.target());
        let database = is_shared.then_some(there.database);
        let scope = self.options.selection.open(context.stdin)?;
        if is_shared && (scope.all_databases || here.database == there.database) {
            return Err(Error::refused(format!(
                "both ends are the same server and database, or replicas of it: {here} and {there}"
            )));
        }
        let source = Source::server(&mut self.snapshot.client(context.backend)?, &scope, database)?;
        self.options.copy(Operation::Transfer, source, &destination, context.out)
    }
}

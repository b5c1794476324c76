//! `transfer`: copies the keys of the target to another server.

mod backlog;
mod follow;

mod left_out;
mod mirror;
mod reconcile;
mod spilling_set;

use std::time::Duration;

use follow::Follower;
use mirror::{Deletions, Mirror};
use reconcile::Reconciler;

use super::records::copy::{Operation, Options};
use super::records::databases;
use super::records::ends::open_other;
use super::records::source::{Scope, Source};
use super::{Context, Job, confirm};
use crate::backend::Client;
use crate::model::{Error, ErrorKind, Exit, Result};
use crate::net::interrupt;
use crate::syntax::parse_positive_duration;
use crate::target::is_target;
use crate::tools::snapshot::Snapshot;

/// Copy keys to another server, of the same kind or not
///
/// Keys that exist there are left alone. Each key arrives whole or not at all, so a run that was
/// cut short is finished by running it again. What the destination cannot hold is listed, and
/// makes the exit code 4.
///
/// With --follow the source can stay in use. At the end the backlog is drained, and the exit code
/// is 0 only if every change up to then has arrived.
#[derive(clap::Args)]
pub struct Transfer {
    /// A URL or @profile
    destination: String,
    #[command(flatten)]
    options: Options,
    /// Go on copying what changes, until Ctrl-C; implies --replace
    #[arg(long, conflicts_with_all = ["snapshot", "keys_from", "dry_run"])]
    follow: bool,
    /// Stop following once the source has been quiet this long
    #[arg(long, value_name = "DURATION", requires = "follow", value_parser = parse_positive_duration)]
    until_idle: Option<Duration>,
    /// Make it a mirror: delete the keys that the source lacks; implies --replace
    #[arg(long, conflicts_with_all = ["snapshot", "keys_from"])]
    delete: bool,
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
        if !scope.all_databases && !here.names_database {
            check_unnamed_database(context.backend, &destination, database)?;
        }
        if self.follow || self.delete {
            return self.mirror(context, destination, scope, database);
        }
        let source = Source::server(&mut self.snapshot.client(context.backend)?, &scope, database)?;
        self.options.copy(Operation::Transfer, source, &destination, context.out)
    }
}

impl Transfer {
    /// `shared` is the destination's database, if it is on the source's server.
    fn mirror(
        &self,
        context: &mut Context,
        destination: Client,
        scope: Scope,
        shared: Option<u32>,
    ) -> Result<Exit> {
        let (here, there) = (context.backend.target().clone(), destination.target().clone());
        if here.is_file() {
            return Err(Error::usage("--follow and --delete need a server as the source")
                .try_this("`diff` lists the keys that a file lacks"));
        }
        let deletions =
            if self.delete { Deletions::All } else { Deletions::Of(Default::default()) };
        let policy = self.options.policy();
        let mut mirror =
            Mirror::new(context.backend, destination, scope, policy, deletions, shared)?;
        confirm(context.yes || !self.delete || mirror.policy.dry_run, context.stdin, || {
            let keys = format!("every key {}", self.options.selection.keys.describe());
            let (keys, prefix) = (keys.trim_end(), there.under_prefix());
            let place = if mirror.scope.all_databases { "all databases of " } else { "" };
            format!(
                "delete {keys}{prefix} in {place}{there} that {here} lacks, and overwrite the others"
            )
        })?;
        let ended = interrupt::with_cleanup(|| {
            let ended = match self.follow {
                true => Follower::new(&mut mirror, self.until_idle, shared.is_some()).run(),
                false => Reconciler::default()
                    .all(&mut mirror, &mut |_| Ok(()))
                    .and_then(|()| mirror.confirm()),
            };
            ended.and(mirror.disconnect())
        });
        mirror.conclude(ended, context.out)
    }
}

/// Fails if the source has keys in other databases, and suggests only what the destination can take.
fn check_unnamed_database(
    source: &mut Client,
    destination: &Client,
    shared: Option<u32>,
) -> Result<()> {
    databases::covered(source, false, shared).map(drop).map_err(|error| {
        let has_one = error.kind() == ErrorKind::Usage
            && databases::check_destination(destination, &[]).is_err();
        error.with_hint(has_one.then(|| {
            "the destination takes one database, so name it: end the source's URL in /0".into()
        }))
    })
}

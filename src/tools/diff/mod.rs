//! `diff`: compares the keys here with those of another server or a file.

mod recheck;
mod results;

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use recheck::Recheck;
use results::{Grouping, Results, Totals};

use crate::backend::Client;
use crate::model::{ErrorKind, Exit, Result};
use crate::render::message;
use crate::syntax::{format_count, format_keys, parse_duration};
use crate::target::is_target;
use crate::tools::records::compare::{Rules, Sides};
use crate::tools::records::ends::{open_other, target_for_archive};
use crate::tools::records::source::{Scope, Selection, Source};
use crate::tools::records::summary::Tracker;
use crate::tools::snapshot::Snapshot;
use crate::tools::{Context, Job};

/// Compare the keys here with another server's, or with a dump or an archive
///
/// Lists the keys that are on one side only, or differ in type, value, flags or TTL. Between two
/// servers, such keys are read again, so that a write that is on its way is no difference. The exit
/// code is 0 when both sides are equal, and 1 when not.
#[derive(clap::Args)]
pub struct Diff {
    /// A URL, a @profile, an RDB file or an archive; - is stdin
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    other: OsString,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    snapshot: Snapshot,
    /// How far apart two expiries may be and still count as equal
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_duration)]
    ttl_tolerance: Duration,
    /// Count the differences for each prefix, in place of listing the keys
    #[arg(long, value_name = "GROUP")]
    by: Option<Grouping>,
}

impl Job for Diff {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let scope = self.selection.open_beside(Path::new(&self.other), context.stdin)?;
        let (mut sources, servers) = self.sources(context, &scope)?;
        let mut tracker = Tracker::new("comparing", sources.iter().map(|side| side.expected).sum());
        let mut rules = Rules::new(self.ttl_tolerance);
        // Two files are compared as of the later one, since their keys may all have expired by now.
        let written_at = sources.iter().map(|side| side.written_at).collect::<Option<Vec<_>>>();
        rules.as_of = written_at.and_then(|times| times.into_iter().max());
        let mut sides = Sides::new(&rules);
        let is_file = sources.each_ref().map(|side| side.written_at.is_some());
        let (now, mut expired) = (rules.now(), 0);
        sides.read(&mut sources, |side, batch| {
            tracker.count(batch);
            let keys =
                batch.records.iter().filter(|record| is_file[side] && record.completes_key());
            expired += keys.filter(|record| now.has_reached(record.expires_at)).count() as u64;
            Ok(())
        })?;
        tracker.progress.hide();
        let mut databases = sources.map(|side| side.other_databases()).concat();
        databases.sort_unstable();
        databases.dedup();

        let mut comparison = sides.compare()?;
        let mut results = Results::new(context.out, self.by, self.selection.all_databases);
        let listed = match servers {
            Some(servers) => {
                Recheck::new(&servers, rules).run(comparison, &mut results, &mut tracker)
            }
            None => comparison.try_for_each(|finding| results.add(finding?)),
        };
        let Totals { equal, different, only, changing } = results.totals;
        let is_equal = different == 0 && only == [0; 2];
        let listed = listed.and(results.finish());
        let summary = tracker.close("the comparison", databases);
        match listed.and_then(|()| context.out.flush()) {
            // A closed stdout is otherwise exit 0, which would mean that both sides are equal.
            Err(error) if error.kind() == ErrorKind::ClosedPipe && !is_equal => {
                return Ok(Exit::No);
            }
            listed => listed?,
        }
        let [different, here, there] = [different, only[0], only[1]].map(format_count);
        let exit = summary.note(format!(
            "{} equal, {different} different, {here} only here, {there} only there",
            format_keys(equal)
        ));
        if expired > 0 {
            message::note(&format!(
                "the file has {} whose TTL has run out since, which only `import --fresh-ttl` restores",
                format_keys(expired)
            ));
        }
        if changing > 0 {
            message::warning(&format!(
                "{} kept changing on both sides, and could not be compared",
                format_keys(changing)
            ));
        }
        Ok(exit.max(scope.keys.report_missing()?).max(match (is_equal, changing) {
            (false, _) => Exit::No,
            (true, 0) => Exit::Done,
            (true, _) => Exit::Incomplete,
        }))
    }
}

impl Diff {
    /// The target and the other side, with their clients if both are read live.
    fn sources(
        &self,
        context: &mut Context,
        scope: &Scope,
    ) -> Result<([Source; 2], Option<[Client; 2]>)> {
        let word = self.other.as_encoded_bytes();
        if !is_target(word) {
            let path = Path::new(&self.other);
            let hint = (word.contains(&b':') && !path.exists())
                .then(|| "write a server as redis://HOST:PORT or memcached://HOST:PORT".into());
            let there =
                Source::file(context, path, scope).map_err(|error| error.with_hint(hint))?;
            let mut here =
                self.snapshot.client(&target_for_archive(context, &there.header.prefix))?;
            return Ok(([Source::server(&mut here, scope, None)?, there], None));
        }
        let mut other = open_other(context, &self.other.to_string_lossy())?;
        let is_shared = context.backend.shares_server_with(&mut other)?;
        let [ours, theirs] =
            [context.backend.target(), other.target()].map(|end| is_shared.then_some(end.database));
        let [mut here, mut other] = self.snapshot.clients([context.backend, &other])?;
        let sources =
            [Source::server(&mut here, scope, theirs)?, Source::server(&mut other, scope, ours)?];
        let is_live = |client: &Client| !client.target().reads_dumps();
        Ok((sources, Some([here, other]).filter(|both| both.iter().all(is_live))))
    }
}

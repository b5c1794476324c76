//! `diff`: compares the keys here with those of another server or a file.

mod comparison;
mod fingerprint;
mod sorter;

use std::ffi::OsString;
use std::hash::RandomState;
use std::path::Path;
use std::time::Duration;

use comparison::{Comparison, Totals};
use fingerprint::{Collector, Fingerprints};
use sorter::spool_failed;

use crate::model::record::Timestamp;
use crate::model::{ErrorKind, Exit, Result};
use crate::render::Listing;
use crate::syntax::{format_count, format_keys, parse_duration};
use crate::target::is_target;
use crate::tools::records::ends::{open_other, target_for_archive};
use crate::tools::records::source::{Scope, Selection, Source};
use crate::tools::records::summary::Tracker;
use crate::tools::snapshot::Snapshot;
use crate::tools::{Context, Job};

/// Compare the keys here with another server's, or with a dump or an archive
///
/// Lists the keys that are on one side only, or differ in type, value, flags or TTL. The exit code
/// is 0 when both sides are equal, and 1 when not.
#[derive(clap::Args)]
pub struct Diff {
    /// A URL, a @profile, an RDB file or an archive; - is stdin
    other: OsString,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    snapshot: Snapshot,
    /// How far apart two expiries may be and still count as equal
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = parse_duration)]
    ttl_tolerance: Duration,
}

impl Job for Diff {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let scope = self.selection.open_beside(Path::new(&self.other), context.stdin)?;
        let mut sources = self.sources(context, &scope)?;
        let mut tracker = Tracker::new("comparing", sources.iter().map(|side| side.expected).sum());
        // Two files are compared as of the later one, since their keys may all have expired by now.
        let as_of = sources.iter().map(|side| side.written_at).collect::<Option<Vec<_>>>();
        let as_of = as_of.and_then(|times| times.into_iter().max());
        let sides = collect(&mut sources, as_of, &mut tracker)?;
        let mut databases = sources.map(|side| side.other_databases()).concat();
        databases.sort_unstable();
        databases.dedup();
        let summary = tracker.close("the comparison", databases);

        let mut comparison = Comparison::new(
            sides,
            as_of.unwrap_or_else(Timestamp::now),
            self.ttl_tolerance,
            self.selection.all_databases,
        );

        let mut listing = Listing::new(context.out, comparison.columns());
        let listed = comparison.list(&mut listing);
        let Totals { equal, different, only } = comparison.totals;
        let is_equal = different == 0 && only == [0; 2];
        let listed = listed.and(listing.finish_before_summary());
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
        Ok(exit.max(scope.keys.report_missing()?).max(if is_equal { Exit::Done } else { Exit::No }))
    }
}

impl Diff {
    /// The target, and the other side.
    fn sources(&self, context: &mut Context, scope: &Scope) -> Result<[Source; 2]> {
        let word = self.other.as_encoded_bytes();
        if !is_target(word) {
            let path = Path::new(&self.other);
            let hint = (word.contains(&b':') && !path.exists())
                .then(|| "write a server as redis://HOST:PORT or memcached://HOST:PORT".into());
            let there =
                Source::file(context, path, scope).map_err(|error| error.with_hint(hint))?;
            let mut here =
                self.snapshot.client(&target_for_archive(context, &there.header.prefix))?;
            return Ok([Source::server(&mut here, scope, None)?, there]);
        }
        let mut other = open_other(context, &self.other.to_string_lossy())?;
        let is_shared = context.backend.shares_server_with(&mut other)?;
        let [ours, theirs] =
            [context.backend.target(), other.target()].map(|end| is_shared.then_some(end.database));
        let [mut here, mut other] = self.snapshot.clients([context.backend, &other])?;
        Ok([Source::server(&mut here, scope, theirs)?, Source::server(&mut other, scope, ours)?])
    }
}

/// Takes from both sides in turn, so that they are seen at about the same time.
fn collect(
    sources: &mut [Source; 2],
    as_of: Option<Timestamp>,
    tracker: &mut Tracker,
) -> Result<[Fingerprints; 2]> {
    let hasher = RandomState::new();
    let mut collectors = [(); 2].map(|()| Collector::new(hasher.clone()));
    let mut has_more = true;
    while std::mem::take(&mut has_more) {
        for (source, collector) in sources.iter_mut().zip(&mut collectors) {
            if let Some((database, batch)) = source.next_batch()? {
                tracker.count(database, &batch);
                let now = as_of.unwrap_or_else(Timestamp::now);
                collector.add(database.unwrap_or(0), batch, now).map_err(spool_failed)?;
                has_more = true;
            }
        }
    }
    let [here, there] = collectors.map(|collector| collector.finish().map_err(spool_failed));
    Ok([here?, there?])
}

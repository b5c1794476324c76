//! `grep`: searches the decoded values of keys.

mod matcher;
mod search;
mod values;

use std::sync::Arc;

use matcher::Pattern;
use search::{Found, Search, Wanted};

use crate::archive::Databases;
use crate::backend::Client;
use crate::decode::ValueView;
use crate::model::{Column, Exit, Priority, Reply, Result};
use crate::render::{Listing, Style};
use crate::syntax::format_keys;
use crate::tools::listing::filters::Filters;
use crate::tools::listing::key_scan::{KeyScan, so_far};
use crate::tools::records::databases;
use crate::tools::records::source::{Scope, Source};
use crate::tools::records::summary::{Summary, Tracker};
use crate::tools::selection::{KeyListBuilder, KeyOptions, KeySelection};
use crate::tools::snapshot::Snapshot;
use crate::tools::{Context, Job};

/// Search the values of all keys, after decompressing and decoding them
///
/// It searches strings, hash fields and values, list items, members and stream entries. A row has
/// the key, the place in it, and the matching line. That may be one line of a longer string, all of
/// which `edit --set` replaces. The exit code is 1 if nothing matched, and 4 if a value could not be
/// searched.
#[derive(clap::Args)]
pub struct Grep {
    #[command(flatten)]
    pattern: Pattern,
    /// Print only the keys that have a match
    #[arg(short = 'l', long, alias = "files-with-matches", conflicts_with = "count")]
    keys_with_matches: bool,
    /// Print each key that has a match with the number of its matching lines
    #[arg(short, long)]
    count: bool,
    #[command(flatten)]
    keys: KeyOptions,
    /// Search every database; each row starts with its number
    #[arg(long)]
    all_databases: bool,
    #[command(flatten)]
    filters: Filters,
    #[command(flatten)]
    snapshot: Snapshot,
}

impl Job for Grep {
    fn run(self, context: &mut Context) -> Result<Exit> {
        let style = context.out.style();
        let (wanted, columns) = self.output();
        let mut search = Search::new(&self.pattern, ValueView::decoding(style.view), wanted)?;
        // The options for decoding are for the search. The keys in the rows stay as they are stored.
        context.out.set_style(Style { view: None, ..style });

        let keys = self.keys.open(context.stdin)?;
        let client = match self.filters.filter.takes_all() && !self.all_databases {
            true => self.snapshot.client(context.backend)?,
            false => self.snapshot.rereadable(context.backend)?,
        };
        let databases = match self.all_databases.then(|| databases::all_of(&client)).transpose()? {
            Some(Databases::All(numbers)) => numbers.into_iter().map(Some).collect(),
            _ => vec![None],
        };
        let mut listing = Listing::new(context.out, &columns);
        let (mut summaries, mut listed) = (Vec::new(), Exit::Done);
        let searched = databases.into_iter().try_for_each(|database| {
            let mut client = database.map_or_else(|| client.reopen(), |n| client.in_database(n));
            let (keys, exit) = self.filtered(&mut client, &keys)?;
            listed = listed.max(exit);
            let scope = Scope { keys, all_databases: false, rate: self.filters.rate };
            let source = Source::this_database(&mut client, &scope)?;
            list_matches(source, database, &mut search, &mut listing)
                .map(|summary| summaries.push(summary))
        });
        let found = if listing.is_empty() { Exit::No } else { Exit::Done };
        // After a failure the rows so far are ended too, so that JSON stays valid.
        let finished =
            if searched.is_ok() || !listing.is_empty() { listing.finish() } else { Ok(()) };
        let printed = searched.and(finished).and_then(|()| context.out.flush());
        if printed.is_err() {
            return found.after(printed);
        }
        keys.report_missing()?;
        Ok(summaries.into_iter().map(Summary::conclude).fold(found.max(listed), Exit::max))
    }
}

/// Searches one database, whose number is given under `--all-databases`.
fn list_matches(
    mut source: Source,
    database: Option<u32>,
    search: &mut Search,
    listing: &mut Listing,
) -> Result<Summary> {
    let mut tracker = Tracker::new("Searching", source.expected);
    let mut search_all = || -> Result<()> {
        while let Some(mut batch) = source.next_batch()? {
            batch.passed_over.clear();
            batch.database = database;
            tracker.count(&batch);
            let mut print = |found| match found {
                Found::Row(mut row) => {
                    if listing.is_live() {
                        tracker.progress.hide();
                    }
                    row.splice(..0, database.map(|number| Reply::Int(number.into())));
                    listing.push(&mut row)
                }
                Found::NotSearched(key) => {
                    tracker.list(&[key]);
                    Ok(())
                }
            };
            batch.records.iter().try_for_each(|record| search.record(record, &mut print))?;
            listing.flush()?;
        }
        Ok(())
    };
    search_all().map_err(|error| match tracker.progress.done() {
        0 => error,
        done => so_far(error, &format!("searching {}", format_keys(done))),
    })?;
    let others = if database.is_some() { Vec::new() } else { source.other_databases() };
    Ok(tracker.close("the search", others))
}

impl Grep {
    fn output(&self) -> (Wanted, Vec<Column>) {
        let text = Column::new("text").with_priority(Priority::High);
        let (wanted, rest) = match (self.keys_with_matches, self.count) {
            (true, _) => (Wanted::Keys, vec![]),
            (_, true) => (Wanted::Counts, vec!["count".into()]),
            _ => (Wanted::Lines, vec!["at".into(), text]),
        };
        let database = self.all_databases.then(|| "database".into());
        (wanted, database.into_iter().chain(["key".into()]).chain(rest).collect())
    }

    /// A record has no size or idle time, so a scan first lists the keys that pass the filters.
    fn filtered(&self, client: &mut Client, keys: &KeySelection) -> Result<(KeySelection, Exit)> {
        if self.filters.filter.takes_all() {
            return Ok((keys.clone(), Exit::Done));
        }
        let mut list = KeyListBuilder::new()?;
        let mut scan = KeyScan::selected(client, "Listing", keys, &self.filters)?.with_copies();
        scan.each_batch(None, |batch, _| batch.iter().try_for_each(|info| list.push(&info.key)))?;
        let list = Some(Arc::new(list.finish()?));
        Ok((KeySelection { pattern: keys.pattern.clone(), list }, scan.unknown_idle.exit()))
    }
}

//! `grep`: searches the decoded values of keys.

mod matcher;
mod search;
mod values;

use std::sync::Arc;

pub use matcher::Pattern;
pub use search::{Found, Row, Search, Wanted};

use crate::backend::Client;
use crate::decode::ValueView;
use crate::model::{Column, Exit, Priority, Reply, Result};
use crate::render::{Listing, Style};
use crate::syntax::format_keys;
use crate::tools::listing::filters::Filters;
use crate::tools::listing::key_scan::{KeyScan, so_far};
use crate::tools::records::source::{Scope, Source};
use crate::tools::records::summary::Tracker;
use crate::tools::selection::{KeyListBuilder, KeyOptions, KeySelection};
use crate::tools::snapshot::Snapshot;
use crate::tools::{Context, Job, cells};

/// Search the values of all keys, after decompressing and decoding them
///
/// It searches strings, hash fields and values, list items, members and stream entries. A row has
/// the key, the place in it, and the matching line. The exit code is 1 if nothing matched, and 4 if
/// a value could not be searched.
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
        let mut client = match self.filters.filter().takes_all() {
            true => self.snapshot.client(context.backend)?,
            false => self.snapshot.rereadable(context.backend)?,
        };
        let (filtered, listed) = self.filtered(&mut client, &keys)?;
        let scope = Scope { keys: filtered, all_databases: false, rate: self.filters.rate };
        let mut source = Source::this_database(&mut client, &scope)?;
        let mut tracker = Tracker::new("Searching", source.expected);
        let mut listing = Listing::new(context.out, &columns);
        let mut matching_keys = 0;
        let mut search_all = || -> Result<()> {
            while let Some(mut batch) = source.next_batch()? {
                batch.passed_over.clear();
                tracker.count(&batch);
                let mut print = |found| {
                    if listing.is_live() {
                        tracker.progress.hide();
                    }
                    match found {
                        Found::Row(Row { key, at, text }) => listing.push(&mut [
                            Reply::Text(key),
                            Reply::Text(at),
                            Reply::Highlighted(text.into()),
                        ]),
                        Found::Key(key, count) => {
                            matching_keys += 1;
                            match wanted {
                                Wanted::Rows => Ok(()),
                                Wanted::Counts => {
                                    listing.push(&mut [Reply::Text(key), cells::count(count)])
                                }
                                Wanted::Keys => listing.push(&mut [Reply::Text(key)]),
                            }
                        }
                        Found::NotSearched(key) => {
                            tracker.list(&[key]);
                            Ok(())
                        }
                    }
                };
                batch.records.iter().try_for_each(|record| search.record(record, &mut print))?;
                listing.flush()?;
            }
            Ok(())
        };
        let searched = search_all().map_err(|error| match tracker.progress.done() {
            0 => error,
            done => so_far(error, &format!("searching {}", format_keys(done))),
        });
        let summary = tracker.close("the search", source.other_databases());
        let has_rows = !listing.is_empty();
        // After a failure the rows so far are ended too, so that JSON stays valid.
        let finished =
            if searched.is_ok() || !listing.is_empty() { listing.finish() } else { Ok(()) };
        let printed = searched.and(finished).and_then(|()| context.out.flush());
        if printed.is_err() {
            return if matching_keys == 0 && !has_rows { Exit::No } else { Exit::Done }
                .after(printed);
        }
        keys.report_missing()?;
        Ok(summary.conclude().max(listed).max(if matching_keys == 0 {
            Exit::No
        } else {
            Exit::Done
        }))
    }
}

impl Grep {
    fn output(&self) -> (Wanted, Vec<Column>) {
        let text = Column::new("text").with_priority(Priority::High);
        match (self.keys_with_matches, self.count) {
            (true, _) => (Wanted::Keys, vec!["key".into()]),
            (_, true) => (Wanted::Counts, vec!["key".into(), "count".into()]),
            _ => (Wanted::Rows, vec!["key".into(), "at".into(), text]),
        }
    }

    /// A record has no size or idle time, so a scan first lists the keys that pass the filters.
    fn filtered(&self, client: &mut Client, keys: &KeySelection) -> Result<(KeySelection, Exit)> {
        if self.filters.filter().takes_all() {
            return Ok((keys.clone(), Exit::Done));
        }
        let mut list = KeyListBuilder::new()?;
        let mut scan = KeyScan::selected(client, "Listing", keys, &self.filters)?.with_copies();
        scan.each_batch(None, |batch, _| batch.iter().try_for_each(|info| list.push(&info.key)))?;
        let list = Some(Arc::new(list.finish()?));
        Ok((KeySelection { pattern: keys.pattern.clone(), list }, scan.unknown_idle.exit()))
    }
}

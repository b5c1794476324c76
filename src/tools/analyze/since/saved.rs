//! A saved `analyze --json`, which may have only the largest prefixes.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::Deserialize;

use super::changes::{Change, Earlier};
use super::patterns::{glob, is_above, may_share_keys};
use crate::archive::Blob;
use crate::model::record::Timestamp;
use crate::model::{Error, Result};
use crate::rdb::Software;
use crate::render::message;
use crate::tools::Stdin;
use crate::tools::analyze::origin::Origin;
use crate::tools::analyze::prefix_rows::without_repeats;
use crate::tools::prefixes::tree::{Prefix, Tally};

const LARGEST_REPORT: u64 = 64 << 20;
const REPORT_LIMITS: &str =
    "a report may have up to 64 MiB; a dump or an archive must be a file, not a pipe";

/// Release 0.1.0 wrote no `time`, `source`, `selection` or `prefix_totals`, and 0.2.0 no `server`.
#[derive(Deserialize)]
struct Document {
    time: Option<u64>,
    source: Option<String>,
    selection: Option<String>,
    server: Option<String>,
    keys: u64,
    bytes: Option<u64>,
    estimate: bool,
    measured: u64,
    prefixes: Vec<Row>,
    prefix_totals: Option<Vec<Row>>,
    prefixes_pruned: bool,
}

#[derive(Deserialize)]
struct Row {
    prefix: Blob,
    keys: u64,
    bytes: Option<u64>,
    depth: u8,
}

pub struct Saved {
    pub earlier: Earlier,
    pub rows: Vec<Prefix>,
    pub is_pruned: bool,
    selection: Option<String>,
}

impl Saved {
    /// `None` for a file that starts otherwise, and that can be opened again as a dump or an archive.
    pub fn read(path: &Path, stdin: Stdin) -> Result<Option<Self>> {
        if path.is_dir() {
            return Ok(None);
        }
        let failed = |error| Error::read_failed(path.display(), &error);
        let mut input = BufReader::new(stdin.open(path)?.take(LARGEST_REPORT));
        if input.fill_buf().map_err(failed)?.starts_with("\u{feff}".as_bytes()) {
            input.consume(3);
        }
        let start = input.fill_buf().map_err(failed)?;
        let has_report_field = memchr::memmem::find(start, b"\"measured\"").is_some();
        let is_report = start.trim_ascii_start().starts_with(b"{") && has_report_field;
        match serde_json::from_reader::<_, Document>(input) {
            Ok(document) => Ok(Some(document.into())),
            Err(_) if !is_report && path.is_file() => Ok(None),
            Err(error) => {
                let why =
                    format!("{} is not the output of `analyze --json`: {error}", path.display());
                Err(Error::usage(why).try_this(REPORT_LIMITS))
            }
        }
    }

    /// Keys that only one of the reports selects would pass for growth.
    pub fn check_selection(&self, selection: &str) -> Result<()> {
        match &self.selection {
            Some(saved) if saved != selection => Err(Error::usage(format!(
                "the saved report is of `{saved}`, and this one of `{selection}`"
            ))
            .try_this("give the same pattern, filters, --prefix and --all-databases")),
            Some(_) => Ok(()),
            None => {
                message::note(
                    "the saved report does not say which keys it covers; it is taken to be the same ones",
                );
                Ok(())
            }
        }
    }

    /// `now` is the whole current tree. `gone` has the positions of the rows that no key matches.
    pub fn changes(&self, now: &[Prefix], gone: &[usize]) -> Vec<Change> {
        let current: HashMap<_, _> = now.iter().map(|row| (&row.pattern, row.tally)).collect();
        let mut earlier: HashMap<_, _> =
            self.rows.iter().map(|row| (&row.pattern, row.tally)).collect();
        let gone: HashMap<_, _> =
            gone.iter().map(|at| (&self.rows[*at].pattern, Tally::default())).collect();
        let new = current.keys().filter(|pattern| !earlier.contains_key(*pattern));
        let vanished = earlier.keys().filter(|pattern| !current.contains_key(*pattern));
        let one_sided: Vec<_> = new.chain(vanished).copied().collect();
        // `feed_*` may count on one side the keys that `feed_top` has on the other.
        earlier.retain(|pattern, _| {
            let glob = glob(pattern);
            gone.contains_key(pattern)
                || !one_sided.iter().any(|other| {
                    other != pattern && !is_above(pattern, other) && glob.matches(other)
                })
        });

        let rows = [&self.rows, now].into_iter().flat_map(without_repeats);
        let depths: BTreeMap<_, _> = rows.map(|row| (row.pattern, row.depth)).collect();
        let changes = depths.into_iter().map(|(pattern, depth)| {
            let now = current.get(&pattern).or(gone.get(&pattern)).copied();
            match (earlier.get(&pattern), now) {
                (Some(earlier), Some(now)) => Change::between(pattern, depth, *earlier, now),
                (_, None) => Change::unknown(pattern, depth, None, self.earlier.total),
                (None, Some(now)) => match self.at_most(&pattern) {
                    Tally { keys: 0, .. } if !self.earlier.is_sample && !self.is_pruned => {
                        Change::between(pattern, depth, Tally::default(), now)
                    }
                    most => Change::unknown(pattern, depth, Some(now), most),
                },
            }
        });
        changes.collect()
    }

    /// The most that a pattern can have had: the total, without the rows that share no key with it.
    fn at_most(&self, pattern: &[u8]) -> Tally {
        let (mut most, mut depth) = (self.earlier.total, 1);
        let parent = self.rows.iter().rposition(|row| is_above(&row.pattern, pattern));
        if let Some(parent) = parent {
            (most, depth) = (self.rows[parent].tally, self.rows[parent].depth.saturating_add(1));
        }
        let under = self.rows[parent.map_or(0, |at| at + 1)..].iter();
        let siblings = under.take_while(|row| row.depth >= depth).filter(|row| row.depth == depth);
        siblings
            .filter(|row| !may_share_keys(&row.pattern, pattern))
            .for_each(|row| most -= row.tally);
        most
    }
}

impl From<Document> for Saved {
    fn from(document: Document) -> Self {
        let Document { time, source, selection, keys, bytes, estimate, measured, .. } = document;
        let tally =
            |keys, bytes: Option<u64>| Tally { keys, weight: bytes.unwrap_or(0), marked: 0 };
        let row = |row: Row| Prefix {
            pattern: row.prefix.0,
            depth: row.depth,
            tally: tally(row.keys, row.bytes),
        };
        let time = time.map(|seconds| Timestamp(seconds.saturating_mul(1000)));
        let software = document.server.as_deref().and_then(Software::named);
        let earlier = Earlier {
            origin: source.map(|source| Origin { source, time, software, used_memory: None }),
            total: tally(keys, bytes),
            has_sizes: bytes.is_some(),
            estimates_sizes: estimate && measured == keys,
            is_sample: measured != keys,
        };
        let rows =
            document.prefix_totals.unwrap_or(document.prefixes).into_iter().map(row).collect();
        Self { earlier, rows, is_pruned: document.prefixes_pruned, selection }
    }
}

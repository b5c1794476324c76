//! Which keys a tool works on, and the walk that finds them.

use std::ffi::OsString;
use std::hash::BuildHasher;
use std::io::{self, IsTerminal};
use std::num::NonZeroU32;
use std::time::Duration;

use foldhash::quality::RandomState;
use hashbrown::hash_table::{Entry, HashTable};

use crate::backend::{self, Backend, Details, Pages, Scan};
use crate::model::{Error, ErrorKind, KeyInfo, KeyType, Kind, Result};
use crate::render::message;
use crate::syntax::{Glob, did_you_mean, format_keys, parse_duration, parse_size, shown};
use crate::target::Servers;
use crate::tools::{Pace, Progress};

/// More than a page, so that only a rate splits one.
const BATCH: usize = 2000;
/// Redis makes every module name its types with this many characters.
const MODULE_TYPE_LENGTH: usize = 9;

#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Filters {
    /// Only keys of this type: string, hash, list, set, zset, stream, or a module's
    #[arg(long = "type", value_name = "TYPE", value_parser = parse_type)]
    key_type: Option<KeyType>,
    /// Only keys that never expire
    #[arg(long)]
    no_ttl: bool,
    /// Only keys that take at least this much memory, such as 10kb
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    min_size: Option<u64>,
    /// Only keys that have not been used for this long, such as 7d
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub idle: Option<Duration>,
    /// Handle at most this many keys a second
    #[arg(long, value_name = "N")]
    rate: Option<NonZeroU32>,
}

fn parse_type(name: &str) -> Result<KeyType> {
    let known = KeyType::KNOWN;
    match KeyType::named(name.as_bytes()) {
        _ if name.to_lowercase().starts_with("sorted") => Ok(KeyType::SortedSet),
        Some(found) if known.contains(&found) => Ok(found),
        Some(other) if name.len() == MODULE_TYPE_LENGTH || name == "array" => Ok(other),
        _ => Err(Error::usage(did_you_mean(name, known.iter().map(KeyType::name)).unwrap_or_else(
            || "the types are string, hash, list, set, zset, stream and those of modules".into(),
        ))),
    }
}

pub fn glob(pattern: Option<OsString>) -> Glob {
    pattern.map_or_else(Glob::default, |pattern| Glob::new(pattern.into_encoded_bytes()))
}

/// A detail that an option cannot do without.
#[derive(Clone, Copy)]
pub enum Need {
    Ttl,
    Size,
    Idle,
}

impl Need {
    pub fn add_to(self, details: &mut Details) {
        *match self {
            Self::Ttl => &mut details.ttl,
            Self::Size => &mut details.bytes,
            Self::Idle => &mut details.idle,
        } = true;
    }

    /// To guess instead would list, or delete, the wrong keys.
    pub fn check(self, info: &KeyInfo, option: &str) -> Result<()> {
        let (is_known, what, hint) = match self {
            Self::Ttl => {
                (info.ttl.is_some(), "expiry", "it takes permission to run PTTL on the key")
            }
            Self::Size => {
                (info.bytes.is_some(), "size", "it takes permission to run MEMORY USAGE on the key")
            }
            Self::Idle => (
                info.idle.is_some(),
                "idle time",
                "it takes permission to run OBJECT IDLETIME, and a maxmemory-policy other than LFU",
            ),
        };
        if is_known {
            return Ok(());
        }
        let key = shown(&info.key);
        Err(Error::incomplete(format!(
            "{option} needs the {what} of `{key}`, which the server will not tell"
        ))
        .try_this(hint))
    }
}

impl Filters {
    pub fn narrow(&self) -> bool {
        self.key_type.is_some() || self.needs().next().is_some()
    }

    fn needs(&self) -> impl Iterator<Item = (Need, &'static str)> {
        [
            self.no_ttl.then_some((Need::Ttl, "--no-ttl")),
            self.min_size.map(|_| (Need::Size, "--min-size")),
            self.idle.map(|_| (Need::Idle, "--idle")),
        ]
        .into_iter()
        .flatten()
    }

    fn apply(&self, page: &mut Vec<KeyInfo>) -> Result<()> {
        for (need, option) in self.needs() {
            page.iter().try_for_each(|info| need.check(info, option))?;
        }
        page.retain(|info| {
            (!self.no_ttl || info.ttl == Some(None))
                && info.bytes >= self.min_size
                && info.idle >= self.idle
        });
        Ok(())
    }

    /// The same keys, as fast as they come.
    pub fn unpaced(&self) -> Self {
        Self { rate: None, ..self.clone() }
    }
}

/// The keys that pass the filters, in batches that keep to the rate. A batch may be empty.
pub struct Walk {
    pages: Pages,
    page: std::vec::IntoIter<KeyInfo>,
    filters: Filters,
    seen: Option<Seen>,
    pace: Pace,
    pub progress: Progress,
}

impl Walk {
    pub fn start(
        backend: &mut dyn Backend,
        label: &'static str,
        pattern: &Glob,
        filters: &Filters,
        mut details: Details,
    ) -> Result<Self> {
        filters.needs().for_each(|(need, _)| need.add_to(&mut details));
        let scan = Scan { pattern: pattern.clone(), key_type: filters.key_type.clone(), details };
        let pages = backend::scan(backend, &scan)?;
        let target = backend.target();
        let may_repeat =
            target.kind == Kind::Redis || matches!(target.servers, Servers::Pool { .. });
        let has_total = io::stderr().is_terminal() && takes_all(backend, pattern, filters);
        Ok(Self {
            pages,
            page: Vec::new().into_iter(),
            filters: filters.clone(),
            seen: may_repeat.then(Seen::new),
            pace: Pace::new(filters.rate),
            progress: Progress::new(
                label,
                has_total.then(|| backend::count_items(backend)).flatten(),
            ),
        })
    }

    /// Spares the memory that grows with the number of keys. Each copy in a pool then comes up.
    pub fn with_copies(self) -> Self {
        Self { seen: None, ..self }
    }

    pub fn next_batch(&mut self) -> Result<Option<Vec<KeyInfo>>> {
        if self.page.as_slice().is_empty() {
            let Some(mut page) = self.pages.next().transpose()? else { return Ok(None) };
            self.filters.apply(&mut page)?;
            if let Some(seen) = &mut self.seen {
                seen.keep_new(&mut page);
            }
            self.page = page.into_iter();
        }
        let batch: Vec<_> = self.page.by_ref().take(self.pace.batch(BATCH)).collect();
        self.pace.admit(batch.len())?;
        self.progress.advance(batch.len() as u64);
        Ok(Some(batch))
    }

    /// Hands over the keys as they come, up to the limit.
    pub fn each_batch(
        &mut self,
        limit: Option<usize>,
        mut take: impl FnMut(Vec<KeyInfo>, &mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut left = limit.unwrap_or(usize::MAX);
        while left > 0
            && let Some(mut batch) = self.next_batch().map_err(|error| self.stopped(error))?
        {
            batch.truncate(left);
            left -= batch.len();
            take(batch, self)?;
        }
        Ok(())
    }

    pub fn count(mut self) -> Result<u64> {
        self.each_batch(None, |_, _| Ok(())).map(|()| self.progress.done())
    }

    /// Adds to `error` how far the walk got.
    pub fn stopped(&self, error: Error) -> Error {
        match self.progress.done() {
            0 if error.kind() != ErrorKind::Interrupted => error,
            done => so_far(error, &format!("finding {}", format_keys(done))),
        }
    }
}

pub fn takes_all(backend: &dyn Backend, pattern: &Glob, filters: &Filters) -> bool {
    pattern.matches_everything() && !filters.narrow() && backend.target().prefix.is_empty()
}

/// `work` reads like "deleting 5 keys".
pub fn so_far(error: Error, work: &str) -> Error {
    match error.kind() {
        ErrorKind::Interrupted => error.reworded(|_| format!("interrupted after {work}")),
        _ => error.reworded(|why| format!("{why}; stopped after {work}, so this is incomplete")),
    }
}

/// Says which of the wanted details the server held back.
#[derive(Default)]
pub struct Withheld(Details);

impl Withheld {
    pub fn notice(&mut self, info: &KeyInfo) {
        self.0.key_type |= info.key_type.is_none();
        self.0.ttl |= info.ttl.is_none();
        self.0.bytes |= info.bytes.is_none();
    }

    pub fn warn(&self) {
        let Details { key_type, ttl, bytes, .. } = self.0;
        let denied =
            [(key_type, "types (TYPE)"), (ttl, "expiries (PTTL)"), (bytes, "sizes (MEMORY USAGE)")];
        for (_, what) in denied.into_iter().filter(|(is_denied, _)| *is_denied) {
            message::warning(&format!(
                "the server denied some or all {what}, so they are left out"
            ));
        }
    }
}

/// The keys so far, each as 74 bits of hash: 10 pick a table, which holds the other 64. Among a
/// hundred million keys, two share them once in four million listings. Small tables grow with no
/// long pause, and in little spare memory.
struct Seen {
    hashers: [RandomState; 2],
    tables: Vec<HashTable<u64>>,
}

impl Seen {
    fn new() -> Self {
        Self { hashers: Default::default(), tables: vec![HashTable::new(); 1 << 10] }
    }

    fn keep_new(&mut self, page: &mut Vec<KeyInfo>) {
        // Hashing comes first, so that the lookups can wait for memory side by side.
        let hashes = page
            .iter()
            .map(|info| self.hashers.each_ref().map(|hasher| hasher.hash_one(&info.key)));
        let mut hashes = hashes.collect::<Vec<_>>().into_iter();
        let count = self.tables.len();
        page.retain(|_| {
            hashes.next().is_some_and(|[choice, hash]| {
                let entry = self.tables[choice as usize % count].entry(
                    hash,
                    |kept| *kept == hash,
                    |kept| *kept,
                );
                let is_new = matches!(entry, Entry::Vacant(_));
                entry.or_insert(hash);
                is_new
            })
        });
    }
}

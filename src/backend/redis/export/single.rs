//! Reads one key by itself: a large one, a stream, or one that would not hold still in a batch.

use std::time::{Duration, Instant};

use super::field_ttls::{FieldTtls, TtlCommand};
use super::nodes::{KeyLink, Nodes, Route};
use super::paged::PagedRead;
use super::pages::Pager;
use super::parts::Parts;
use super::replies::{self, Attempt, Failure, strings};
use super::size::{CAUTIOUS_PAGE, LONGEST_PAGE, PageSize, SMALL, SMALL_LENGTH, Size};
use super::stream::Snapshot;
use super::whole::{Found, TtlSource, WholeRead};
use crate::backend::records::Batcher;
use crate::model::{Bytes, Error, KeyType, Request, Result};
use crate::net::interrupt;
use crate::words;

const ATTEMPTS: usize = 5;
/// A collection that changes while it is paged is read in one request, if it is within these.
const ATOMIC_BYTES: usize = 16 << 20;
const ATOMIC_LENGTH: usize = 200_000;
/// A stream's entry has several strings, and so takes more memory here.
const ATOMIC_ENTRIES: usize = 50_000;
/// What an element adds to a collection's memory, roughly.
const ELEMENT_OVERHEAD: usize = 48;
/// How long a migrating slot, or a cluster in failover, is waited for.
const REDIRECT_TIMEOUT: Duration = Duration::from_secs(3);
const REDIRECT_PAUSE: Duration = Duration::from_millis(10);

struct KeyRead<'a> {
    key: &'a [u8],
    field_ttls: &'a mut FieldTtls,
    failed_attempts: usize,
    /// The mean size of an element, as an earlier attempt found it.
    mean_bytes: Option<usize>,
}

/// Adds the key to `absent` if it does not exist.
pub fn read(
    nodes: &mut Nodes,
    field_ttls: &mut FieldTtls,
    key: &[u8],
    out: &mut Batcher,
    absent: &mut Vec<Bytes>,
) -> Result<()> {
    let mut read = KeyRead { key, field_ttls, failed_attempts: 0, mean_bytes: None };
    let (mut route, mut redirected_at) = (Route::Owner, None);
    while read.failed_attempts < ATTEMPTS {
        let mut parts = Parts::new(out, key);
        let Err(failure) = read.attempt(&mut nodes.link(key, route)?, &mut parts) else {
            absent.extend(parts.is_empty().then(|| key.into()));
            return parts.finish();
        };
        parts.withdraw()?;
        let Failure::Error(error) = failure else {
            read.failed_attempts += 1;
            continue;
        };
        let Some(next) = nodes.redirect(&error) else { return out.failed(key.into(), error) };
        route = next;
        match redirected_at {
            None => redirected_at = Some(Instant::now()),
            Some(first) if first.elapsed() < REDIRECT_TIMEOUT => interrupt::sleep(REDIRECT_PAUSE)?,
            Some(_) => {
                return Err(Error::incomplete(format!("the cluster is changing: {error}"))
                    .try_this("run it again when `nodes` shows a settled cluster"));
            }
        }
    }
    out.leave_out(key.into(), "it kept changing, and could not be read in one request")
}

impl KeyRead<'_> {
    /// Adds no part if the key is absent.
    fn attempt(&mut self, link: &mut KeyLink, parts: &mut Parts) -> Attempt<()> {
        match replies::key_type(&link.call(Request::read(words!["TYPE", self.key]))?)? {
            None => Ok(()),
            Some(KeyType::String) => self.read_whole(link, WholeRead::String, parts),
            Some(KeyType::Stream) => self.read_stream(link, parts),
            Some(key_type) => match Pager::new(&key_type) {
                Some(pager) => self.read_collection(link, &key_type, pager, parts),
                None => self.read_whole(link, WholeRead::Dump(key_type), parts),
            },
        }
    }

    fn read_whole(&self, link: &mut KeyLink, read: WholeRead, parts: &mut Parts) -> Attempt<()> {
        let (replies, asked_at) = link.call_timed(|| read.requests(self.key))?;
        match read.parse(replies, asked_at)? {
            Found::Nothing => Ok(()),
            Found::TooLarge => Err(Failure::Changed),
            Found::Value { content, expires_at } => {
                parts.expires_at = expires_at;
                Ok(parts.add(content)?)
            }
        }
    }

    fn read_collection(
        &mut self,
        link: &mut KeyLink,
        key_type: &KeyType,
        pager: Pager,
        parts: &mut Parts,
    ) -> Attempt<()> {
        let key = self.key;
        let field_ttls =
            if *key_type == KeyType::Hash { self.field_ttls.command(link, key)? } else { None };
        let mut size = Size::measure(link, key, key_type)?;
        if let Some(mean) = self.mean_bytes {
            // The server samples only a sorted set's head, and a list may be compressed.
            let least = size.bytes.unwrap_or(size.length * (mean + ELEMENT_OVERHEAD));
            size.bytes = Some(least.max(size.length * mean));
        }
        if let Some(count) = self.atomic_count(&size, ATOMIC_LENGTH) {
            let source = field_ttls.map(|command| self.ttl_source(link, command)).transpose()?;
            let read = WholeRead::Collection { pager, count, field_ttls: source.map(Box::new) };
            return self.read_whole(link, read, parts);
        }
        let mut paged = PagedRead { key, key_type, size: &size, field_ttls, mean_bytes: None };
        let read = paged.read(link, parts);
        self.mean_bytes = paged.mean_bytes;
        read
    }

    /// The count with which to read it all in one request, if it is small enough. The count
    /// leaves room for the key to grow.
    fn atomic_count(&self, size: &Size, most: usize) -> Option<usize> {
        let fits = match self.failed_attempts {
            0 => size.is_within(SMALL, SMALL_LENGTH),
            _ => size.is_within(ATOMIC_BYTES, most),
        };
        fits.then_some(size.length + size.length / 4 + LONGEST_PAGE)
    }

    fn ttl_source(&self, link: &mut KeyLink, command: TtlCommand) -> Attempt<TtlSource> {
        let evals = ["EVAL_RO", "EVAL"];
        let probes = evals.map(|eval| Request::query(words![eval, "return 1", 1, self.key]));
        if self.failed_attempts > 0
            && let Some(allowed) = link.call_optional(probes)?.iter().position(Option::is_some)
        {
            return Ok(TtlSource::Script(command, evals[allowed]));
        }
        let names = strings(link.call(Request::read(words!["HKEYS", self.key]))?.into_items())?;
        // Asking about no field is an error, and the hash may be back by then.
        Ok(TtlSource::Names(command, if names.is_empty() { words![""] } else { names }))
    }

    fn read_stream(&self, link: &mut KeyLink, parts: &mut Parts) -> Attempt<()> {
        let size = Size::measure(link, self.key, &KeyType::Stream)?;
        let is_first_attempt = self.failed_attempts == 0;
        // A long first page gets ahead of a writer that trims the stream.
        let first = if is_first_attempt { CAUTIOUS_PAGE } else { LONGEST_PAGE };
        let count = self.atomic_count(&size, ATOMIC_ENTRIES);
        let count = count.unwrap_or_else(|| PageSize::new(&size, first).count);
        let snapshot = Snapshot::take(link, self.key, &size, count)?;
        match snapshot.state_beyond_records() {
            None => snapshot.read(link, &size, parts, is_first_attempt),
            Some(_) if size.is_within(ATOMIC_BYTES, usize::MAX) => {
                self.read_whole(link, WholeRead::Dump(KeyType::Stream), parts)
            }
            Some(state) => Err(Failure::Error(Error::server(format!(
                "only DUMP keeps {state}, and the stream is not known to be within 16 MiB"
            )))),
        }
    }
}

//! Reads a stream as it was at one moment, even while it is written to.
//!
//! WATCH is of no use here: it fires at every XADD, and not when a group changes. Instead one query
//! takes the TTL, the groups, their pending entries and the first page. Entries never change and
//! are only added at the end, so the rest are those of that moment if none of them is missing.

use std::hash::RandomState;
use std::time::Instant;

use super::nodes::KeyLink;
use super::paged::has_same_expiry;
use super::parts::Parts;
use super::replies::{Attempt, Failure, Presence, malformed, tuple, unsigned};
use super::size::{LONGEST_PAGE, PageSize, Size};
use super::stream_info::{self as info, Entry};
use crate::model::record::{Content, Delivery, Stream, StreamId, StreamState, Timestamp};
use crate::model::{Bytes, Reply, Request};
use crate::net::interrupt;
use crate::words;

/// The pending entries that the first query takes, for all groups together.
const MOST_PENDING: usize = 50_000;
const MAX_ID: StreamId = StreamId(u128::MAX);

pub struct Snapshot<'a> {
    key: &'a [u8],
    ttl: Reply,
    taken_at: Instant,
    expires_at: Option<Timestamp>,
    has_idempotency_state: bool,
    /// Until the first part takes it.
    state: Option<StreamState>,
    entries: Entries,
    pending: Vec<Pending>,
}

struct Entries {
    /// Read, and not yet in a part.
    buffer: Vec<Entry>,
    unread: usize,
    /// The last that was read. The next page must begin with it.
    latest: Option<Entry>,
    /// The last of the stream.
    last: Option<Entry>,
    pages: PageSize,
}

/// One group's pending entries.
struct Pending {
    group: Bytes,
    buffer: Vec<Delivery>,
    /// The last ID that was read, if more may follow.
    read_until: Option<StreamId>,
}

impl<'a> Snapshot<'a> {
    /// With `count` entries in its first page.
    pub fn take(link: &mut KeyLink, key: &'a [u8], size: &Size, count: usize) -> Attempt<Self> {
        let xinfo = |what: &str| Request::query(words!["XINFO", what, key]);
        let names = info::names(&link.call(xinfo("GROUPS"))?)?;
        let per_group = (MOST_PENDING / names.len().max(1)).max(10);
        let mut requests = vec![
            Request::read(words!["XRANGE", key, "-", "+", "COUNT", count]),
            Request::TtlMillis(key.into()),
            xinfo("STREAM"),
            xinfo("GROUPS"),
        ];
        for name in &names {
            requests.push(Request::query(words!["XINFO", "CONSUMERS", key, name]));
            requests.push(Request::read(words!["XPENDING", key, name, "-", "+", per_group]));
        }
        let taken_at = Instant::now();
        let (mut replies, now) = link.call_timed(|| requests.clone())?;
        let mut of_groups = replies.split_off(replies.len().min(4)).into_iter();
        let [page, ttl, stream, groups] = tuple(replies)?;
        if info::names(&groups)? != names {
            return Err(Failure::Changed);
        }
        let mut state = info::state(&stream, &groups)?;
        let mut pending = Vec::new();
        for group in &mut state.groups {
            let (consumers, rows) = of_groups.next().zip(of_groups.next()).ok_or_else(malformed)?;
            group.consumers = info::names(&consumers)?;
            pending.push(Pending::from_page(group.name.clone(), rows, per_group, now)?);
        }
        let mut entries = Entries {
            buffer: Vec::new(),
            unread: stream.field("length").and_then(unsigned).ok_or_else(malformed)?,
            latest: None,
            last: info::last_entry(&stream)?,
            pages: PageSize::new(size, LONGEST_PAGE),
        };
        entries.accept(info::entries(page)?)?;
        Ok(Self {
            key,
            expires_at: Presence::from_pttl(&ttl, now)?.expiry()?,
            ttl,
            taken_at,
            has_idempotency_state: info::has_idempotency_state(&stream),
            state: Some(state),
            entries,
            pending,
        })
    }

    /// The state that records cannot carry and `DUMP` can, if the stream has any.
    pub fn state_beyond_records(&self) -> Option<&'static str> {
        // `import` can remove trimmed entries without a trace only in a stream's first part.
        let first = self.entries.buffer.first().map_or(MAX_ID, |(id, _)| *id);
        let has_no_deletions = |state: &StreamState| state.max_deleted_id == Some(StreamId(0));
        if self.has_idempotency_state {
            Some("its XCFGSET settings or IDMP state")
        } else if self.state.as_ref().is_some_and(has_no_deletions)
            && self.pending.iter().any(|group| group.read_until.is_some_and(|id| id < first))
        {
            Some("so many pending entries that were trimmed")
        } else {
            None
        }
    }

    /// Reads the rest. With `needs_latest_ttl`, it fails if the TTL was changed meanwhile.
    pub fn read(
        mut self,
        link: &mut KeyLink,
        size: &Size,
        parts: &mut Parts,
        needs_latest_ttl: bool,
    ) -> Attempt<()> {
        parts.expires_at = self.expires_at;
        let has_all_pending = self.pending.iter().all(|group| group.read_until.is_none());
        let is_whole = has_all_pending && self.entries.unread == 0;
        let hasher = (!has_all_pending).then(RandomState::new);
        let digest = self.pass(link, Some(parts), hasher.as_ref())?;
        // Pending entries do change, so if they took several pages a second pass must agree.
        if hasher.is_some()
            && digest != Self::take(link, self.key, size, 1)?.pass(link, None, hasher.as_ref())?
        {
            return Err(Failure::Changed);
        }
        let is_current = is_whole
            || !needs_latest_ttl
            || has_same_expiry(link, self.key, &self.ttl, self.taken_at)?;
        is_current.then_some(()).ok_or(Failure::Changed)
    }

    /// Reads every part, and returns their digest if there is a `hasher`.
    fn pass(
        &mut self,
        link: &mut KeyLink,
        mut parts: Option<&mut Parts>,
        hasher: Option<&RandomState>,
    ) -> Attempt<u64> {
        let mut digest = 0_u64;
        loop {
            // A part ends at the ID up to which everything has been read.
            let limits = self.pending.iter().filter_map(|group| group.read_until);
            let limit = limits.chain(self.entries.read_until()).min();
            let content = self.take_until(limit.unwrap_or(MAX_ID));
            digest = digest.wrapping_add(hasher.map_or(0, |hasher| content.digest(hasher, 0)));
            parts.as_mut().map_or(Ok(()), |parts| parts.add(content))?;
            if limit.is_none() {
                return Ok(digest);
            }
            interrupt::check()?;
            self.entries.refill(link, self.key)?;
            self.pending.iter_mut().try_for_each(|group| group.refill(link, self.key))?;
        }
    }

    fn take_until(&mut self, limit: StreamId) -> Content {
        let entries = self.entries.buffer.extract_if(.., |(id, _)| *id <= limit).collect();
        let pending = self.pending.iter_mut().flat_map(|group| {
            let count = group.buffer.partition_point(|delivery| delivery.id <= limit);
            group.buffer.drain(..count)
        });
        let pending = pending.collect();
        Content::Stream(Box::new(Stream { state: self.state.take(), entries, pending }))
    }
}

impl Entries {
    fn read_until(&self) -> Option<StreamId> {
        self.latest.as_ref().filter(|_| self.unread > 0).map(|(id, _)| *id)
    }

    fn refill(&mut self, link: &mut KeyLink, key: &[u8]) -> Attempt<()> {
        let (Some(from), Some((until, _)), []) = (self.read_until(), &self.last, &*self.buffer)
        else {
            return Ok(());
        };
        let range = words!["XRANGE", key, from, until, "COUNT", self.pages.count + 1];
        let mut page = info::entries(link.call(Request::read(range))?)?;
        if page.len() < 2 || Some(page.remove(0)) != self.latest {
            return Err(Failure::Changed);
        }
        self.accept(page)
    }

    fn accept(&mut self, page: Vec<Entry>) -> Attempt<()> {
        self.pages.note(page.iter().map(|(_, words)| words.iter().map(Vec::len).sum()));
        self.unread = self.unread.checked_sub(page.len()).ok_or(Failure::Changed)?;
        self.latest = page.last().cloned();
        self.buffer = page;
        let is_at_end = self.latest == self.last;
        (is_at_end == (self.unread == 0)).then_some(()).ok_or(Failure::Changed)
    }
}

impl Pending {
    fn from_page(group: Bytes, rows: Reply, count: usize, asked_at: Timestamp) -> Attempt<Self> {
        let buffer = info::deliveries(&group, rows, asked_at)?;
        let read_until = buffer.get(count - 1).map(|last| last.id).filter(|id| *id < MAX_ID);
        Ok(Self { group, buffer, read_until })
    }

    fn refill(&mut self, link: &mut KeyLink, key: &[u8]) -> Attempt<()> {
        if let (Some(StreamId(last)), []) = (self.read_until, &*self.buffer) {
            let range = words!["XPENDING", key, self.group, StreamId(last + 1), "+", LONGEST_PAGE];
            let asked_at = Timestamp::now();
            let rows = link.call(Request::read(range))?;
            *self = Self::from_page(self.group.clone(), rows, LONGEST_PAGE, asked_at)?;
        }
        Ok(())
    }
}

//! Reads a large collection in pages, and proves that it did not change meanwhile.

use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use super::field_ttls::{EXPIRY_TIMES, TtlCommand};
use super::nodes::KeyLink;
use super::pages::Pager;
use super::parts::Parts;
use super::replies::{Attempt, Failure, Presence, agree, malformed, tuple};
use super::size::{CAUTIOUS_PAGE, PageSize, Size};
use crate::model::record::Content;
use crate::model::{KeyType, Reply, Request};
use crate::net::interrupt;
use crate::words;

pub struct PagedRead<'a> {
    pub key: &'a [u8],
    pub key_type: &'a KeyType,
    pub size: &'a Size,
    pub field_ttls: Option<TtlCommand>,
    /// The mean size of an element so far.
    pub mean_bytes: Option<usize>,
}

impl PagedRead<'_> {
    pub fn read(&mut self, link: &mut KeyLink, parts: &mut Parts) -> Attempt<()> {
        let watch = Request::read(words!["WATCH", self.key]);
        if link.connection.allows_multi && link.call_optional([watch])?[0].is_some() {
            let read = self.read_ttl(link, parts).and_then(|_| self.pass(link, Some(parts), None));
            return read.and(link.check_watch());
        }
        // Without WATCH, a second pass must find the same content and expiry.
        let (hasher, start) = (RandomState::new(), Instant::now());
        let ttl = self.read_ttl(link, parts)?;
        let digest = self.pass(link, Some(parts), Some(&hasher))?;
        let is_unchanged = digest == self.pass(link, None, Some(&hasher))?
            && has_same_expiry(link, self.key, &ttl, start)?;
        is_unchanged.then_some(()).ok_or(Failure::Changed)
    }

    fn read_ttl(&self, link: &mut KeyLink, parts: &mut Parts) -> Attempt<Reply> {
        let (replies, asked_at) = link.call_timed(|| vec![Request::TtlMillis(self.key.into())])?;
        let [ttl] = tuple(replies)?;
        parts.expires_at = Presence::from_pttl(&ttl, asked_at)?.expiry()?;
        Ok(ttl)
    }

    /// Reads every page, and returns the content's digest if there is a `hasher`.
    fn pass(
        &mut self,
        link: &mut KeyLink,
        mut parts: Option<&mut Parts>,
        hasher: Option<&RandomState>,
    ) -> Attempt<u64> {
        let mut pager = Pager::new(self.key_type).ok_or_else(malformed)?;
        let mut pages = PageSize::new(self.size, CAUTIOUS_PAGE);
        let (mut length, mut bytes, mut digest) = (0, 0, 0_u64);
        while !pager.is_finished() {
            interrupt::check()?;
            let reply = link.call(pager.request(self.key, pages.count))?;
            let mut content = pager.advance(reply, pages.count)?;
            pages.note(content.element_sizes().inspect(|size| bytes += size));
            if let Some(hasher) = hasher {
                digest = digest
                    .wrapping_add(content.digest(hasher, length as u64))
                    .wrapping_add(self.expiry_digest(link, &content, hasher)?);
            }
            length += content.length();
            self.mean_bytes = bytes.checked_div(length);
            // A key that grows faster than it is read would have no end.
            if length > self.size.length {
                return Err(Failure::Changed);
            }
            let Some(parts) = &mut parts else { continue };
            if let (Content::Hash(fields), Some(command)) = (&mut content, self.field_ttls)
                && !fields.is_empty()
            {
                let names = || fields.iter().map(|field| field.name.clone());
                let (replies, asked_at) =
                    link.call_timed(|| vec![command.request(self.key, names())])?;
                let [ttls] = tuple(replies)?;
                command.apply(fields, &ttls.into_items(), asked_at)?;
            }
            parts.add(content)?;
        }
        // Only HLEN can count more than a scan returns: fields that have expired.
        let is_complete = length == self.size.length || self.field_ttls.is_some();
        is_complete.then_some(digest).ok_or(Failure::Changed)
    }

    /// Unlike TTLs, the times at which fields expire are the same in both passes.
    fn expiry_digest(
        &self,
        link: &mut KeyLink,
        content: &Content,
        hasher: &RandomState,
    ) -> Attempt<u64> {
        let fields = match content {
            Content::Hash(fields) if self.field_ttls.is_some() && !fields.is_empty() => fields,
            _ => return Ok(0),
        };
        let names = fields.iter().map(|field| field.name.clone());
        let times = link.call(EXPIRY_TIMES.request(self.key, names))?.into_items();
        let hashes =
            fields.iter().zip(times).map(|(f, time)| hasher.hash_one((&f.name, time.as_int())));
        Ok(hashes.fold(0, u64::wrapping_add))
    }
}

/// Whether the key's TTL is still `ttl`, less the time since `asked_at`.
pub fn has_same_expiry(
    link: &mut KeyLink,
    key: &[u8],
    ttl: &Reply,
    asked_at: Instant,
) -> Attempt<bool> {
    Ok(agree(ttl, &link.call(Request::TtlMillis(key.into()))?, asked_at.elapsed()))
}

//! Stores records in any store, behind `--read-only` and `--prefix`.

use std::mem::{replace, take};

use super::clock::Clock;
use super::destination::{Destination, Outcome, Tally};
use super::eviction::{EvictionWatch, SPOT_CHECK_KEYS, WrittenKeys};
use super::importer::{Importer, Progress};
use super::policy::Policy;

use crate::backend::guard::strip_key;
use crate::backend::{Capabilities, Driver};
use crate::model::record::{Content, LeftOut, Record, Timestamp};
use crate::model::{Bytes, Error, Result};
use crate::syntax::format_keys;

/// It has connections of its own, and can stay open for any number of batches. Writes and
/// deletions take effect in the order given. After an error, only `stop` may be called.
pub struct Writer {
    destination: Destination,
    importer: Box<dyn Importer>,
    capabilities: &'static Capabilities,
    prefix: Bytes,
    /// `None` in a dry run.
    evictions: Option<EvictionWatch>,
    further_parts: FurtherParts,
}

/// What happens to the current key's further parts.
enum FurtherParts {
    Written,
    Skipped,
    /// The outcome counts once the last part shows that the key is not withdrawn and sent again.
    SkippedBefore(Outcome),
}

impl Writer {
    pub(in crate::backend) fn new(mut store: Box<dyn Driver>, policy: Policy) -> Result<Self> {
        let target = store.target();
        if target.read_only && !policy.dry_run {
            return Err(Error::refused(format!("{target} is read-only here"))
                .try_this("--read-only holds for both ends, and allows only --dry-run"));
        }
        let mut writer = Self {
            prefix: target.prefix.clone(),
            capabilities: store.capabilities(),
            importer: store.importer(policy)?,
            evictions: (!policy.dry_run).then(|| EvictionWatch::start(&mut *store)).transpose()?,
            destination: Destination::new(store, policy),
            further_parts: FurtherParts::Written,
        };
        if writer.evicted().is_none() && !policy.allow_eviction {
            writer.destination.written = Some(WrittenKeys::default());
        }
        Ok(writer)
    }

    /// Later keys go to this database. No key may be half written.
    pub fn select(&mut self, database: u32) -> Result<()> {
        if self.destination.written.is_some() && self.destination.database() != database {
            self.check_every_key()?;
        }
        self.destination.select(database)
    }

    /// Returns before the replies have come, so the server works while the caller reads on.
    pub fn write(&mut self, records: Vec<Record>) -> Result<()> {
        if self.destination.clock.is_stale() && !self.destination.policy.dry_run {
            self.destination.receive(0)?;
            self.destination.clock =
                Clock::compare(|| self.importer.server_times(&mut self.destination));
        }
        let (now, count) = (Timestamp::now(), records.len());
        for record in records {
            let size = self.prefix.len() + record.key.len() + record.content.weight();
            self.put(record, now)?;
            let size = self.capabilities.footprint(size as u64);
            let is_due = self.evictions.as_mut().is_some_and(|watch| watch.add(size));
            if is_due && !self.destination.policy.allow_eviction {
                self.check_evictions(SPOT_CHECK_KEYS)?;
            }
        }
        // Only the replies to earlier batches are taken.
        self.destination.receive(count)
    }

    /// As `write`, for keys that the source no longer has. No key may be half written.
    pub fn delete(&mut self, keys: Vec<Bytes>) -> Result<()> {
        for key in &keys {
            self.destination.send_deletion([&self.prefix[..], key].concat())?;
        }
        self.destination.receive(keys.len())
    }

    /// Waits for every reply, and fails if a write so far may have been lost to a failover or an
    /// eviction. Writing can go on afterwards.
    pub fn confirm(&mut self) -> Result<()> {
        self.destination.receive(0)?;
        self.importer.confirm(&mut self.destination)?;
        self.check_every_key()
    }

    /// Waits for every reply, and removes a key that is half written. Writing can go on, unless it
    /// follows an error.
    pub fn stop(&mut self) -> Result<()> {
        let received = self.destination.receive(0);
        self.importer.discard_parts(&mut self.destination);
        received
    }

    pub fn tally(&self) -> Tally {
        self.destination.tally
    }

    /// The keys that could not be stored since the last call.
    pub fn take_left_out(&mut self) -> Vec<LeftOut> {
        let mut keys = take(&mut self.destination.left_out);
        for left_out in &mut keys {
            strip_key(&mut left_out.key, &self.prefix);
        }
        keys
    }

    /// Whether evictions have ended the job.
    pub fn is_full(&self) -> bool {
        !self.destination.policy.allow_eviction
            && self.evictions.as_ref().is_some_and(|watch| watch.evicted > 0)
    }

    /// How many keys the destination has evicted meanwhile. `None` if it gives no statistics.
    pub fn evicted(&self) -> Option<u64> {
        self.evictions.as_ref().map_or(Some(0), |watch| watch.sees_all.then_some(watch.evicted))
    }

    fn put(&mut self, mut record: Record, now: Timestamp) -> Result<()> {
        if record.part == 0 {
            self.further_parts = FurtherParts::Written;
        }
        if !self.prefix.is_empty() {
            record.key = [&self.prefix[..], &record.key].concat();
        }
        let is_written = matches!(self.further_parts, FurtherParts::Written);
        if !is_written || matches!(record.content, Content::Withdrawn) {
            self.importer.discard_parts(&mut self.destination);
            if record.completes_key()
                && let FurtherParts::SkippedBefore(outcome) =
                    replace(&mut self.further_parts, FurtherParts::Skipped)
            {
                self.conclude(Ok(outcome), record.key)?;
            }
            return Ok(());
        }

        record.content.drop_expired_fields(now);
        let is_empty = record.part == 0 && !record.more && record.content.is_void();
        let outcome = if is_empty || now.has_reached(record.expires_at) {
            Ok(Outcome::Expired)
        } else {
            if let Some(written) = &mut self.destination.written
                && record.completes_key()
            {
                // A hash goes with its last field, so one with field TTLs may not last.
                match record.content.has_field_ttls() {
                    true => written.remove(&record.key),
                    false => written.add(&record.key, record.expires_at),
                }
            }
            match self.importer.put(&mut record, &mut self.destination) {
                Ok(Progress::Partial | Progress::Sent) => return Ok(()),
                Ok(Progress::Done(outcome)) => Ok(outcome),
                Err(error) => Err(error),
            }
        };
        self.further_parts = FurtherParts::Skipped;
        self.importer.discard_parts(&mut self.destination);
        match outcome {
            Ok(outcome) if record.more => self.further_parts = FurtherParts::SkippedBefore(outcome),
            outcome => self.conclude(outcome, record.key)?,
        }
        Ok(())
    }

    fn conclude(&mut self, outcome: Result<Outcome>, key: Bytes) -> Result<()> {
        if self.destination.policy.delete_expired && matches!(outcome, Ok(Outcome::Expired)) {
            return self.destination.send_deletion(key);
        }
        self.destination.count(outcome, || key)
    }

    /// Later checks cover only later writes.
    fn check_every_key(&mut self) -> Result<()> {
        self.check_evictions(usize::MAX)?;
        self.destination.written.iter_mut().for_each(WrittenKeys::clear);
        Ok(())
    }

    /// Where there are no statistics, it looks for at most `most` of the written keys.
    fn check_evictions(&mut self, most: usize) -> Result<()> {
        let Some(watch) = &mut self.evictions else { return Ok(()) };
        let missing = self.destination.count_missing(most)?;
        watch.update()?;
        watch.evicted = watch.evicted.max(missing);
        let evicted = format_keys(watch.evicted);
        if !self.is_full() {
            return Ok(());
        }
        let problem = match missing {
            0 => format!("the destination is full, and has evicted {evicted}"),
            _ => format!(
                "the destination seems full: it has lost at least {evicted} since they were copied"
            ),
        };
        Err(Error::incomplete(problem)
            .try_this("give it more memory, or add --allow-eviction to let it drop keys"))
    }
}

//! Makes named keys at the destination what they are at the source, deletions included.
//!
//! A feed or a comparison only supplies names. Each key is read just before it is written, on one
//! thread, so an older value never overwrites a newer one.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use super::left_out::LeftOutKeys;
use super::spilling_set::SpillingSet;
use crate::archive::Databases;
use crate::backend::records::{Batch, Policy, Writer};
use crate::backend::{Client, ttl};
use crate::model::record::Content;
use crate::model::{Bytes, Error, Exit, Request, Result};
use crate::net::interrupt;
use crate::render::{Printer, message};
use crate::syntax::format_keys;
use crate::tools::Pace;
use crate::tools::records::compare::{KeyId, Rules};
use crate::tools::records::copy::{Operation, note_side_effects};
use crate::tools::records::databases;
use crate::tools::records::lookup::Lookup;
use crate::tools::records::source::Scope;
use crate::tools::records::summary::Tracker;

const KEYS_AT_ONCE: usize = 20_000;
const MOST_STREAMS: usize = 20_000;
/// How far an expiry may drift between its reading and its writing, besides the stores' rounding.
const EXPIRY_DRIFT: Duration = Duration::from_secs(1);

/// Which of the keys that the source lacks are deleted.
pub enum Deletions {
    All,
    /// Those that the source has had during this job. Any other is the destination's own.
    Of(SpillingSet),
}

impl Deletions {
    pub fn allow(&self, database: Option<u32>, name: &[u8]) -> Result<bool> {
        match self {
            Self::All => Ok(true),
            Self::Of(seen) => seen.contains((database, name)),
        }
    }
}

pub struct Mirror {
    pub source: Client,
    pub destination: Client,
    pub scope: Scope,
    pub policy: Policy,
    pub rules: Rules,
    pub tracker: Tracker,
    pub inventory: Inventory,
    pub left_out: LeftOutKeys,
    /// Those that the job covers: `None` alone, unless it has `--all-databases`.
    pub databases: BTreeSet<Option<u32>>,
    /// What the last full comparison found only at the destination, and could not delete.
    pub only_there: u64,
    /// Whether a key has had to be copied or deleted since the caller last reset this.
    pub is_active: bool,
    other_databases: Vec<u32>,
    pace: Pace,
    connections: Option<Connections>,
    /// Of the connections that have been closed.
    totals: Totals,
}

/// What is remembered of the keys that the source has been seen to have.
pub struct Inventory {
    pub deletions: Deletions,
    /// `None` once there are too many.
    pub streams: Option<BTreeSet<KeyId>>,
}

struct Connections {
    lookup: Lookup,
    writer: Writer,
    /// To the destination, for each database.
    clients: HashMap<Option<u32>, Client>,
}

struct Totals {
    copied: u64,
    deleted: u64,
    evicted: Option<u64>,
}

impl Inventory {
    pub fn add(&mut self, batch: &Batch) -> Result<()> {
        let database = batch.database;
        for record in batch.records.iter().filter(|record| record.part == 0) {
            if let Deletions::Of(seen) = &mut self.deletions {
                seen.insert((database, &record.key[..]))?;
            }
            let is_stream = match &record.content {
                Content::Dump { type_name, .. } => type_name == "stream",
                content => matches!(content, Content::Stream(_)),
            };
            if let Some(streams) = self.streams.as_mut().filter(|_| is_stream) {
                streams.insert(KeyId { database, name: record.key.clone() });
            }
        }
        self.streams.take_if(|streams| streams.len() > MOST_STREAMS);
        Ok(())
    }
}

impl Mirror {
    /// Fails, before any write, for ends that cannot be used. `shared` is the destination's
    /// database, if it is on the source's server.
    pub fn new(
        source: &mut Client,
        destination: Client,
        scope: Scope,
        policy: Policy,
        deletions: Deletions,
        shared: Option<u32>,
    ) -> Result<Self> {
        let (databases, other_databases) =
            match databases::covered(source, scope.all_databases, shared)? {
                Databases::One { others } => ([None].into(), others),
                Databases::All(all) => {
                    databases::check_destination(&destination, &all)?;
                    (all.into_iter().map(Some).collect(), Vec::new())
                }
            };
        let rounding =
            source.capabilities().ttl_resolution + destination.capabilities().ttl_resolution;
        let mut mirror = Self {
            // Naming the databases keeps the job going when others gain keys.
            source: source.in_database(source.target().database),
            destination: destination.in_database(destination.target().database),
            pace: Pace::new(scope.rate),
            scope,
            policy: Policy { replace: true, delete_expired: true, ..policy },
            rules: Rules::new(EXPIRY_DRIFT + rounding),
            tracker: Tracker::new("transferring", None),
            inventory: Inventory { deletions, streams: Some(BTreeSet::new()) },
            left_out: LeftOutKeys::default(),
            databases,
            only_there: 0,
            is_active: false,
            other_databases,
            connections: None,
            totals: Totals { copied: 0, deleted: 0, evicted: Some(0) },
        };
        mirror.connect().map(|()| mirror)
    }

    pub fn connect(&mut self) -> Result<()> {
        if self.connections.is_none() {
            let (lookup, writer) =
                (Lookup::new(&self.source), self.destination.writer(self.policy)?);
            self.connections = Some(Connections { lookup, writer, clients: HashMap::new() });
        }
        Ok(())
    }

    /// Also removes a key that is half written.
    pub fn disconnect(&mut self) -> Result<()> {
        let Some(Connections { mut writer, .. }) = self.connections.take() else { return Ok(()) };
        let stopped = interrupt::shielded(|| writer.stop());
        let Totals { copied, deleted, evicted } = &mut self.totals;
        *copied += writer.tally().written;
        *deleted += writer.tally().deleted;
        *evicted = evicted.zip(writer.evicted()).map(|(before, now)| before + now);
        self.source.disconnect();
        self.destination.disconnect();
        stopped
    }

    /// The most keys to give `copy` at once.
    pub fn chunk_size(&self) -> usize {
        self.pace.batch(KEYS_AT_ONCE)
    }

    /// Returns once the destination has answered for every key. Ctrl-C does not cut it short.
    pub fn copy(&mut self, database: Option<u32>, names: Vec<Bytes>) -> Result<()> {
        interrupt::shielded(|| {
            self.pace.admit(names.len())?;
            self.left_out.clear(database, &names);
            let Connections { lookup, writer, clients } =
                self.connections.as_mut().ok_or_else(not_connected)?;
            database.map_or(Ok(()), |number| writer.select(number))?;
            let mut failed = Vec::new();
            let absent = lookup.read(database, names, |mut batch| {
                self.is_active = true;
                self.inventory.add(&batch)?;
                failed.append(&mut batch.left_out);
                writer.write(batch.records)
            })?;

            let mut to_delete = Vec::new();
            for name in absent {
                if let Some(streams) = self.inventory.streams.as_mut().filter(|all| !all.is_empty())
                {
                    streams.remove(&KeyId { database, name: name.clone() });
                }
                if self.inventory.deletions.allow(database, &name)? {
                    to_delete.push(name);
                }
            }
            if !self.is_active && !to_delete.is_empty() {
                let number = database.unwrap_or(self.destination.target().database);
                let client =
                    clients.entry(database).or_insert_with(|| self.destination.in_database(number));
                self.is_active = would_stay(client, &to_delete, self.rules.tolerance);
            }
            writer.delete(to_delete).and_then(|()| writer.stop())?;

            failed.append(&mut writer.take_left_out());
            self.tracker.database = database;
            self.tracker.list(&self.left_out.add(database, failed));
            Ok(())
        })
    }

    /// Fails if a write so far may have been lost to a failover or an eviction.
    pub fn confirm(&mut self) -> Result<()> {
        self.connections.as_mut().ok_or_else(not_connected)?.writer.confirm()
    }

    /// Whether the destination's evictions have ended the job.
    pub fn is_full(&self) -> bool {
        self.connections.as_ref().is_some_and(|connections| connections.writer.is_full())
    }

    /// Adds databases that the source has keys in, and says whether one is new to the job.
    pub fn add_databases(&mut self, numbers: impl IntoIterator<Item = u32>) -> bool {
        let before = self.databases.len();
        if self.scope.all_databases {
            self.databases.extend(numbers.into_iter().map(Some));
        }
        self.databases.len() > before
    }

    /// The keys that have been copied, and deleted.
    pub fn counts(&self) -> [u64; 2] {
        let open = self.connections.as_ref().map(|open| open.writer.tally()).unwrap_or_default();
        [self.totals.copied + open.written, self.totals.deleted + open.deleted]
    }

    /// Prints the summary. Call it after `disconnect`.
    pub fn conclude(self, ended: Result<()>, out: &mut Printer) -> Result<Exit> {
        let [copied, deleted] = self.counts();
        let mut summary = self.tracker.close("the transfer", self.other_databases);
        ended.map_err(|error| {
            let [copied, deleted] = if self.policy.dry_run { [0; 2] } else { [copied, deleted] };
            Operation::Transfer.stopped(error, copied).reworded(|text| match deleted {
                0 => text.into(),
                _ => format!("{text}, and deleted {}", format_keys(deleted)),
            })
        })?;
        // Keys are tried again, so not every key that was listed is still left out.
        summary.left_out = self.left_out.count();
        let exit = summary.print(out, &[("copied", copied), ("deleted", deleted)])?;
        note_side_effects(self.policy, self.totals.evicted);
        if self.only_there > 0 {
            message::note(&format!(
                "the destination has {} that the source lacks; --delete removes such keys",
                format_keys(self.only_there)
            ));
        }
        Ok(exit)
    }
}

/// Whether one of the keys is at the destination, and is not about to expire there. Otherwise a
/// source whose keys keep expiring would never count as quiet.
fn would_stay(destination: &mut Client, keys: &[Bytes], tolerance: Duration) -> bool {
    let replies = destination.call_all(keys.iter().cloned().map(Request::TtlMillis));
    let store = destination.capabilities();
    replies
        .iter()
        .any(|reply| !reply.as_ref().is_ok_and(|it| ttl::at_least(store, it) <= tolerance))
}

fn not_connected() -> Error {
    Error::unreachable("the destination is not connected")
}

//! Stores records in Redis, each key whole or not at all.

mod features;
mod restore;
mod script;
mod staging;
mod steps;

use std::mem::{replace, take};

use super::replication::Primaries;
use crate::backend::Driver;
use crate::backend::records::{Destination, Importer, Outcome, Policy, Progress};
use crate::model::record::{Content, Record, Timestamp};
use crate::model::{Error, Reply, Request, Result};
use features::Features;
use staging::StagingKey;
use steps::WriteSteps;

struct RedisImporter {
    /// As they were at the start. `None` in a dry run.
    primaries: Option<Primaries>,
    /// Probed at the first collection.
    features: Option<Features>,
    /// Whether the server takes `RESTORE` from this user. Probed at the first small collection.
    can_restore: Option<bool>,
    /// Holds the current key's parts so far. Nothing is in flight while there is one.
    staging: Option<StagingKey>,
}

pub fn start(store: &mut dyn Driver, policy: Policy) -> Result<Box<dyn Importer>> {
    let primaries = (!policy.dry_run).then(|| Primaries::read(store)).transpose()?;
    Ok(Box::new(RedisImporter { primaries, features: None, can_restore: None, staging: None }))
}

impl Importer for RedisImporter {
    fn put(&mut self, record: &mut Record, destination: &mut Destination) -> Result<Progress> {
        self.drop_unsupported(record, destination)?;
        let Record { key, expires_at, content, more, .. } = record;
        match content {
            _ if destination.policy.dry_run && *more => return Ok(Progress::Partial),
            _ if destination.policy.dry_run => destination.send_dry_run(key)?,
            Content::String { value, .. } => {
                destination.send_string(take(key), take(value), 0, *expires_at)?;
            }
            _ => return self.put_collection(record, destination),
        }
        Ok(Progress::Sent)
    }

    /// The field came with Redis 6.2, as did `SET`'s `PXAT`.
    fn server_times(&self, destination: &mut Destination) -> Option<Vec<Timestamp>> {
        let infos = destination.idle().ok()?.stats_of_primaries(Some("server")).ok()?;
        infos
            .iter()
            .map(|(_, info)| Some(Timestamp(info.get::<u64>("server_time_usec")? / 1000)))
            .collect()
    }

    fn discard_parts(&mut self, destination: &mut Destination) {
        if let Some(staging) = self.staging.take()
            && let Ok(store) = destination.idle()
        {
            staging.discard(store);
        }
    }

    fn confirm(&mut self, destination: &mut Destination) -> Result<()> {
        let Some(primaries) = &self.primaries else { return Ok(()) };
        primaries.confirm_writes(destination.idle()?)
    }
}

impl RedisImporter {
    /// Drops what the server cannot hold, or fails if the policy does not allow that.
    fn drop_unsupported(
        &mut self,
        record: &mut Record,
        destination: &mut Destination,
    ) -> Result<()> {
        let Policy { drop_flags, drop_field_ttls, .. } = destination.policy;
        if let (Content::String { flags: flags @ 1.., .. }, false) = (&record.content, drop_flags) {
            return Err(Error::usage(format!(
                "Redis cannot hold its flags ({flags}); --drop-flags stores the value alone"
            )));
        }
        if record.content.has_field_ttls()
            && self.features(&record.key, destination)?.field_ttls.is_none()
            && let Content::Hash(fields) = &mut record.content
        {
            if !drop_field_ttls {
                return Err(Error::usage(
                    "this Redis cannot hold its fields' TTLs; --drop-field-ttls stores the fields without them",
                ));
            }
            fields.iter_mut().for_each(|field| field.expires_at = None);
        }
        Ok(())
    }

    fn put_collection(
        &mut self,
        record: &mut Record,
        destination: &mut Destination,
    ) -> Result<Progress> {
        let Record { key, expires_at, content, part, more } = record;
        let (is_whole, replaces) = (*part == 0 && !*more, destination.policy.replace);
        let clock = destination.clock;
        let expiry = || clock.expiry(*expires_at);
        if is_whole
            && self.can_restore != Some(false)
            && let Some(payload) = restore::payload(content, *expires_at)
            && self.can_restore(key, destination)?
        {
            destination.send(restore::request(take(key), payload, expiry(), replaces))?;
            return Ok(Progress::Sent);
        }
        let features = self.features(key, destination)?;
        let steps = WriteSteps::new(replace(content, Content::Withdrawn), features, clock);
        if is_whole && features.scripts && script::fits(&steps) {
            destination.send(script::store(take(key), steps, expiry(), replaces))?;
            return Ok(Progress::Sent);
        }
        if self.staging.is_none() && steps.now.is_empty() {
            // Every field so far has expired.
            return Ok(if *more { Progress::Partial } else { Progress::Done(Outcome::Expired) });
        }
        let store = destination.idle()?;
        if self.staging.is_none()
            && !replaces
            && store.call(Request::Exists(vec![key.clone()]))? != Reply::Int(0)
        {
            return Ok(Progress::Done(Outcome::Existing));
        }
        let staging = self.staging.get_or_insert_with(|| StagingKey::new(key.clone()));
        staging.add(store, steps)?;
        if *more {
            return Ok(Progress::Partial);
        }
        let outcome = match staging.commit(store, expiry(), replaces, features)? {
            Some(outcome) => outcome,
            None if Timestamp::now().has_reached(*expires_at) => Outcome::Expired,
            None => return Err(staging::evicted()),
        };
        self.staging = None;
        Ok(Progress::Done(outcome))
    }

    fn can_restore(&mut self, key: &[u8], destination: &mut Destination) -> Result<bool> {
        match self.can_restore {
            Some(can) => Ok(can),
            None => Ok(*self.can_restore.insert(restore::is_allowed(destination.idle()?, key)?)),
        }
    }

    fn features(&mut self, key: &[u8], destination: &mut Destination) -> Result<Features> {
        let is_dry_run = destination.policy.dry_run;
        match self.features {
            Some(features) => Ok(features),
            None => Ok(*self.features.insert(Features::of(destination.idle()?, key, is_dry_run)?)),
        }
    }
}

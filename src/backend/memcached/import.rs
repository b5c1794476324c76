//! Stores records in memcached, which holds only strings.

use std::mem::take;
use std::time::Duration;

use super::capacity::item_size;
use super::restart::StartTimes;
use crate::backend::records::{Destination, Importer, Policy, Progress};
use crate::backend::{Driver, RawStats};
use crate::model::record::{Content, Record, Timestamp};
use crate::model::{Error, Result};
use crate::syntax::format_size;

const LAST_EXPIRY: Duration = Duration::from_secs(i32::MAX as u64);

struct MemcachedImporter {
    /// The lowest `item_size_max` of the nodes. Only a dry run needs it, as it cannot try a store.
    item_size_max: Option<u64>,
    /// From before the first write.
    start_times: StartTimes,
}

pub fn start(store: &mut dyn Driver, policy: Policy) -> Result<Box<dyn Importer>> {
    if store.home_of(b"any key")?.is_none() {
        return Err(Error::usage(
            "the URL does not say which node of the pool each key belongs on",
        )
        .try_this("add ?hash=NAME to the URL, for the hash of your application's client"));
    }
    let settings =
        if policy.dry_run { store.stats_of_primaries(Some("settings"))? } else { Vec::new() };
    let item_size_max = settings.iter().filter_map(|(_, node)| node.get("item_size_max")).min();
    Ok(Box::new(MemcachedImporter { item_size_max, start_times: StartTimes::read(store)? }))
}

impl Importer for MemcachedImporter {
    fn put(&mut self, record: &mut Record, destination: &mut Destination) -> Result<Progress> {
        let Record { key, expires_at, content, .. } = record;
        let Content::String { value, flags } = content else {
            let name = content.key_type().map(|found| found.name().to_owned()).unwrap_or_default();
            return Err(Error::usage(format!("memcached cannot hold a {name}")));
        };
        if destination.policy.dry_run {
            self.check_limits(item_size(key, value, *flags), *expires_at)?;
            destination.send_dry_run(key)?;
        } else {
            destination.send_string(take(key), take(value), *flags, *expires_at)?;
        }
        Ok(Progress::Sent)
    }

    /// A proxy's clock says nothing of the servers behind it.
    fn server_times(&self, destination: &mut Destination) -> Option<Vec<Timestamp>> {
        let time = |stats: &RawStats| {
            let is_server =
                stats.text("pointer_size").is_some() && stats.text("proxy_conn_requests").is_none();
            let seconds: u32 = stats.get("time").filter(|_| is_server)?;
            Some(Timestamp(0).after(Duration::from_secs(seconds.into())))
        };
        let nodes = destination.idle().ok()?.stats_of_primaries(None).ok()?;
        nodes.iter().map(|(_, stats)| time(stats)).collect()
    }

    fn confirm(&mut self, destination: &mut Destination) -> Result<()> {
        self.start_times.check_unchanged(destination.idle()?)
    }
}

impl MemcachedImporter {
    fn check_limits(&self, size: u64, expires_at: Option<Timestamp>) -> Result<()> {
        if let Some(limit) = self.item_size_max.filter(|limit| size > *limit).map(format_size) {
            return Err(Error::usage(format!(
                "the value is too large for this memcached, whose limit is {limit}"
            )));
        }
        if expires_at > Some(Timestamp(0).after(LAST_EXPIRY)) {
            return Err(Error::usage("memcached cannot hold an expiry after January 2038"));
        }
        Ok(())
    }
}

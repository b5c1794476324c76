//! Finds the keys that differ by comparing both ends, and has the mirror copy or delete them.

use std::mem::take;

use super::mirror::Mirror;
use super::spilling_set::SpillingSet;
use crate::archive::Databases;
use crate::backend::records::Batch;
use crate::backend::{Client, Scan};
use crate::model::Result;
use crate::model::record::{Content, Timestamp};
use crate::net::interrupt;
use crate::tools::Progress;
use crate::tools::records::compare::{
    Comparison, Finding, HERE, KeyId, Sides, Verdict, by_database,
};
use crate::tools::records::lookup::Lookup;
use crate::tools::records::source::Source;

/// Called every thousand keys or so, and may copy other keys.
pub type Meanwhile<'a> = &'a mut dyn FnMut(&mut Mirror) -> Result<()>;

/// The differences that the last comparison found.
///
/// Some outlast a copy, as with a key that the destination cannot hold. Finding those again does
/// not mean that the source is in use.
#[derive(Default)]
pub struct Reconciler {
    known: SpillingSet,
}

impl Reconciler {
    /// As `all`, but an empty destination needs no comparison.
    pub fn first(&mut self, mirror: &mut Mirror, meanwhile: Meanwhile) -> Result<()> {
        let query = Scan { pattern: mirror.scope.keys.pattern.clone(), ..Scan::default() };
        if mirror.scope.all_databases || has_keys(&mut mirror.destination, &query)? {
            return self.all(mirror, meanwhile);
        }
        let is_whole = query.pattern.behind(&mirror.source.target().prefix).matches_everything();
        let expected = is_whole.then(|| mirror.source.count_items()).flatten();
        mirror.tracker.progress = Progress::new("transferring", expected);
        let mut keys = Vec::new();
        for page in mirror.source.scan(&query)? {
            keys.extend(page?.into_iter().map(|info| KeyId { database: None, name: info.key }));
            if keys.len() >= mirror.chunk_size() {
                copy(mirror, take(&mut keys), meanwhile)?;
            }
        }
        copy(mirror, keys, meanwhile)
    }

    /// Covers every change that was made before the call. No key is deleted unless both ends were
    /// listed completely, and the source, asked for that key, still lacks it.
    pub fn all(&mut self, mirror: &mut Mirror, meanwhile: Meanwhile) -> Result<()> {
        let mut sources = [
            Source::server(&mut mirror.source, &mirror.scope, None)?,
            Source::server(&mut mirror.destination, &mirror.scope, None)?,
        ];
        if let Databases::All(all) = &sources[HERE].header.databases {
            mirror.add_databases(all.iter().copied());
        }
        let expected = sources.iter().map(|side| side.expected).sum();
        mirror.tracker.progress = Progress::new("comparing", expected);
        mirror.left_out.clear_all();
        let mut sides = Sides::new(&mirror.rules);
        sides.read(&mut sources, |side, batch| {
            mirror.tracker.progress.advance(batch.records.len() as u64);
            if side == HERE {
                mirror.inventory.add(batch)?;
                drop_flags(mirror, batch);
            }
            meanwhile(mirror)
        })?;
        mirror.tracker.progress = Progress::new("transferring", None);
        mirror.only_there = self.repair(mirror, sides.compare()?, meanwhile)?;
        Ok(())
    }

    /// As `all`, for these keys alone.
    pub fn some(&mut self, mirror: &mut Mirror, keys: Vec<KeyId>) -> Result<()> {
        let mut sides = Sides::new(&mirror.rules);
        let mut lookups = [&mirror.source, &mirror.destination].map(Lookup::new);
        sides.read_named(&mut lookups, keys, |_| {})?;
        interrupt::shielded(|| self.repair(mirror, sides.compare()?, &mut |_| Ok(())).map(drop))
    }

    /// Returns the number of keys that are only at the destination, and stay there.
    fn repair(
        &mut self,
        mirror: &mut Mirror,
        comparison: Comparison,
        meanwhile: Meanwhile,
    ) -> Result<u64> {
        let (known, mut keys, mut kept) = (take(&mut self.known), Vec::new(), 0);
        let soon = Timestamp::now().after(mirror.rules.tolerance);
        for finding in comparison {
            let Finding { key, versions: [here, there], verdict } = finding?;
            let differs_in_ttl = match &verdict {
                Verdict::Equal => continue,
                Verdict::Different(all) => all.iter().any(|(name, _)| *name == "ttl"),
                Verdict::Unreadable => false,
            };
            let is_gone = here.is_none() && matches!(verdict, Verdict::Different(_));
            if is_gone && !mirror.inventory.deletions.allow(key.database, &key.name)? {
                kept += 1;
                continue;
            }
            let expiry = here.as_ref().filter(|_| differs_in_ttl).map(|it| it.expires_at);
            let difference =
                (&key, here.as_ref().map(|it| &it.value), expiry.flatten().map(|it| it.0));
            let has_expired = is_gone && there.is_some_and(|it| soon.has_reached(it.expires_at));
            mirror.is_active |= !has_expired && !known.contains(difference)?;
            self.known.insert(difference)?;
            keys.push(key);
            if keys.len() >= mirror.chunk_size() {
                copy(mirror, take(&mut keys), meanwhile)?;
            }
        }
        copy(mirror, keys, meanwhile).map(|()| kept)
    }
}

/// Copying these keys does not count as activity at the source.
pub fn copy(mirror: &mut Mirror, keys: Vec<KeyId>, meanwhile: Meanwhile) -> Result<()> {
    for (database, names) in by_database(keys) {
        for chunk in names.chunks(mirror.chunk_size()) {
            interrupt::check()?;
            let was_active = std::mem::replace(&mut mirror.is_active, true);
            let copied = mirror.copy(database, chunk.to_vec());
            mirror.is_active = was_active;
            copied?;
            mirror.tracker.progress.advance(chunk.len() as u64);
            meanwhile(mirror)?;
        }
    }
    Ok(())
}

fn has_keys(client: &mut Client, query: &Scan) -> Result<bool> {
    let mut pages = client.scan(query)?;
    Ok(pages.find(|page| !page.as_ref().is_ok_and(Vec::is_empty)).transpose()?.is_some())
}

/// Flags that the copy drops are no difference.
fn drop_flags(mirror: &Mirror, batch: &mut Batch) {
    if mirror.policy.drop_flags && !mirror.destination.capabilities().flags {
        for record in &mut batch.records {
            if let Content::String { flags, .. } = &mut record.content {
                *flags = 0;
            }
        }
    }
}

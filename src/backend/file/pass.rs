//! One pass over the files that together hold a keyspace: as a scan, or as an export.

use std::collections::{BTreeSet, HashMap};
use std::hash::BuildHasher;
use std::mem::replace;
use std::sync::mpsc;

use foldhash::quality::RandomState;

use super::reader::{FileReader, Key};
use crate::backend::records::Batcher;
use crate::backend::staging_key::is_staging_key;
use crate::backend::transport::merged_scan::in_background;
use crate::backend::{Details, Pages, Scan};
use crate::model::record::Timestamp;
use crate::model::{Error, KeyInfo, Result};
use crate::rdb::{Measure, Purpose};
use crate::syntax::{Glob, quote_if_needed};

/// A page has the matches among this many keys.
const PAGE: usize = 2000;
/// How many keys of each file are looked for in the files after it.
const SAMPLED_KEYS: usize = 1000;

/// The files with their names. Each is opened when its turn comes.
pub type FileReaders = Box<dyn Iterator<Item = Result<(String, FileReader)>> + Send>;

/// The databases that an export takes.
#[derive(Clone, Copy)]
pub enum Databases<'a> {
    One(u32),
    /// Each key keeps its database's number.
    Numbered(&'a [u32]),
}

/// Hands over each key with the position of its file, and returns what the files hold besides.
#[inline]
pub fn each_key(
    readers: FileReaders,
    mut visit: impl FnMut(usize, Key) -> Result<()>,
) -> Result<BTreeSet<String>> {
    let (mut extras, mut overlap) = (BTreeSet::new(), Overlap::default());
    for (file, opened) in readers.enumerate() {
        let (name, mut reader) = opened?;
        overlap.names.push(name);
        let mut count = 0;
        while let Some(key) = reader.next_key()? {
            if file > 0 || count < SAMPLED_KEYS {
                overlap.check(file, &key, count < SAMPLED_KEYS)?;
            }
            count += 1;
            visit(file, key)?;
        }
        extras.extend(reader.extras());
    }
    Ok(extras)
}

/// Lists the keys on a thread of its own.
pub fn scan(readers: FileReaders, database: u32, query: Scan) -> Result<Pages> {
    let (sender, pages) = mpsc::sync_channel(4);
    in_background(move || {
        let (mut page, mut seen) = (Vec::with_capacity(PAGE), 0);
        let send = |page| sender.send(page).map_err(|_| Error::interrupted());
        let wants_only_names = query.key_type.is_none() && query.details == Details::default();
        let has_type = |measure: &Measure| {
            query.key_type.as_ref().is_none_or(|wanted| wanted.is_named_as(&measure.key_type))
        };
        let ended = each_key(readers, |_, key| {
            let metadata = key.metadata;
            let is_wanted = metadata.database == database && query.pattern.matches(key.name());
            match is_wanted.then(|| key.name().to_vec()) {
                None => drop(key.skip()?),
                Some(name) if wants_only_names => {
                    if key.skip()? {
                        page.push(KeyInfo { key: name, ..KeyInfo::default() });
                    }
                }
                Some(name) => {
                    if let Some(measure) = key.measure(query.sized_for)?.filter(has_type) {
                        page.push(metadata.info(name, measure));
                    }
                }
            }
            seen += 1;
            match seen % PAGE {
                0 => send(Ok(replace(&mut page, Vec::with_capacity(PAGE)))),
                _ => Ok(()),
            }
        });
        // Sending fails only once the scan has been dropped.
        let _ = send(Ok(page)).and_then(|()| ended.map(drop).or_else(|error| send(Err(error))));
    })?;
    Ok(Box::new(pages.into_iter()))
}

pub fn export(
    readers: FileReaders,
    databases: Databases,
    pattern: &Glob,
    out: &mut Batcher,
) -> Result<()> {
    let start = Timestamp::now();
    let extras = each_key(readers, |_, key| {
        let (metadata, ends_input) = (key.metadata, key.ends_input());
        let is_selected = match databases {
            Databases::One(number) => metadata.database == number,
            Databases::Numbered(all) => all.contains(&metadata.database),
        };
        // The expired keys of an archive are handed over, so that `import` can count them.
        let is_gone =
            !key.is_in_archive() && (metadata.has_expired() || is_staging_key(key.name()));
        if !is_selected || is_gone || !pattern.matches(key.name()) {
            key.skip()?;
        } else {
            if let Databases::Numbered(_) = databases {
                out.select(metadata.database)?;
            }
            copy(key, start, out)?;
        }
        if ends_input { out.flush() } else { Ok(()) }
    })?;
    out.pass_over(extras);
    Ok(())
}

/// `earlier` is any time that has passed, and spares most keys a look at the clock.
pub fn copy(key: Key, earlier: Timestamp, out: &mut Batcher) -> Result<()> {
    // If the clock of the machine that wrote the file was ahead of ours, TTLs would grow by that much.
    let written_at = key.metadata.written_at.filter(|then| *then > earlier);
    let ahead = written_at.map_or(0, |then| then.0.saturating_sub(Timestamp::now().0));
    key.read(Purpose::Copy, &mut |mut record| {
        if ahead > 0 {
            record.reschedule(|expiry| Timestamp(expiry.0.saturating_sub(ahead)));
        }
        let has_more = record.more;
        out.push(record)?;
        if has_more { out.flush() } else { Ok(()) }
    })
}

/// Notices a replica's dump or another day's among the files, whose keys would count twice.
#[derive(Default)]
struct Overlap {
    names: Vec<String>,
    hasher: RandomState,
    /// The file of each sampled key, by the key's hash.
    files: HashMap<u64, usize, RandomState>,
}

impl Overlap {
    fn check(&mut self, file: usize, key: &Key, is_sampled: bool) -> Result<()> {
        let hash = self.hasher.hash_one((key.metadata.database, key.name()));
        match self.files.get(&hash) {
            Some(&earlier) if earlier != file => {
                let (names, key) = (&self.names, quote_if_needed(key.name()));
                let why = format!(
                    "{} and {} both have the key `{key}`, so they are not parts of one keyspace",
                    names[earlier], names[file]
                );
                return Err(Error::incomplete(why)
                    .try_this("take one dump of each primary, while no slot is being moved"));
            }
            None if is_sampled => drop(self.files.insert(hash, file)),
            _ => {}
        }
        Ok(())
    }
}

//! Reads all the keys under the prefix: from the store, or under `--snapshot` from its dumps.

use super::file::pass::{self, Databases, FileReaders};
use super::file::snapshot;
use super::records::Batcher;
use super::{Driver, Pages, Scan, guard};
use crate::archive;
use crate::model::{Error, KeyInfo, Result};
use crate::syntax::Glob;

pub fn scan(store: &mut dyn Driver, query: &Scan) -> Result<Pages> {
    let prefix = store.target().prefix.clone();
    let query = Scan { pattern: query.pattern.behind(&prefix), ..query.clone() };
    let pages = match dumps(store)? {
        Some(dumps) => pass::scan(dumps, store.target().database, query)?,
        None => store.scan(&query)?,
    };
    if prefix.is_empty() {
        return Ok(pages);
    }
    let strip = move |mut page: Vec<KeyInfo>| {
        page.retain_mut(|info| guard::strip_key(&mut info.key, &prefix));
        page
    };
    Ok(Box::new(pages.map(move |page| page.map(&strip))))
}

pub fn export(
    store: &mut dyn Driver,
    databases: &archive::Databases,
    pattern: &Glob,
    out: &mut Batcher,
) -> Result<()> {
    out.prefix.clone_from(&store.target().prefix);
    let pattern = pattern.behind(&out.prefix);
    let databases = match databases {
        archive::Databases::One { .. } => Databases::One(store.target().database),
        archive::Databases::All(all) => Databases::Numbered(all),
    };
    match (dumps(store)?, databases) {
        (Some(dumps), _) => pass::export(dumps, databases, &pattern, out),
        (None, Databases::One(_)) => store.export(&pattern, out),
        (None, Databases::Numbered(all)) => store.export_databases(all, &pattern, out),
    }
}

pub fn copy_dump(
    store: &mut dyn Driver,
    write: impl FnMut(&[u8], u64) -> Result<()>,
) -> Result<u64> {
    if !store.target().prefix.is_empty() {
        return Err(Error::refused("a dump has every key, and so would reach outside the prefix"));
    }
    let dumps = store.snapshot()?;
    if store.primaries()?.len() > 1 {
        return Err(Error::usage("a dump holds one server, and this is a cluster").try_this(
            "save each primary with --node HOST:PORT into one folder, and read it as file:FOLDER",
        ));
    }
    snapshot::copy(dumps, write)
}

fn dumps(store: &mut dyn Driver) -> Result<Option<FileReaders>> {
    store.target().snapshot.then(|| store.snapshot().map(snapshot::readers)).transpose()
}

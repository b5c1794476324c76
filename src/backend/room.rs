//! How many more items a server can take before it evicts.

use std::ops::RangeInclusive;

use super::figures;
use crate::model::{Kind, Result};
use crate::target::Target;

/// What a server adds to a key and its value, expiry included.
const REDIS_OVERHEAD: u64 = 110;
const MEMCACHED_OVERHEAD: u64 = 59;
const REDIS_CLIENT: u64 = 24 << 10;
const PAGE: u64 = 1 << 20;
/// memcached splits larger items into chunks of this size.
const LARGEST_CHUNK: u64 = PAGE / 2;
/// A memcached connection takes a value of this size to fit, however long its key.
const SURE_TO_FIT: u64 = 512;

/// The most memory that an item takes whose key and value have `size` bytes together.
pub fn footprint(kind: Kind, size: u64) -> u64 {
    let overhead = if kind == Kind::Redis { REDIS_OVERHEAD } else { MEMCACHED_OVERHEAD };
    // Both round up to classes of size that lie about a quarter apart.
    (size + overhead) * 5 / 4
}

/// What a connection with `in_flight` bytes on their way takes from the room for items.
pub fn connection_footprint(kind: Kind, in_flight: u64) -> u64 {
    if kind == Kind::Redis { REDIS_CLIENT + in_flight } else { 0 }
}

/// Whether a connection sends a `set` of this size as two commands, until it has seen one fit.
pub fn needs_trial_store(kind: Kind, size: u64) -> bool {
    kind == Kind::Memcached && size > SURE_TO_FIT
}

/// The bytes that the one server at `target` has free for items of these sizes, if it will say.
pub fn spare(target: &Target, sizes: &RangeInclusive<u64>) -> Result<Option<u64>> {
    match target.kind {
        Kind::Redis => {
            let memory = figures(target.clone(), Some("memory"))?;
            let limit = ["maxmemory", "total_system_memory"]
                .into_iter()
                .find_map(|name| memory.get::<u64>(name).filter(|limit| *limit > 0));
            Ok(limit.zip(memory.get("used_memory")).map(|(limit, used)| limit.saturating_sub(used)))
        }
        Kind::Memcached => spare_in_slabs(target, sizes),
    }
}

/// A page that memcached has given to one class of size is no use to items of another.
fn spare_in_slabs(target: &Target, sizes: &RangeInclusive<u64>) -> Result<Option<u64>> {
    let (general, slabs) =
        (figures(target.clone(), None)?, figures(target.clone(), Some("slabs"))?);
    let fitting = (sizes.start() + MEMCACHED_OVERHEAD).min(LARGEST_CHUNK)
        ..=footprint(Kind::Memcached, *sizes.end()) + 8;
    let free_chunks = slabs.0.iter().filter_map(|(name, _)| {
        let class = name.strip_suffix(":chunk_size")?;
        let size = slabs.get(name).filter(|size| fitting.contains(size))?;
        Some(slabs.get::<u64>(&format!("{class}:free_chunks"))?.saturating_mul(size))
    });
    let free_pages = general.get::<u64>("slab_global_page_pool").unwrap_or(0).saturating_mul(PAGE);
    let reusable = free_chunks.fold(free_pages, u64::saturating_add);
    let limit = general.get::<u64>("limit_maxbytes");
    let taken = slabs.get("total_malloced");
    Ok(limit.zip(taken).map(|(limit, taken)| limit.saturating_sub(taken).saturating_add(reusable)))
}

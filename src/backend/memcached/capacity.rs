//! How much more a memcached server can take before it evicts.

use std::ops::RangeInclusive;

use crate::backend::RawStats;

/// An item's header, CAS token and terminators.
pub const ITEM_OVERHEAD: u64 = 59;
const PAGE: u64 = 1 << 20;
/// memcached splits larger items into chunks of this size.
const LARGEST_CHUNK: u64 = PAGE / 2;

/// What counts against `item_size_max`. Flags take room only when they are not 0.
pub fn item_size(key: &[u8], value: &[u8], flags: u32) -> u64 {
    let flags = if flags == 0 { 0 } else { size_of_val(&flags) };
    ITEM_OVERHEAD + (key.len() + value.len() + flags) as u64
}

/// A page that memcached has given to one class of size is no use to items of another.
pub fn free_memory(
    general: &RawStats,
    slabs: &RawStats,
    sizes: &RangeInclusive<u64>,
) -> Option<u64> {
    let fitting = (sizes.start() + ITEM_OVERHEAD).min(LARGEST_CHUNK)
        ..=(sizes.end() + ITEM_OVERHEAD) * 5 / 4 + 8;
    let free_chunks = slabs.iter().filter_map(|(name, _)| {
        let class = name.strip_suffix(":chunk_size")?;
        let size = slabs.get(name).filter(|size| fitting.contains(size))?;
        Some(slabs.get::<u64>(&format!("{class}:free_chunks"))?.saturating_mul(size))
    });
    let free_pages = general.get::<u64>("slab_global_page_pool").unwrap_or(0).saturating_mul(PAGE);
    let reusable = free_chunks.fold(free_pages, u64::saturating_add);
    let limit = general.get::<u64>("limit_maxbytes");
    let taken = slabs.get("total_malloced");
    limit.zip(taken).map(|(limit, taken)| limit.saturating_sub(taken).saturating_add(reusable))
}

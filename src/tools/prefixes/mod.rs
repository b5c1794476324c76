//! Groups keys by the prefixes of their names.

pub mod segments;
pub mod tree;

/// The key with `*` in the place of each id.
pub fn pattern_of(key: &[u8]) -> Vec<u8> {
    let mut pattern = Vec::new();
    segments::segments(key).for_each(|segment| segment.write_to(&mut pattern));
    pattern
}

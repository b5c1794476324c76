//! The bounds on one value. `docs/decoding.md` states them for users.

use super::error::{Fault, Result};

/// Levels of nesting. Parsers and renderers recurse this deep, on a stack of 2 MB at the least.
pub const MAX_DEPTH: usize = 512;
/// Bytes after decompression, and bytes of text in the tree.
pub const MAX_SIZE: usize = 256_000_000;
/// Values in the tree, map keys included.
pub const MAX_VALUES: usize = 20_000_000;
/// Layers of compression around one value.
pub const MAX_LAYERS: usize = 4;

/// The depth of the values inside a container that lies at `depth`.
pub fn deeper(depth: usize) -> Result<usize> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(Fault::TooDeep) }
}

pub fn check_size(size: usize) -> Result<()> {
    if size <= MAX_SIZE { Ok(()) } else { Err(Fault::TooLarge) }
}

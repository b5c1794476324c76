//! The bounds on one value. `docs/decoding.md` states them for users.

use std::cell::Cell;
use std::fmt;

/// Levels of nesting. Parsers and renderers recurse this deep, on a stack of 2 MB at the least.
pub const MAX_DEPTH: usize = 512;
/// Bytes after decompression, and bytes of text in the tree.
pub const MAX_SIZE: usize = 256_000_000;
/// Values in the tree, map keys included.
pub const MAX_VALUES: usize = 20_000_000;
/// Wrappers around one value, and serializations inside each other's strings.
pub const MAX_LAYERS: usize = 4;

/// The limit that a value exceeds.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Depth,
    Size,
    Values,
    Layers,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Depth => write!(f, "nested deeper than {MAX_DEPTH} levels"),
            Self::Size => write!(f, "larger than {} MB when decoded", MAX_SIZE / 1_000_000),
            Self::Values => write!(f, "more than {} million values", MAX_VALUES / 1_000_000),
            Self::Layers => write!(f, "wrapped or compressed more than {MAX_LAYERS} times"),
        }
    }
}

/// The depth of the values inside a container that lies at `depth`.
pub fn deeper(depth: usize) -> Result<usize, Limit> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(Limit::Depth) }
}

pub fn check_size(size: usize) -> Result<(), Limit> {
    if size <= MAX_SIZE { Ok(()) } else { Err(Limit::Size) }
}

/// The bytes that may still be decompressed for one value, over all its layers and strings.
pub struct Budget(Cell<usize>);

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self(Cell::new(bytes))
    }

    pub fn left(&self) -> usize {
        self.0.get()
    }

    pub fn spend(&self, bytes: usize) -> Result<(), Limit> {
        self.0.set(self.left().checked_sub(bytes).ok_or(Limit::Size)?);
        Ok(())
    }
}

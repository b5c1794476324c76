//! Groups keys by the prefixes of their names.

pub mod segments;
pub mod tree;

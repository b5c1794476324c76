//! What `export`, `import`, `transfer` and `diff` share.

pub mod compare;
pub mod copy;
pub mod databases;
pub mod ends;
pub mod lookup;
pub mod sorter;
pub mod source;
pub mod spill;
pub mod summary;

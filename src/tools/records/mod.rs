//! What `export`, `import`, `transfer` and `diff` share.

pub mod copy;
pub mod databases;
pub mod ends;
pub mod source;
pub mod summary;

//! Finds the keys that a tool works on, and lists them.

pub mod denied;
pub mod filters;
pub mod key_scan;
pub mod rows;
mod unknown_idle;

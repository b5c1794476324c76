//! What the tools that read whole keys share.

pub mod copy;
pub mod source;
pub mod summary;

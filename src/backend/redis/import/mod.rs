//! Stores records in Redis.

pub mod features;
pub mod script;
pub mod staging;
pub mod steps;

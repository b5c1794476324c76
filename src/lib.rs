//! One tool for memcached, Redis and Valkey. `docs/architecture.md` explains how the parts fit.

pub mod commands;
pub mod decode;
pub mod model;
pub mod syntax;
pub mod net;
pub mod target;
pub mod backend;

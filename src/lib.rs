//! One tool for memcached, Redis and Valkey. `docs/architecture.md` explains how the parts fit.

pub mod archive;
pub mod backend;
pub mod commands;
pub mod decode;
pub mod engine;
pub mod frontend;
pub mod model;
pub mod net;
pub mod rdb;
pub mod render;
pub mod sandbox;
pub mod signals;
pub mod syntax;
pub mod target;
pub mod tools;

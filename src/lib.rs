//! One tool for memcached, Redis and Valkey. `docs/architecture.md` explains how the parts fit.

pub mod decode;

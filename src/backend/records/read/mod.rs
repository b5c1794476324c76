//! Turns the keys of a backend into batches of records.

mod memcached;
mod outbox;
mod pages;
mod redis;
mod shapes;
mod stream;

pub use outbox::{Batch, Outbox};

use crate::backend::Backend;
use crate::model::{Kind, Result};
use crate::syntax::Glob;

/// Puts every matching key in the outbox. A key that is gone before it is read is passed over.
pub fn read(backend: &mut dyn Backend, pattern: &Glob, out: &mut Outbox) -> Result<()> {
    match backend.kind() {
        Kind::Redis => redis::read(backend, pattern, out),
        Kind::Memcached => memcached::read(backend, pattern, out),
    }
}

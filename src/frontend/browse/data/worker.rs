//! A thread whose work is interrupted when it is no longer wanted.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use crate::model::{Error, Result};
use crate::net::interrupt;

/// Dropping it acts on the work as Ctrl-C would, and does not wait.
pub struct Worker(Arc<AtomicBool>);

impl Worker {
    pub fn start(work: impl FnOnce() + Send + 'static) -> Result<Self> {
        let worker = Self(Arc::default());
        let is_cancelled = worker.0.clone();
        let started = thread::Builder::new().spawn(move || {
            interrupt::also_when(is_cancelled);
            work();
        });
        started.map(|_| worker).map_err(|error| Error::local("start a thread", &error))
    }

    pub fn cancel(&self) {
        self.0.store(true, SeqCst);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.cancel();
    }
}

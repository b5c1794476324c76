//! A server's health, in the same words for Redis and memcached.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::node::{self, Node};
use crate::model::Result;
use crate::target::Target;

/// The counters run from the server's start.
#[derive(Clone, Debug, Default)]
pub struct Vitals {
    /// Its name and version.
    pub software: String,
    pub uptime: Duration,
    /// How long the server took to give these figures.
    pub latency: Duration,
    pub operations: u64,
    pub hits: u64,
    pub misses: u64,
    /// In the target's database.
    pub items: u64,
    pub memory: u64,
    pub memory_limit: Option<u64>,
    /// What the process holds beyond `memory`.
    pub wasted_memory: u64,
    pub eviction: Eviction,
    pub evictions: u64,
    pub connections: u64,
    pub connection_limit: Option<u64>,
    pub refused_connections: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub slab_classes: Vec<SlabClass>,
}

/// What a full server does to make room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Eviction {
    #[default]
    Possible,
    Never,
    /// Only keys with an expiry may go, and there are none.
    NoCandidates,
}

/// The share of memcached's memory that holds items of one range of sizes.
#[derive(Clone, Debug)]
pub struct SlabClass {
    pub id: u32,
    pub chunk_size: u64,
    pub pages: u64,
    pub evictions: u64,
    /// How long its least recently used item has been idle.
    pub oldest: Duration,
}

/// Takes one server's vitals again and again, on one connection for as long as that lasts.
pub struct Probe {
    target: Target,
    node: Mutex<Option<Box<dyn Node>>>,
}

impl Probe {
    pub fn new(target: Target) -> Self {
        Self { target, node: Mutex::new(None) }
    }

    /// One round trip, which leaves out memcached's slab classes and eviction setting.
    pub fn glance(&self) -> Result<Vitals> {
        self.ask(|node| {
            let start = Instant::now();
            node.vitals().map(|vitals| Vitals { latency: start.elapsed(), ..vitals })
        })
    }

    pub fn examine(&self) -> Result<Vitals> {
        let mut vitals = self.glance()?;
        self.ask(|node| node.add_particulars(&mut vitals)).map(|()| vitals)
    }

    fn ask<T>(&self, question: impl FnOnce(&mut dyn Node) -> Result<T>) -> Result<T> {
        let mut kept = self.node.lock().unwrap_or_else(PoisonError::into_inner);
        let mut node = kept.take().unwrap_or_else(|| node::open(self.target.clone()));
        question(&mut *node).inspect(|_| *kept = Some(node))
    }
}

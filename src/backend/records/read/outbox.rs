//! Where a reader puts what it has read.

use std::mem::take;

use crate::backend::records::failure::reason_for_one_key;
use crate::model::record::{LeftOut, Record};
use crate::model::{Bytes, Error, Result};
use crate::net::interrupt;

/// What a batch or one part of a key aims to weigh at most.
pub const BATCH_WEIGHT: usize = 512 << 10;

#[derive(Default)]
pub struct Batch {
    pub records: Vec<Record>,
    pub left_out: Vec<LeftOut>,
}

/// Gathers records, and hands them on in batches of bounded number and weight.
pub struct Outbox {
    batch: Batch,
    weight: usize,
    pub(super) most_keys: usize,
    deliver: Box<dyn FnMut(Batch) -> Result<()> + Send>,
}

impl Outbox {
    pub fn new(
        most_keys: usize,
        deliver: impl FnMut(Batch) -> Result<()> + Send + 'static,
    ) -> Self {
        Self { batch: Batch::default(), weight: 0, most_keys, deliver: Box::new(deliver) }
    }

    pub fn push(&mut self, record: Record) -> Result<()> {
        self.weight += record.key.len() + record.content.weight();
        self.batch.records.push(record);
        if self.weight >= BATCH_WEIGHT || self.batch.records.len() >= self.most_keys {
            self.flush()?;
        }
        Ok(())
    }

    /// It fails at Ctrl-C, so every batch is a place to stop.
    pub fn flush(&mut self) -> Result<()> {
        if !self.batch.records.is_empty() || !self.batch.left_out.is_empty() {
            self.weight = 0;
            (self.deliver)(take(&mut self.batch))?;
        }
        interrupt::check()
    }

    pub(super) fn leave_out(&mut self, key: Bytes, reason: impl Into<String>) -> Result<()> {
        self.batch.left_out.push(LeftOut { key, reason: reason.into() });
        if self.batch.left_out.len() >= self.most_keys { self.flush() } else { Ok(()) }
    }

    /// Leaves the key out, unless the error ends the job.
    pub(super) fn failed(&mut self, key: Bytes, error: Error) -> Result<()> {
        self.leave_out(key, reason_for_one_key(error)?)
    }
}

//! Collects the records that a store reads into batches.

use std::mem::replace;

use super::failure::reason_for_one_key;
use crate::backend::guard::strip_key;
use crate::model::record::{LeftOut, Record};
use crate::model::{Bytes, Error, Result};
use crate::net::interrupt;

/// The target size, in bytes, of a batch and of one page of a large key.
pub const BATCH_WEIGHT: usize = 512 << 10;

/// The most keys of a batch.
pub const BATCH_KEYS: usize = 1000;

#[derive(Default)]
pub struct Batch {
    pub records: Vec<Record>,
    pub left_out: Vec<LeftOut>,
    /// Of its keys, in an export of several databases.
    pub database: Option<u32>,
    /// What a dump holds besides keys, such as "the function library x".
    pub passed_over: Vec<String>,
}

/// Gathers records, and hands them on in batches of bounded number and weight.
pub struct Batcher {
    batch: Batch,
    weight: usize,
    pub(in crate::backend) most_keys: usize,
    /// Stripped from every key.
    pub(in crate::backend) prefix: Bytes,
    deliver: Box<dyn FnMut(Batch) -> Result<()> + Send>,
}

impl Batcher {
    pub fn new(
        most_keys: usize,
        deliver: impl FnMut(Batch) -> Result<()> + Send + 'static,
    ) -> Self {
        Self {
            batch: Batch::default(),
            weight: 0,
            most_keys,
            prefix: Bytes::new(),
            deliver: Box::new(deliver),
        }
    }

    pub fn push(&mut self, mut record: Record) -> Result<()> {
        strip_key(&mut record.key, &self.prefix);
        self.weight += record.key.len() + record.content.weight();
        self.batch.records.push(record);
        if self.weight >= BATCH_WEIGHT || self.batch.records.len() >= self.most_keys {
            self.flush()?;
        }
        Ok(())
    }

    /// Whether batches are small, as under `--rate`. A key should then not be read long before it
    /// is written.
    pub(in crate::backend) fn is_paced(&self) -> bool {
        self.most_keys < BATCH_KEYS
    }

    /// Fails after Ctrl-C, so a reader stops at its next batch.
    pub fn flush(&mut self) -> Result<()> {
        let Batch { records, left_out, passed_over, database } = &self.batch;
        if !records.is_empty() || !left_out.is_empty() || !passed_over.is_empty() {
            let next = Batch { database: *database, ..Batch::default() };
            self.weight = 0;
            (self.deliver)(replace(&mut self.batch, next))?;
        }
        interrupt::check()
    }

    /// The keys from now on are of this database.
    pub(in crate::backend) fn select(&mut self, database: u32) -> Result<()> {
        if self.batch.database != Some(database) {
            self.flush()?;
            self.batch.database = Some(database);
        }
        Ok(())
    }

    pub(in crate::backend) fn pass_over(&mut self, extras: impl IntoIterator<Item = String>) {
        self.batch.passed_over.extend(extras);
    }

    pub(in crate::backend) fn leave_out(
        &mut self,
        mut key: Bytes,
        reason: impl Into<String>,
    ) -> Result<()> {
        strip_key(&mut key, &self.prefix);
        self.batch.left_out.push(LeftOut { key, reason: reason.into() });
        if self.batch.left_out.len() >= self.most_keys { self.flush() } else { Ok(()) }
    }

    /// Leaves the key out, unless the error ends the job.
    pub(in crate::backend) fn failed(&mut self, key: Bytes, error: Error) -> Result<()> {
        self.leave_out(key, reason_for_one_key(error)?)
    }
}

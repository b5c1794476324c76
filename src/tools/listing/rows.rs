//! Prints the keys of a scan.

use super::denied::Denied;
use super::key_scan::KeyScan;
use crate::model::{Exit, KeyInfo, Reply, Result};
use crate::render::{Listing, Printer};
use crate::tools::cells;

/// What is shown of each key. The value is the number of columns.
#[derive(Clone, Copy)]
pub enum Columns {
    Name = 1,
    Long = 4,
    LongWithIdle = 5,
}

pub struct Rows<'a> {
    listing: Listing<'a>,
    /// How many of the columns are shown.
    width: usize,

    denied: Denied,
}

impl<'a> Rows<'a> {
    pub fn new(out: &'a mut Printer, columns: Columns) -> Self {
        let width = columns as usize;
        let listing = Listing::new(out, &["key", "type", "ttl", "bytes", "idle"][..width]);
        Self { listing, width, denied: Denied::default() }
    }

    fn push(&mut self, batch: Vec<KeyInfo>) -> Result<()> {
        for info in batch {
            if self.width == 1 {
                self.listing.push(&mut [Reply::Text(info.key)])?;
                continue;
            }
            self.denied.notice(&info);
            let mut row = [
                Reply::Text(info.key),
                cells::key_type(info.key_type.as_ref()),
                cells::ttl(info.ttl),
                info.bytes.map_or(Reply::Nil, cells::size),
                info.idle.map_or(Reply::Nil, cells::seconds),
            ];
            self.listing.push(&mut row[..self.width])?;
        }
        self.listing.flush()
    }

    /// Lists the keys as the scan finds them, and returns their number and the exit code.
    pub fn stream(mut self, mut scan: KeyScan, limit: Option<usize>) -> Result<(u64, Exit)> {
        let listed = scan.each_batch(limit, |batch, progress| {
            // Keys that scroll by are progress enough, and a bar would garble them.
            if self.listing.is_live() && !batch.is_empty() {
                progress.hide();
            }
            self.push(batch)
        });
        let exit = scan.unknown_idle.exit();
        // The bar goes before a table is drawn.
        drop(scan);
        Ok((self.finish_after(listed)?, exit))
    }

    pub fn print(mut self, keys: Vec<KeyInfo>) -> Result<()> {
        let listed = self.push(keys);
        self.finish_after(listed)
    }

    /// The rows are ended after a failure too, so that JSON stays valid.
    fn finish_after<T>(self, listed: Result<T>) -> Result<T> {
        if listed.is_err() && self.listing.is_empty() {
            return listed;
        }
        let finished = self.listing.finish();
        self.denied.warn();
        listed.and_then(|outcome| finished.map(|()| outcome))
    }
}

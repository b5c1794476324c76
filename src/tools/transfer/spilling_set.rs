//! A set of any size in bounded memory. It keeps 64-bit hashes, with a sorted file for the overflow.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fs::File;
use std::hash::{BuildHasher, Hash};
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::fs::FileExt;

use foldhash::quality::RandomState;

use crate::model::Result;
use crate::tools::records::spill::spool_failed;

/// What fits in a table of 9 MB.
const MOST_HELD: usize = 900_000;

#[derive(Default)]
pub struct SpillingSet {
    hasher: RandomState,
    held: HashSet<u64, RandomState>,
    /// The file, and the number of hashes in it.
    spilled: Option<(File, u64)>,
}

impl SpillingSet {
    pub fn insert(&mut self, key: impl Hash) -> Result<()> {
        self.held.insert(self.hasher.hash_one(key));
        if self.held.len() < MOST_HELD { Ok(()) } else { self.spill().map_err(spool_failed) }
    }

    pub fn contains(&self, key: impl Hash) -> Result<bool> {
        let hash = self.hasher.hash_one(key);
        Ok(self.held.contains(&hash) || self.file_has(hash).map_err(spool_failed)?)
    }

    fn file_has(&self, hash: u64) -> io::Result<bool> {
        let Some((file, count)) = &self.spilled else { return Ok(false) };
        let (mut range, mut bytes) = (0..*count, [0; 8]);
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            file.read_exact_at(&mut bytes, middle * 8)?;
            match u64::from_ne_bytes(bytes).cmp(&hash) {
                Ordering::Less => range.start = middle + 1,
                Ordering::Greater => range.end = middle,
                Ordering::Equal => return Ok(true),
            }
        }
        Ok(false)
    }

    /// Merges what is held and the old file into a new file.
    fn spill(&mut self) -> io::Result<()> {
        let mut held: Vec<_> = self.held.drain().collect();
        held.sort_unstable();
        let mut held = held.into_iter().peekable();
        let mut out = BufWriter::new(tempfile::tempfile()?);
        if let Some((mut file, count)) = self.spilled.take() {
            file.rewind()?;
            let (mut old, mut bytes) = (BufReader::new(file), [0; 8]);
            for _ in 0..count {
                old.read_exact(&mut bytes)?;
                let next = u64::from_ne_bytes(bytes);
                while let Some(hash) = held.next_if(|hash| *hash < next) {
                    out.write_all(&hash.to_ne_bytes())?;
                }
                held.next_if_eq(&next);
                out.write_all(&bytes)?;
            }
        }
        held.try_for_each(|hash| out.write_all(&hash.to_ne_bytes()))?;
        let count = out.stream_position()? / 8;
        self.spilled = Some((out.into_inner()?, count));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_keeps_each_key_once() {
        let mut set = SpillingSet::default();
        for keys in [0..500, 250..900, 800..1000] {
            set.spill().unwrap();
            keys.for_each(|key: u32| set.insert(key).unwrap());
        }
        assert_eq!(set.spilled.as_ref().unwrap().1, 900);
        assert!((0..2000_u32).all(|key| set.contains(key).unwrap() == (key < 1000)));
    }
}

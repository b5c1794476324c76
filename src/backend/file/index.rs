//! Finds single keys. The first costs a pass over the files, and the second builds an index.

use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use foldhash::quality::RandomState;

use super::dataset::Dataset;
use super::dump_file::DumpFile;
use super::pass::{copy, each_key};
use super::reader::Metadata;
use crate::backend::records::Batcher;
use crate::model::Result;
use crate::model::record::{Content, Timestamp};
use crate::rdb::{Measure, Purpose};

#[derive(Default)]
pub struct Index {
    hasher: RandomState,
    state: Mutex<IndexState>,
}

#[derive(Default)]
enum IndexState {
    #[default]
    Empty,
    /// Of the keys with this hash only, so that a one-shot needs no memory for the others.
    Partial(u64, Offsets),
    Complete(Offsets),
}

/// For each file, the hash and the offset of each key, in order.
type Offsets = Vec<Vec<(u64, u64)>>;

pub struct Found<'a> {
    pub metadata: Metadata,
    pub measure: Measure,
    file: &'a DumpFile,
    offset: u64,
}

impl Index {
    pub fn find<'a>(
        &self,
        dataset: &'a Dataset,
        database: u32,
        name: &[u8],
    ) -> Result<Option<Found<'a>>> {
        for (file, offset) in self.candidates(dataset, self.hasher.hash_one((database, name)))? {
            let file = &dataset.files[file];
            let mut reader = file.reader_at(database, offset)?;
            if let Some(key) = reader.next_key()?.filter(|key| key.name() == name) {
                let metadata = key.metadata;
                return Ok(key.measure(None)?.map(|measure| Found {
                    metadata,
                    measure,
                    file,
                    offset,
                }));
            }
        }
        Ok(None)
    }

    /// The files and offsets of the keys with this hash.
    fn candidates(&self, dataset: &Dataset, hash: u64) -> Result<Vec<(usize, u64)>> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let offsets = loop {
            *state = match &*state {
                IndexState::Complete(offsets) => break offsets,
                IndexState::Partial(only, offsets) if *only == hash => break offsets,
                IndexState::Empty => IndexState::Partial(hash, self.build(dataset, Some(hash))?),
                IndexState::Partial(..) => {
                    dataset.files.iter().try_for_each(DumpFile::make_seekable)?;
                    IndexState::Complete(self.build(dataset, None)?)
                }
            };
        };
        let in_file = |(file, keys): (usize, &Vec<(u64, u64)>)| {
            let start = keys.partition_point(|key| key.0 < hash);
            let equal = keys[start..].iter().take_while(|key| key.0 == hash);
            equal.map(|key| (file, key.1)).collect::<Vec<_>>()
        };
        Ok(offsets.iter().enumerate().flat_map(in_file).collect())
    }

    fn build(&self, dataset: &Dataset, only: Option<u64>) -> Result<Offsets> {
        let mut offsets = vec![Vec::new(); dataset.files.len()];
        each_key(dataset.readers(), |file, key| {
            let Metadata { database, offset, .. } = key.metadata;
            let hash = self.hasher.hash_one((database, key.name()));
            if key.skip()? && only.is_none_or(|only| only == hash) {
                offsets[file].push((hash, offset));
            }
            Ok(())
        })?;
        offsets.iter_mut().for_each(|keys| keys.sort_unstable());
        Ok(offsets)
    }
}

impl Found<'_> {
    pub fn export(&self, out: &mut Batcher) -> Result<()> {
        let mut reader = self.file.reader_at(self.metadata.database, self.offset)?;
        reader.next_key()?.map_or(Ok(()), |key| copy(key, Timestamp::now(), out))
    }

    /// Hands over the value in parts of bounded size, without the fields that had expired.
    pub fn each_part(&self, mut take: impl FnMut(Content)) -> Result<()> {
        let mut reader = self.file.reader_at(self.metadata.database, self.offset)?;
        let Some(key) = reader.next_key()? else { return Ok(()) };
        key.read(Purpose::View, &mut |mut record| {
            if let Some(then) = self.metadata.written_at {
                record.content.drop_expired_fields(then);
            }
            take(record.content);
            Ok(())
        })
    }
}

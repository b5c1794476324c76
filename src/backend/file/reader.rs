//! Goes through the keys of either an RDB file or an archive.

use std::io::Read;
use std::time::Duration;

use crate::archive;
use crate::model::record::{Record, Timestamp};
use crate::model::{KeyInfo, Result};
use crate::rdb::{self, Deliver, Estimator, Measure, Purpose, RdbReader, Software};

pub type Input = Box<dyn Read + Send>;

pub enum FileReader {
    Rdb(Box<RdbReader>),
    Archive(Box<archive::ArchiveReader>),
}

#[derive(Clone)]
pub enum Header {
    Rdb(rdb::Header),
    Archive(archive::Header),
}

/// A key whose value is next. It must be passed to `measure`, `skip` or `read`.
pub struct Key<'a> {
    pub metadata: Metadata,
    value: Value<'a>,
}

#[derive(Clone, Copy)]
pub struct Metadata {
    pub database: u32,
    /// Where `FileReader::resume` finds the key again.
    pub offset: u64,
    pub expires_at: Option<Timestamp>,
    pub idle: Option<Duration>,
    /// When the file was written, if it says.
    pub written_at: Option<Timestamp>,
}

enum Value<'a> {
    Rdb(&'a mut RdbReader, rdb::Entry),
    /// With the key's first record.
    Archive(&'a mut archive::ArchiveReader, Box<Record>),
}

impl Header {
    pub fn written_at(&self) -> Option<Timestamp> {
        match self {
            Self::Rdb(header) => header.created_at,
            Self::Archive(header) => Some(header.created_at),
        }
    }
}

impl FileReader {
    pub fn dump(input: Input, name: &str) -> Result<Self> {
        RdbReader::open(input, name).map(Box::new).map(Self::Rdb)
    }

    /// For reading one key again. `input` starts at its offset.
    pub fn resume(input: Input, name: &str, header: &Header, at: (u32, u64)) -> Result<Self> {
        let (database, offset) = at;
        Ok(match header.clone() {
            Header::Rdb(header) => {
                Self::Rdb(Box::new(RdbReader::resume(input, name, header, database, offset)))
            }
            Header::Archive(header) => {
                Self::Archive(Box::new(archive::ArchiveReader::resume(input, name, header)?))
            }
        })
    }

    pub fn header(&self) -> Header {
        match self {
            Self::Rdb(reader) => Header::Rdb(reader.header.clone()),
            Self::Archive(reader) => Header::Archive(reader.header.clone()),
        }
    }

    /// `None` at an end that shows the file to be whole.
    #[inline(always)]
    pub fn next_key(&mut self) -> Result<Option<Key<'_>>> {
        match self {
            Self::Rdb(reader) => Ok(reader.next_key()?.map(|entry| {
                let rdb::Entry { database, offset, expires_at, idle, .. } = entry;
                let written_at = reader.header.created_at;
                let metadata = Metadata { database, offset, expires_at, idle, written_at };
                Key { metadata, value: Value::Rdb(reader, entry) }
            })),
            Self::Archive(reader) => Ok(next_record(reader)?.map(|record| {
                let metadata = Metadata {
                    database: reader.database().unwrap_or(0),
                    offset: reader.offset(),
                    expires_at: record.expires_at,
                    idle: None,
                    written_at: Some(reader.header.created_at),
                };
                Key { metadata, value: Value::Archive(reader, Box::new(record)) }
            })),
        }
    }

    /// What the file has held so far besides keys.
    pub fn extras(self) -> impl Iterator<Item = String> {
        match self {
            Self::Rdb(reader) => reader.extras.into_iter(),
            Self::Archive(_) => Default::default(),
        }
    }
}

impl Key<'_> {
    #[inline]
    pub fn name(&self) -> &[u8] {
        match &self.value {
            Value::Rdb(reader, _) => reader.key(),
            Value::Archive(_, record) => &record.key,
        }
    }

    pub fn is_in_archive(&self) -> bool {
        matches!(self.value, Value::Archive(..))
    }

    /// Whether nothing is buffered behind its first record, so that the next read of a pipe may block.
    pub fn ends_input(&self) -> bool {
        matches!(&self.value, Value::Archive(reader, _) if reader.is_drained())
    }

    /// Passes over the value. `None` for a key that an archive withdraws, or that had expired.
    /// An archive's key is sized as `software` would hold it. A dump names its own.
    #[inline(always)]
    pub fn measure(self, software: Option<Software>) -> Result<Option<Measure>> {
        let has_expired = self.metadata.has_expired();
        let measure = match self.value {
            Value::Rdb(reader, entry) => Some(reader.measure(&entry)?),
            Value::Archive(..) => self.measure_records(software)?,
        };
        Ok(measure.filter(|_| !has_expired))
    }

    /// As `measure`, and only says whether the key counts. The estimate is optimized away.
    #[inline(always)]
    pub fn skip(self) -> Result<bool> {
        self.measure(None).map(|measure| measure.is_some())
    }

    fn measure_records(self, software: Option<Software>) -> Result<Option<Measure>> {
        let estimator = software.map_or_else(Estimator::default, Estimator::new);
        let (mut key_type, mut bytes) = (None, 0);
        self.read(Purpose::View, &mut |record| {
            key_type = record.content.key_type();
            bytes += estimator.record(&record);
            Ok(())
        })?;
        Ok(key_type.map(|key_type| Measure { key_type, encoding: None, bytes }))
    }

    /// Hands over the key as one record, or as its parts in order.
    pub fn read(self, purpose: Purpose, deliver: &mut Deliver) -> Result<()> {
        let (reader, mut next) = match self.value {
            Value::Rdb(reader, entry) => return reader.read(&entry, purpose, deliver),
            Value::Archive(reader, first) => (reader, Some(*first)),
        };
        while let Some(record) = next {
            let has_more = record.more;
            deliver(record)?;
            next = if has_more { next_record(reader)? } else { None };
        }
        Ok(())
    }
}

impl Metadata {
    /// A dump has the expired keys that its server had not yet removed.
    pub fn has_expired(&self) -> bool {
        self.written_at.is_some_and(|then| then.has_reached(self.expires_at))
    }

    /// How long there was to go until `expiry` when the file was written.
    pub fn left_until(&self, expiry: Timestamp) -> Duration {
        expiry.since(self.written_at.unwrap_or_else(Timestamp::now))
    }

    #[inline(always)]
    pub fn info(&self, key: Vec<u8>, measure: Measure) -> KeyInfo {
        KeyInfo {
            key,
            key_type: Some(measure.key_type),
            ttl: Some(self.expires_at.map(|expiry| self.left_until(expiry)).into()),
            bytes: Some(measure.bytes),
            idle: self.idle,
            idle_doubt: None,
        }
    }
}

/// With the name that its key had on the server.
fn next_record(reader: &mut archive::ArchiveReader) -> Result<Option<Record>> {
    let mut record = reader.next_record()?;
    if let Some(record) = &mut record {
        record.key.splice(..0, reader.header.prefix.iter().copied());
    }
    Ok(record)
}

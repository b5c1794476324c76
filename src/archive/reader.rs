//! Reads an archive, and checks that nothing is missing from it.

use std::io::Read;

use super::header::{Databases, Header, HeaderLine};
use super::line::{Entry, Line};
use super::objects::{Objects, parse};
use crate::model::record::{Record, Timestamp};
use crate::model::{Bytes, KeyType, Result};

pub struct ArchiveReader {
    pub header: Header,
    objects: Objects,
    keys: u64,
    /// Of the latest record, in an archive of all databases.
    database: Option<u32>,
    /// The key whose next part is due.
    open: Option<OpenKey>,
}

struct OpenKey {
    key: Bytes,
    key_type: Option<KeyType>,
    expires_at: Option<Timestamp>,
    next_part: u64,
}

impl ArchiveReader {
    /// Reads the header. `name` is what errors call the archive.
    pub fn open(input: impl Read + Send + 'static, name: &str) -> Result<Self> {
        let mut objects = Objects::open(input, name)?;
        let line = objects.next(|json| parse::<HeaderLine>(json)).map_err(|error| {
            error.try_this(
                "an archive begins with the header line that `export` writes, and is plain, gzip or zstd",
            )
        })?;
        let line = line.ok_or_else(|| objects.error("the archive is empty"))?;
        let header = Header::try_from(line).map_err(|why| objects.error(why))?;
        Ok(Self::after(header, objects))
    }

    /// For reading one key again. `input` starts at the `offset` of its first record.
    pub fn resume(input: impl Read + Send + 'static, name: &str, header: Header) -> Result<Self> {
        Ok(Self::after(header, Objects::open(input, name)?))
    }

    fn after(header: Header, objects: Objects) -> Self {
        Self { header, objects, keys: 0, database: None, open: None }
    }

    /// Where the latest record began, once the archive is decompressed.
    pub fn offset(&self) -> u64 {
        self.objects.offset()
    }

    /// The next record, or `None` at a trailer that agrees with what came before it.
    pub fn next_record(&mut self) -> Result<Option<Record>> {
        let entry = self
            .objects
            .next(|json| parse::<Line>(json).map(|(line, length)| (line.validate(), length)))?
            .ok_or_else(|| self.objects.error("the archive is truncated: it has no trailer"))?;
        match entry.map_err(|why| self.objects.error(why))? {
            Entry::Record { database, record } => {
                self.enter(database).map_err(|why| self.objects.error(why))?;
                self.check_parts(&record).map_err(|why| self.objects.error(why))?;
                Ok(Some(record))
            }
            Entry::Trailer { keys } => self.check_end(keys).map(|()| None),
        }
    }

    /// Whether the next record may have to be waited for.
    pub fn is_drained(&self) -> bool {
        self.objects.is_drained()
    }

    /// The database of the latest record, in an archive of all databases.
    pub fn database(&self) -> Option<u32> {
        self.database
    }

    fn enter(&mut self, database: Option<u32>) -> Result<(), String> {
        match (&self.header.databases, database) {
            (Databases::One { .. }, Some(_)) => {
                Err("a record in format 1 cannot have `database`".into())
            }
            (Databases::All(_), None) => Err("the record has no `database`".into()),
            (Databases::All(all), Some(number)) if !all.contains(&number) => {
                Err(format!("database {number} is not among the header's `databases`"))
            }
            _ if self.open.is_some() && database != self.database => {
                Err("the parts of a key differ in `database`".into())
            }
            _ => {
                self.database = database;
                Ok(())
            }
        }
    }

    fn check_parts(&mut self, record: &Record) -> Result<(), String> {
        match self.open.take() {
            None if record.part > 0 => {
                return Err("the earlier parts of this key are missing".into());
            }
            Some(open) if open.key != record.key || open.next_part != record.part => {
                return Err(format!("part {} of the key before is missing", open.next_part));
            }
            Some(open)
                if open.expires_at != record.expires_at
                    || record.content.key_type().is_some_and(|is| open.key_type != Some(is)) =>
            {
                return Err("the parts of a key differ in `type` or `expires_at`".into());
            }
            _ => {}
        }
        self.keys += u64::from(record.completes_key());
        self.open = record.more.then(|| OpenKey {
            key: record.key.clone(),
            key_type: record.content.key_type(),
            expires_at: record.expires_at,
            next_part: record.part + 1,
        });
        Ok(())
    }

    fn check_end(&mut self, keys: Option<u64>) -> Result<()> {
        if let Some(open) = &self.open {
            let why = format!("part {} of the last key is missing", open.next_part);
            return Err(self.objects.error(why));
        }
        if let Some(keys) = keys.filter(|keys| *keys != self.keys) {
            let why = format!("the trailer counts {keys} keys, but the archive has {}", self.keys);
            return Err(self.objects.error(why).try_this(
                "if keys were added or removed on purpose, make the last line {\"end\":true}",
            ));
        }
        // Reading to the very end also checks a compressed file's checksum.
        if self.objects.skip_space()? {
            return Err(self.objects.error("there is more after the trailer, and it was not read"));
        }
        Ok(())
    }
}

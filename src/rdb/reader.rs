//! Goes from key to key, and checks the end of the dump.

use std::collections::{BTreeSet, HashSet};
use std::io::Read;
use std::time::Duration;

use redis::cluster_routing::Slot;

use super::header::{AUXILIARY_FIELD, Family, Header};
use super::held_stream::HeldStream;
use super::input::Input;
use super::layout::{Layout, walk};
use super::measure::{Measure, measure};
use super::memory::{Estimator, Key};
use super::opaque::{skip_array, skip_module, skip_module_fields};
use super::records::{Deliver, DumpFormat, Parts};
use crate::model::record::{Content, Record, Timestamp};
use crate::model::{Bytes, Result};
use crate::syntax::quote_if_needed;

/// Metadata of the next key in Redis, and slots that are being imported in Valkey.
const KEY_METADATA_OR_SLOT_IMPORT: u8 = 243;
const SLOT_SIZES: u8 = 244;
const FUNCTION_LIBRARY: u8 = 245;
const EARLY_FUNCTION: u8 = 246;
const MODULE_DATA: u8 = 247;
const IDLE_TIME: u8 = 248;
const FREQUENCY: u8 = 249;
const DATABASE_SIZES: u8 = 251;
const EXPIRY_MILLIS: u8 = 252;
const EXPIRY_SECONDS: u8 = 253;
const SELECT_DATABASE: u8 = 254;
const END: u8 = 255;

const FIRST_VERSION_WITH_CHECKSUM: u16 = 5;
/// `redis-cli --rdb -` leaves the mark that ends a diskless transfer behind the dump.
const END_MARK: usize = 40;

/// After each `next_key`, the value must be passed to either `measure` or `read`.
pub struct RdbReader {
    pub header: Header,
    pub estimator: Estimator,
    /// What has come so far that is no part of any record, such as "the function library x".
    pub extras: BTreeSet<String>,
    name: String,
    input: Input,
    database: u32,
    key: Bytes,
    scratch: Bytes,
    /// The keys of these slots are incomplete copies. Another node still serves them.
    importing: HashSet<Slot>,
}

/// A key whose value is next.
#[derive(Clone, Copy)]
pub struct Entry {
    pub database: u32,
    pub expires_at: Option<Timestamp>,
    /// Servers save it only under an LRU policy.
    pub idle: Option<Duration>,
    /// Where `RdbReader::resume` finds it again.
    pub offset: u64,
    type_byte: u8,
    layout: Layout,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    View,
    /// A stream with state that only `RESTORE` can set comes as a `DUMP` payload.
    Copy,
}

impl RdbReader {
    /// Reads the header. `name` is what errors call the dump.
    pub fn open(source: Box<dyn Read + Send>, name: &str) -> Result<Self> {
        let mut input = Input::new(source, name, 0);
        Ok(Self::new(Header::read(&mut input)?, input, name, 0))
    }

    /// For reading one key again. `source` starts at its entry's `offset`.
    pub fn resume(
        source: Box<dyn Read + Send>,
        name: &str,
        header: Header,
        database: u32,
        offset: u64,
    ) -> Self {
        Self::new(header, Input::new(source, name, offset), name, database)
    }

    fn new(header: Header, input: Input, name: &str, database: u32) -> Self {
        Self {
            estimator: header.software.map_or_else(Estimator::default, Estimator::new),
            header,
            extras: BTreeSet::new(),
            name: name.into(),
            input,
            database,
            key: Bytes::new(),
            scratch: Bytes::new(),
            importing: HashSet::new(),
        }
    }

    /// The name of the latest key.
    pub fn key(&self) -> &[u8] {
        &self.key
    }

    /// `None` at an end whose checksum agrees with what came before it.
    #[inline(always)]
    pub fn next_key(&mut self) -> Result<Option<Entry>> {
        let (mut offset, mut expires_at, mut idle) = (self.input.offset(), None, None);
        loop {
            let input = &mut self.input;
            let type_byte = input.byte()?;
            if let Some(layout) = Layout::of(type_byte, self.header.family) {
                input.string_into(&mut self.key)?;
                let entry =
                    Entry { database: self.database, expires_at, idle, offset, type_byte, layout };
                if self.importing.is_empty() || !self.importing.contains(&Slot::for_key(&self.key))
                {
                    return Ok(Some(entry));
                }
                self.measure(&entry)?;
                (offset, expires_at, idle) = (self.input.offset(), None, None);
                continue;
            }
            match type_byte {
                EXPIRY_MILLIS => expires_at = Some(Timestamp(input.millis()?.max(0) as u64)),
                EXPIRY_SECONDS => {
                    let seconds = u32::from_le_bytes(input.array()?);
                    expires_at = Some(Timestamp(u64::from(seconds) * 1000));
                }
                IDLE_TIME => idle = Some(Duration::from_secs(input.length()?)),
                FREQUENCY => input.skip(1)?,
                END => return self.check_end().map(|()| None),
                opcode => self.read_other(opcode)?,
            }
        }
    }

    /// Passes over the value.
    #[inline(always)]
    pub fn measure(&mut self, entry: &Entry) -> Result<Measure> {
        let key = Key { length: self.key.len() as u64, expires: entry.expires_at.is_some() };
        measure(&mut self.input, entry.layout, key, &self.estimator)
    }

    /// Hands over the key as one record, or as its parts in order.
    pub fn read(&mut self, entry: &Entry, purpose: Purpose, deliver: &mut Deliver) -> Result<()> {
        let dump = DumpFormat { type_byte: entry.type_byte, version: self.header.version };
        let (input, key, expires_at) = (&mut self.input, self.key.clone(), entry.expires_at);
        let content = match entry.layout {
            Layout::String => Content::String { value: input.string()?, flags: 0 },
            Layout::Module => dump.copy(input, skip_module)?,
            Layout::Array => dump.copy(input, skip_array)?,
            Layout::Collection(collection, storage) => {
                let mut parts = Parts::new(key, expires_at, collection, &mut self.scratch, deliver);
                walk(input, collection, storage, &mut parts)?;
                return parts.finish();
            }
            Layout::Stream(revision) => {
                let stream = HeldStream::read(input, &self.name, revision)?;
                if purpose == Purpose::View || !stream.tail.uses_idempotence {
                    return stream.deliver(key, expires_at, deliver);
                }
                stream.into_payload(dump)?
            }
        };
        deliver(Record::whole(key, expires_at, content))
    }

    #[cold]
    fn read_other(&mut self, opcode: u8) -> Result<()> {
        let input = &mut self.input;
        match opcode {
            SELECT_DATABASE => {
                let number = input.length()?.try_into();
                self.database =
                    number.map_err(|_| input.damaged("a database has no valid number"))?;
            }
            DATABASE_SIZES => input.skip_lengths(2)?,
            SLOT_SIZES => input.skip_lengths(3)?,
            AUXILIARY_FIELD => drop((input.skip_string()?, input.skip_string()?)),
            MODULE_DATA => {
                self.extras.insert(format!("the module data {}", skip_module(input)?));
            }
            FUNCTION_LIBRARY => {
                let code = input.string()?;
                let first_line = code.split(|byte| *byte == b'\n').next().unwrap_or_default();
                let mut words = first_line.split(u8::is_ascii_whitespace);
                let name = words.find_map(|word| word.strip_prefix(b"name=")).unwrap_or_default();
                self.extras.insert(format!("the function library {}", quote_if_needed(name)));
            }
            EARLY_FUNCTION => {
                let (name, _engine) = (input.string()?, input.skip_string()?);
                let has_description = input.length()? != 0;
                (0..=u8::from(has_description)).try_for_each(|_| input.skip_string().map(drop))?;
                self.extras.insert(format!("the function library {}", quote_if_needed(&name)));
            }
            KEY_METADATA_OR_SLOT_IMPORT if self.header.family == Family::Valkey => {
                let _job = input.skip_string()?;
                for _ in 0..input.length()? {
                    let numbers = input.length()?..=input.length()?;
                    self.importing
                        .extend(numbers.map_while(|slot| Slot::new(slot.try_into().ok()?)));
                }
            }
            KEY_METADATA_OR_SLOT_IMPORT => {
                for _ in 0..input.length()? {
                    let _class: [u8; 4] = input.array()?;
                    skip_module_fields(input)?;
                }
                self.extras.insert("the metadata that modules attach to keys".into());
            }
            unknown => {
                let why = format!("the type {unknown} is unknown");
                let hint =
                    "the dump is damaged, or is from a server that this cachectl does not know";
                return Err(input.fault_at(input.offset() - 1, why).try_this(hint));
            }
        }
        Ok(())
    }

    fn check_end(&mut self) -> Result<()> {
        let input = &mut self.input;
        if self.header.version >= FIRST_VERSION_WITH_CHECKSUM {
            let (offset, computed) = (input.offset(), input.checksum());
            // A server with `rdbchecksum no` writes 0.
            if ![0, computed].contains(&u64::from_le_bytes(input.array()?)) {
                return Err(input.fault_at(offset, "the dump is damaged: its checksum is wrong"));
            }
        }
        // Reading to the very end also checks a compressed file's checksum.
        match input.rest(END_MARK + 1)? {
            [] => Ok(()),
            mark if mark.len() == END_MARK && mark.iter().all(u8::is_ascii_hexdigit) => Ok(()),
            _ => Err(input.fault("there is more after the end of the dump, and it was not read")),
        }
    }
}

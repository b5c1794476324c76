//! What a dump says about itself before its first key.

use std::fmt;

use super::input::Input;
use crate::model::record::Timestamp;
use crate::model::{Result, parse};

pub const AUXILIARY_FIELD: u8 = 250;

const NEWEST_REDIS: u16 = 14;
const NEWEST_VALKEY: u16 = 80;

/// The two share RDB versions up to 11. After that they use some numbers for different things.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
pub enum Family {
    Redis,
    Valkey,
}

/// The server that wrote a dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Software {
    pub family: Family,
    /// Major and minor.
    pub version: (u32, u32),
}

/// Redis began to write the optional fields in 3.2.
#[derive(Clone, Debug)]
pub struct Header {
    /// Whose numbering the file follows. Valkey 8 writes Redis's.
    pub family: Family,
    pub version: u16,
    pub software: Option<Software>,
    /// Rounded down to a second.
    pub created_at: Option<Timestamp>,
    pub used_memory: Option<u64>,
}

impl Header {
    pub(super) fn read(input: &mut Input) -> Result<Self> {
        let signature: [u8; 9] = input.array()?;
        let (family, digits, newest) = match &signature {
            [b'R', b'E', b'D', b'I', b'S', digits @ ..] => {
                (Family::Redis, &digits[..], NEWEST_REDIS)
            }
            [b'V', b'A', b'L', b'K', b'E', b'Y', digits @ ..] => {
                (Family::Valkey, &digits[..], NEWEST_VALKEY)
            }
            _ => return Err(input.fault_at(0, "this is not an RDB file")),
        };
        let version = parse(digits).filter(|version| *version > 0);
        let version = version.ok_or_else(|| input.fault_at(0, "this is not an RDB file"))?;
        if version > newest {
            let why = format!(
                "the dump has {family}'s RDB version {version}, and needs a newer cachectl than this, which reads up to {newest}"
            );
            return Err(input.fault_at(0, why));
        }
        let mut header =
            Self { family, version, software: None, created_at: None, used_memory: None };
        while input.peek()? == AUXILIARY_FIELD {
            input.byte()?;
            header.note(&input.string()?, &input.string()?);
        }
        Ok(header)
    }

    fn note(&mut self, name: &[u8], value: &[u8]) {
        match name {
            b"redis-ver" => self.software = self.software.or(Software::parse(Family::Redis, value)),
            b"valkey-ver" => self.software = Software::parse(Family::Valkey, value),
            b"ctime" => {
                self.created_at =
                    parse(value).map(|seconds: u32| Timestamp(u64::from(seconds) * 1000))
            }
            b"used-mem" => self.used_memory = parse(value),
            _ => {}
        }
    }
}

impl Software {
    /// From a name and a version, such as `Redis 7.0.15`. `None` for any other program.
    pub fn named(text: &str) -> Option<Self> {
        let (name, version) = text.split_once(' ')?;
        Self::parse(name.parse().ok()?, version.as_bytes())
    }

    fn parse(family: Family, version: &[u8]) -> Option<Self> {
        let mut numbers = version.split(|byte| *byte == b'.').map(parse);
        Some(Self { family, version: (numbers.next()??, numbers.next()??) })
    }
}

impl fmt::Display for Software {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}.{}", self.family, self.version.0, self.version.1)
    }
}

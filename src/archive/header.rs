//! The first line of an archive.

use serde::{Deserialize, Serialize};

use super::scalars::{Blob, Whole};
use crate::model::Bytes;
use crate::model::record::Timestamp;

const FORMAT: &str = "cachectl-archive";
/// The format of an archive of one database, which every release reads.
const ONE_DATABASE: u64 = 1;
/// The format in which each record has its database's number.
const ALL_DATABASES: u64 = 2;

/// What an archive says about the export that made it.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub created_at: Timestamp,
    /// What was taken off the front of every key.
    pub prefix: Bytes,
    pub databases: Databases,
}

/// Which of the source's databases an archive holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Databases {
    /// One, whose number is not kept. These others had keys too.
    One { others: Vec<u32> },
    /// All of them, which are these.
    All(Vec<u32>),
}

/// Unknown fields are ignored, so that a newer version is reported as such.
#[derive(Serialize, Deserialize)]
pub struct HeaderLine {
    format: String,
    version: Whole,
    created_at: Option<Whole>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prefix: Option<Blob>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    other_databases: Vec<Whole>,
    #[serde(skip_serializing_if = "Option::is_none")]
    databases: Option<Vec<Whole>>,
}

impl From<&Header> for HeaderLine {
    fn from(Header { created_at, prefix, databases }: &Header) -> Self {
        let numbers = |all: &[u32]| all.iter().map(|number| Whole((*number).into())).collect();
        let (version, other_databases, databases) = match databases {
            Databases::One { others } => (ONE_DATABASE, numbers(others), None),
            Databases::All(all) => (ALL_DATABASES, Vec::new(), Some(numbers(all))),
        };
        Self {
            format: FORMAT.into(),
            version: Whole(version),
            created_at: Some((*created_at).into()),
            prefix: (!prefix.is_empty()).then(|| Blob(prefix.clone())),
            other_databases,
            databases,
        }
    }
}

impl TryFrom<HeaderLine> for Header {
    type Error = String;

    fn try_from(line: HeaderLine) -> Result<Self, String> {
        let Whole(version) = line.version;
        if line.format != FORMAT || version == 0 {
            return Err("not a cachectl archive".into());
        }
        if version > ALL_DATABASES {
            return Err(format!(
                "the archive has format version {version}, and needs a newer cachectl than this, which reads up to {ALL_DATABASES}"
            ));
        }
        let numbers =
            |all: Vec<Whole>| all.into_iter().map(Whole::database).collect::<Result<_, _>>();
        let databases = match version {
            ONE_DATABASE => Databases::One { others: numbers(line.other_databases)? },
            _ => Databases::All(numbers(line.databases.ok_or("the header has no `databases`")?)?),
        };
        Ok(Self {
            created_at: line.created_at.ok_or("the header has no `created_at`")?.into(),
            prefix: line.prefix.map(|prefix| prefix.0).unwrap_or_default(),
            databases,
        })
    }
}

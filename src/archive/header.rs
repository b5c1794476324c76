//! The first line of an archive.

use serde::{Deserialize, Serialize};

use super::scalars::{Blob, Whole};
use crate::model::Bytes;
use crate::model::record::Timestamp;

const FORMAT: &str = "cachectl-archive";
/// Raised for any change that an older release would misread or refuse.
const VERSION: u64 = 1;

/// What an archive says about the export that made it.
#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub created_at: Timestamp,
    /// What was taken off the front of every key.
    pub prefix: Bytes,
    /// The source's non-empty databases that are not in the archive.
    pub other_databases: Vec<u32>,
}

/// Unknown fields are let through, so that a newer version is reported as such.
#[derive(Serialize, Deserialize)]
pub struct HeaderLine {
    format: String,
    version: Whole,
    created_at: Option<Whole>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prefix: Option<Blob>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    other_databases: Vec<Whole>,
}

impl From<&Header> for HeaderLine {
    fn from(Header { created_at, prefix, other_databases }: &Header) -> Self {
        Self {
            format: FORMAT.into(),
            version: Whole(VERSION),
            created_at: Some((*created_at).into()),
            prefix: (!prefix.is_empty()).then(|| Blob(prefix.clone())),
            other_databases: other_databases.iter().map(|number| Whole((*number).into())).collect(),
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
        if version > VERSION {
            return Err(format!(
                "the archive has format version {version}, and needs a newer cachectl than this, which reads {VERSION}"
            ));
        }
        let databases = line.other_databases.into_iter().flat_map(|number| number.0.try_into());
        Ok(Self {
            created_at: line.created_at.ok_or("the header has no `created_at`")?.into(),
            prefix: line.prefix.map(|prefix| prefix.0).unwrap_or_default(),
            other_databases: databases.collect(),
        })
    }
}

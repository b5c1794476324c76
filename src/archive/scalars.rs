//! Bytes and numbers in JSON, written so that other JSON tools keep them intact.

use std::fmt;

use base64::Engine;
use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;
use serde::de::{self, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::model::Bytes;
use crate::model::record::{StreamId, Timestamp};

/// A string where the bytes are text, and otherwise `{"base64":"..."}`.
pub struct Blob(pub Bytes);

/// A whole number, which `jq` may have rewritten as `1e+18`.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub struct Whole(pub u64);

/// A number, or `"inf"` or `"-inf"`.
pub struct Score(pub f64);

/// A stream id, as a string: it has 128 bits, more than a JSON number holds.
pub struct Id(pub StreamId);

pub fn blobs(items: Vec<Bytes>) -> Vec<Blob> {
    items.into_iter().map(Blob).collect()
}

pub fn bytes(items: Vec<Blob>) -> Vec<Bytes> {
    items.into_iter().map(|blob| blob.0).collect()
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) if is_plain(text) => serializer.serialize_str(text),
            _ => {
                let mut map = serializer.serialize_map(Some(1))?;
                let encoded = Base64Display::new(&self.0, &STANDARD);
                map.serialize_entry("base64", &format_args!("{encoded}"))?;
                map.end()
            }
        }
    }
}

/// Whether it has no control characters but tabs and line ends, and no U+2028 or U+2029, which
/// JSON does not escape and editors may convert.
fn is_plain(text: &str) -> bool {
    // No early exit, so that it is vectorised.
    let is_printable_ascii = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    is_printable_ascii
        || text.chars().all(|letter| match letter {
            '\t' | '\n' | '\r' => true,
            '\u{2028}' | '\u{2029}' => false,
            _ => !letter.is_control(),
        })
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(BlobVisitor)
    }
}

struct BlobVisitor;

impl<'de> Visitor<'de> for BlobVisitor {
    type Value = Blob;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(r#"text in double quotes, or {"base64":"..."}"#)
    }

    fn visit_str<E>(self, text: &str) -> Result<Blob, E> {
        Ok(Blob(text.into()))
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<Blob, M::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Encoded {
            base64: String,
        }
        let encoded = Encoded::deserialize(de::value::MapAccessDeserializer::new(map))?;
        let decoded = STANDARD.decode(encoded.base64);
        decoded.map(Blob).map_err(|_| de::Error::custom("the base64 is damaged"))
    }
}

impl Whole {
    pub fn database(self) -> Result<u32, String> {
        self.0.try_into().map_err(|_| format!("there is no database {}", self.0))
    }

    pub fn unless_zero(number: u64) -> Option<Self> {
        (number != 0).then_some(Self(number))
    }
}

impl From<Timestamp> for Whole {
    fn from(time: Timestamp) -> Self {
        Self(time.0)
    }
}

impl From<Whole> for Timestamp {
    fn from(millis: Whole) -> Self {
        Self(millis.0)
    }
}

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let digits = number_text(deserializer)?;
        let from_float = || {
            let number = digits.parse::<f64>().ok()?;
            (number.fract() == 0.0 && (0.0..=u64::MAX as f64).contains(&number))
                .then_some(number as u64)
        };
        let whole = digits.parse().ok().or_else(from_float).map(Self);
        whole.ok_or_else(|| de::Error::custom(format!("`{digits:.40}` is not a whole number")))
    }
}

impl Serialize for Score {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.is_finite() {
            serializer.serialize_f64(self.0)
        } else {
            serializer.collect_str(&self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Score {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let digits = number_text(deserializer)?;
        let score = digits.parse().ok().filter(|score: &f64| !score.is_nan()).map(Self);
        score.ok_or_else(|| de::Error::custom(format!("`{digits:.40}` is not a score")))
    }
}

/// A number as it is written, in quotes or not. serde_json's own reading may be off by one bit.
fn number_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'de str, D::Error> {
    Ok(<&RawValue>::deserialize(deserializer)?.get().trim_matches('"'))
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let id = text.parse().map(Self);
        id.map_err(|_| de::Error::custom(format!("`{text:.50}` is not a stream id")))
    }
}

//! One parser for each serialization. Each reads the whole value into the common tree, or fails.

mod flagged;
pub mod igbinary;
pub mod java;
pub mod json;
pub mod msgpack;
pub mod php;
pub mod pickle;
pub mod picture;
pub mod protobuf;
mod scalar;

use super::error::{Fault, Result};
use super::{Content, Format};

/// Reads `bytes` as a format that is not a compression.
pub fn parse(format: Format, bytes: &[u8]) -> Result<Content> {
    let text = || str::from_utf8(bytes).map_err(Fault::invalid);
    let document = match format {
        Format::Text => return Ok(Content::String(text()?.to_owned())),
        Format::Json => json::parse(text()?),
        Format::Msgpack => msgpack::parse(bytes),
        Format::Php => php::parse(bytes),
        Format::PhpSession => php::parse_session(bytes),
        Format::Igbinary => igbinary::parse(bytes),
        Format::Pickle => pickle::parse(bytes),
        Format::Java => java::parse(bytes),
        Format::Protobuf | Format::Protostuff => protobuf::parse(bytes),
        Format::Picture => return picture::parse(bytes),
        _ => flagged::parse(format, bytes),
    };
    document.map(Content::Document)
}

/// The bytes as text, if they are UTF-8 with no control character but tabs and line breaks.
pub fn as_clean_text(bytes: &[u8]) -> Option<&str> {
    // Without a branch for each byte, a chunk is checked with vector instructions.
    let has_control =
        |chunk: &[u8]| chunk.iter().fold(false, |found, &byte| found | is_binary_control(byte));
    if bytes.chunks(64).any(has_control) { None } else { str::from_utf8(bytes).ok() }
}

pub fn is_binary_control(byte: u8) -> bool {
    byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r')
}

/// How unlikely these bytes are to be text by chance, in bits. Formats without a signature are
/// believed only when such evidence adds up.
fn text_evidence(bytes: &[u8]) -> Option<i64> {
    as_clean_text(bytes).map(|text| text.len() as i64 * 4 / 3)
}

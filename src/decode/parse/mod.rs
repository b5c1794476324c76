//! One parser for each serialization. Each reads the whole value into the common tree, or fails.

pub mod bson;
pub mod cbor;
mod flagged;
pub mod igbinary;
pub mod java;
pub mod json;
pub mod marshal;
pub mod msgpack;
pub mod php;
pub mod pickle;
mod picture;
pub mod protobuf;

mod scalar;

use prost_reflect::MessageDescriptor;

use super::decoded::{Content, Structure};
use super::error::{Fault, Result};
use super::format::Format;

/// The serialization whose signature the bytes start with.
pub fn by_signature(bytes: &[u8]) -> Option<Format> {
    let signatures = [
        (Format::Java, bytes.starts_with(java::MAGIC)),
        (Format::Igbinary, igbinary::has_signature(bytes)),
        (Format::Pickle, pickle::has_signature(bytes)),
        (Format::Marshal, marshal::has_signature(bytes)),
        (Format::Cbor, bytes.starts_with(cbor::SELF_DESCRIBED)),
        (Format::Picture, picture::kind(bytes).is_some()),
    ];
    let found = signatures.into_iter().find_map(|(format, is_found)| is_found.then_some(format));
    found.or_else(|| php::by_signature(bytes))
}

/// Reads `bytes` as a format that is not a wrapper. `message` is the schema for protobuf.
pub fn parse(format: Format, bytes: &[u8], message: Option<&MessageDescriptor>) -> Result<Content> {
    let text = || str::from_utf8(bytes).map_err(Fault::invalid);
    let structure = match format {
        Format::Text => return Ok(Content::String(text()?.to_owned())),
        Format::Json => json::parse(text()?),
        Format::Msgpack => msgpack::parse(bytes),
        Format::Cbor => cbor::parse(bytes),
        Format::Bson => bson::parse(bytes),
        Format::Php => php::parse(bytes),
        Format::PhpSession => php::parse_session(bytes),
        Format::Igbinary => igbinary::parse(bytes),
        Format::Pickle => pickle::parse(bytes),
        Format::Marshal => marshal::parse(bytes),
        Format::Java => java::parse(bytes),
        Format::Protobuf | Format::Protostuff => protobuf::parse(bytes, message),
        Format::Picture => return picture::parse(bytes),
        _ => flagged::parse(format, bytes),
    };
    let header = std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
    Ok(Content::Structure(Structure { header, ..structure? }))
}

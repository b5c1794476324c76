//! The layers that hold bytes: compression, base64, character sets, and frameworks' headers.

pub mod base64;
pub mod charset;
pub mod compression;
pub mod header;
pub mod layer;
mod lz4;
mod lzf;

use super::error::Result;
use super::format::Format;
use super::limits::Budget;
use layer::Unwrapped;

/// The wrapper whose signature the bytes start with.
pub fn by_signature(bytes: &[u8]) -> Option<Format> {
    header::by_signature(bytes).or_else(|| compression::by_signature(bytes))
}

pub fn unwrap(format: Format, bytes: &[u8], budget: &Budget) -> Result<Unwrapped> {
    let (framing, inner) = match format {
        Format::Base64 => base64::decode(bytes),
        Format::Utf16 => charset::from_utf16(bytes),
        Format::Flask | Format::Magento | Format::Rails => return header::split(format, bytes),
        _ => return compression::decompress(format, bytes, budget),
    }?;
    budget.spend(inner.len())?;
    Ok((framing, inner))
}

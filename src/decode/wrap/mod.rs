//! The layers that hold bytes: compression, base64, character sets, and frameworks' headers.

pub mod base64;
pub mod charset;
mod compress;
pub mod compression;
pub mod header;
pub mod layer;
mod lz4;
mod lzf;

use ::base64::Engine;

use super::error::Result;
use super::format::Format;
use super::limits::Budget;
use layer::{Framing, Layer, Unwrapped};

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

/// Puts bytes inside the wrappers among `layers`, which are listed from the outside in.
pub fn wrap(layers: &[Layer], inner: Vec<u8>) -> Result<Vec<u8>> {
    layers.iter().rev().try_fold(inner, |inner, Layer { format, framing }| match *framing {
        Framing::Header(ref header) => Ok([&header[..], &inner].concat()),
        Framing::Charset { encoding, has_bom } => charset::from_utf8(encoding, has_bom, &inner),
        Framing::Base64 { is_url_safe, is_padded } => {
            Ok(base64::engine(is_url_safe, is_padded).encode(inner).into())
        }
        _ if format.is_compression() => Ok(compress::compress(*format, framing, &inner)?),
        _ => Ok(inner),
    })
}

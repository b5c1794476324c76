//! The headers that frameworks put before a serialized or compressed value.

use super::layer::{Framing, Layer, Unwrapped};
use crate::decode::cursor::ByteCursor;
use crate::decode::error::{Fault, Result};
use crate::decode::format::Format;
use crate::decode::parse::pickle;

/// Those of its Redis cache, of its Redis sessions, and of its compressing cache decorator.
const MAGENTO: &[(&[u8], Format)] = &[
    (b"gz:\x1f\x8b", Format::Zlib),
    (b"zc:\x1f\x8b", Format::Zlib),
    (b"sn:\x1f\x8b", Format::Snappy),
    (b"lz:\x1f\x8b", Format::Lzf),
    (b"l4:\x1f\x8b", Format::Lz4),
    (b"zs:\x1f\x8b", Format::Zstd),
    (b":gz:", Format::Zlib),
    (b":sn:", Format::Snappy),
    (b":lz:", Format::Lzf),
    (b":l4:", Format::Lz4),
    (b"CACHE_COMPRESSION", Format::Zlib),
];

pub fn by_signature(bytes: &[u8]) -> Option<Format> {
    let is_flask = || is_flask(bytes).then_some(Format::Flask);
    let is_magento = || magento(bytes).map(|_| Format::Magento);
    rails_length(bytes).map(|_| Format::Rails).or_else(is_flask).or_else(is_magento)
}

/// Flask-Caching writes `!` before a pickle.
pub fn is_flask(bytes: &[u8]) -> bool {
    match bytes {
        [b'!', 0x80, 4 | 5, 0x95, ..] | [b'!', 0x80, 2..=5, .., b'.'] => true,
        [b'!', b'(' | b'c' | b'S' | b'V', ..] => pickle::resembles_text_protocol(&bytes[1..]),
        _ => false,
    }
}

fn magento(bytes: &[u8]) -> Option<(&'static [u8], Format)> {
    MAGENTO.iter().copied().find(|(header, _)| bytes.starts_with(header))
}

/// Rails 7.0 writes one byte. From 7.1 it writes a type, the expiry as a float, and a version.
fn rails_length(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [0, 0x04, 0x08, b'[', 6..=8, _, ..] => Some(1),
        [1, 0x78, 0x9c, ..] if bytes.len() > 16 => Some(1),
        [0, 0x11, 1..=4 | 0x81..=0x84, rest @ ..] => {
            let mut input = ByteCursor::new(rest);
            let expiry = f64::from_bits(input.little_endian(8).ok()?);
            let version_length = input.little_endian_i32().ok()?;
            input.take(version_length.max(0) as usize).ok()?;
            let is_entry =
                (expiry == -1.0 || (1e9..1e11).contains(&expiry)) && version_length >= -1;
            is_entry.then_some(bytes.len() - input.rest().len())
        }
        _ => None,
    }
}

pub fn split(format: Format, bytes: &[u8]) -> Result<Unwrapped> {
    let length = match format {
        Format::Flask => bytes.starts_with(b"!").then_some(1),
        Format::Magento => magento(bytes).map(|(header, _)| header.len()),
        _ => rails_length(bytes),
    };
    let (header, inner) =
        bytes.split_at(length.ok_or_else(|| Fault::invalid("it lacks the header"))?);
    Ok((Framing::Header(header.into()), inner.into()))
}

/// The compression that a header names.
pub fn compression_after(layer: &Layer) -> Option<Format> {
    let Framing::Header(header) = &layer.framing else { return None };
    magento(header).map(|(_, format)| format)
}

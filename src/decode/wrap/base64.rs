//! Base64, in both alphabets, with or without padding.

use ::base64::Engine;
use ::base64::engine::GeneralPurpose;
use ::base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD, URL_SAFE, URL_SAFE_NO_PAD};

use super::layer::{Framing, Unwrapped};
use crate::decode::error::{Fault, Result};

/// Shorter words decode to text by chance too often.
const SHORTEST: usize = 16;

/// Whether the text starts as base64 of text, of a value with a signature, or of a MessagePack or
/// CBOR container. It reads only the start, and rules out most identifiers and random tokens.
pub fn resembles(text: &[u8]) -> bool {
    let Some(start) = text.first_chunk::<SHORTEST>() else { return false };
    let mut bytes = [0; SHORTEST / 4 * 3];
    if engine(is_url_safe(start), false).decode_slice(start, &mut bytes).is_err() {
        return false;
    }
    match bytes {
        [0x1f, 0x8b, ..]
        | [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..]
        | [0x28, 0xb5, ..]
        | [0x04, 0x08 | 0x22, ..]
        | [0xac, 0xed, ..]
        | [0, 0, 0, ..]
        | [0x80, 2..=5, ..]
        | [0x81..=0x8f | 0xde, 0xa1..=0xbf | 0, ..]
        | [0x91..=0x9f | 0xdc, 0x80..=0xbf | 0, ..]
        | [0xa1..=0xb7, 0x61..=0x77, ..] => true,
        ref bytes => {
            let is_utf8 = str::from_utf8(bytes).err().is_none_or(|cut| cut.error_len().is_none());
            is_utf8 && bytes.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace())
        }
    }
}

fn is_url_safe(text: &[u8]) -> bool {
    memchr::memchr2(b'-', b'_', text).is_some()
}

pub fn decode(text: &[u8]) -> Result<Unwrapped> {
    let (is_url_safe, is_padded) = (is_url_safe(text), text.len().is_multiple_of(4));
    let bytes = engine(is_url_safe, is_padded).decode(text).map_err(Fault::invalid)?;
    Ok((Framing::Base64 { is_url_safe, is_padded }, bytes))
}

pub fn engine(is_url_safe: bool, is_padded: bool) -> &'static GeneralPurpose {
    match (is_url_safe, is_padded) {
        (false, true) => &STANDARD,
        (false, false) => &STANDARD_NO_PAD,
        (true, true) => &URL_SAFE,
        (true, false) => &URL_SAFE_NO_PAD,
    }
}

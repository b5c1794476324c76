//! Text in character sets other than UTF-8.

use std::str::FromStr;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::layer::{Framing, Unwrapped};
use crate::decode::error::{Fault, Result};

/// The evidence, in bits, that a guess of UTF-16 needs besides the byte order mark.
const CONVINCING: i64 = 16;

/// What `--charset` accepts: the names that browsers know.
#[derive(Clone, Copy, Debug)]
pub struct Charset(&'static Encoding);

impl From<Charset> for &'static Encoding {
    fn from(charset: Charset) -> Self {
        charset.0
    }
}

impl FromStr for Charset {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let named = |name: &str| Encoding::for_label_no_replacement(name.as_bytes());
        named(name).or_else(|| named(&name.replace('-', ""))).map(Self).ok_or_else(|| {
            format!("unknown character set {name:?}; use a name such as latin1, gbk, shift_jis or utf-16le")
        })
    }
}

/// Whether a byte order mark is followed by characters that are in common use.
pub fn resembles_utf16(bytes: &[u8]) -> bool {
    let Some((encoding, 2)) = Encoding::for_bom(bytes) else { return false };
    let unit = if encoding == UTF_16BE { u16::from_be_bytes } else { u16::from_le_bytes };
    let evidence = bytes[2..].as_chunks().0.iter().map(|&pair| match unit(pair) {
        0x09 | 0x0a | 0x0d | 0x20..0x7f => 8,
        0xa0..0x1000 | 0x2000..0x2070 | 0x3000..0x3100 => 3,
        0x4e00..0xa000 | 0xac00..0xe000 | 0xff01..0xff60 => 1,
        _ => -8,
    });
    evidence.sum::<i64>() >= CONVINCING
}

pub fn from_utf16(bytes: &[u8]) -> Result<Unwrapped> {
    match Encoding::for_bom(bytes) {
        Some((encoding, 2)) => to_utf8(Charset(encoding), bytes),
        _ => Err(Fault::invalid("it has no byte order mark; name the order with --charset")),
    }
}

/// A byte order mark overrides the character set.
pub fn to_utf8(Charset(named): Charset, bytes: &[u8]) -> Result<Unwrapped> {
    let (encoding, start) = Encoding::for_bom(bytes).unwrap_or((named, 0));
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[start..]);
    let text = text.filter(|_| encoding != UTF_8);
    let text = text.ok_or_else(|| Fault::invalid(format_args!("it is not {}", encoding.name())))?;
    Ok((Framing::Charset { encoding, has_bom: start > 0 }, text.into_owned().into_bytes()))
}

pub fn from_utf8(encoding: &'static Encoding, has_bom: bool, text: &[u8]) -> Result<Vec<u8>> {
    let text = str::from_utf8(text).map_err(Fault::invalid)?;
    // The crate decodes UTF-16 but does not encode it.
    if encoding == UTF_16BE || encoding == UTF_16LE {
        let bytes = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
        let units = has_bom.then_some(0xfeff).into_iter().chain(text.encode_utf16());
        return Ok(units.flat_map(bytes).collect());
    }
    let name = encoding.name();
    match encoding.encode(text) {
        (bytes, _, false) => Ok(bytes.into_owned()),
        _ => Err(Fault::invalid(format_args!("the text has a character that {name} lacks"))),
    }
}

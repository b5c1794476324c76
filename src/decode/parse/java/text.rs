//! Java's two spellings of text.

use crate::decode::cursor::ByteCursor;
use crate::decode::error::Result;

/// Java's modified UTF-8, which spells NUL and each half of a surrogate pair on their own.
pub fn read_text(input: &mut ByteCursor, length_width: usize) -> Result<String> {
    let bytes = input.sized(length_width)?;
    if let Ok(text) = str::from_utf8(bytes) {
        return Ok(text.to_owned());
    }
    let units = bytes.chunk_by(|_, next| next & 0xc0 == 0x80).map(|sequence| {
        let bits = |index: usize, mask: u8| u16::from(sequence[index] & mask);
        match sequence {
            [..0x80] => Some(bits(0, 0x7f)),
            [0xc0..0xe0, _] => Some(bits(0, 0x1f) << 6 | bits(1, 0x3f)),
            [0xe0..0xf0, _, _] => Some(bits(0, 0x0f) << 12 | bits(1, 0x3f) << 6 | bits(2, 0x3f)),
            _ => None,
        }
    });
    let units: Vec<u16> =
        units.collect::<Option<_>>().ok_or_else(|| input.fault("a bad string"))?;
    Ok(String::from_utf16_lossy(&units))
}

pub fn utf16(bytes: &[u8]) -> String {
    encoding_rs::UTF_16BE.decode_without_bom_handling(bytes).0.into_owned()
}

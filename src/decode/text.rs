//! Tells text from binary data.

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

/// How unlikely these bytes are to be text by chance, in bits. A format without a signature is
/// guessed only when such evidence adds up.
pub fn text_evidence(bytes: &[u8]) -> Option<i64> {
    as_clean_text(bytes).map(|text| text.len() as i64 * 4 / 3)
}

//! Turns any bytes into text that is safe on a terminal and can be typed back.

use std::borrow::Cow;
use std::fmt::Write;

/// The one rule for what must not reach a terminal: control characters, line and paragraph
/// separators, and the marks that change the direction of text.
pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether the bytes would be misread if they stood bare as one cell of a line.
pub fn needs_quotes(bytes: &[u8]) -> bool {
    // No early exit, so that this common case is vectorised.
    let ascii = bytes.iter().fold(true, |all, byte| all & matches!(byte, b' '..=b'~'));
    matches!(bytes, [] | [b'"', ..])
        || !ascii && !str::from_utf8(bytes).is_ok_and(|text| !text.contains(is_unsafe))
}

/// The bytes with a backslash escape for invalid UTF-8 and each character that `escapes` picks.
pub fn escape(bytes: &[u8], escapes: impl Fn(char) -> bool) -> String {
    let mut text = String::with_capacity(bytes.len() + 2);
    let push_hex = |text: &mut String, bytes: &[u8]| {
        for byte in bytes {
            let _ = write!(text, "\\x{byte:02x}");
        }
    };
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                _ if !escapes(character) => text.push(character),
                '\n' => text.push_str("\\n"),
                '\r' => text.push_str("\\r"),
                '\t' => text.push_str("\\t"),
                '\x07' => text.push_str("\\a"),
                '\x08' => text.push_str("\\b"),
                '"' | '\\' => text.extend(['\\', character]),
                _ => push_hex(&mut text, character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        push_hex(&mut text, chunk.invalid());
    }
    text
}

/// The bytes in double quotes, as a line would spell them.
pub fn quote(bytes: &[u8]) -> String {
    format!(
        "\"{}\"",
        escape(bytes, |character| is_unsafe(character) || matches!(character, '"' | '\\'))
    )
}

/// The bytes as one cell or inside a message: bare where that is clear, else quoted.
pub fn quote_if_needed(bytes: &[u8]) -> Cow<'_, str> {
    if needs_quotes(bytes) { quote(bytes).into() } else { String::from_utf8_lossy(bytes) }
}

/// The bytes as one data word of a command line.
pub fn as_argument(bytes: &[u8]) -> Cow<'_, str> {
    let special = matches!(bytes, [b'#', ..] | [b'-', b'-', ..])
        || bytes.iter().any(|byte| matches!(byte, b' ' | b'"' | b'\''));
    if special { quote(bytes).into() } else { quote_if_needed(bytes) }
}

/// Running text, with its lines and tabs kept and nothing else that a terminal would act on.
pub fn escape_controls(bytes: &[u8]) -> String {
    escape(bytes, |character| is_unsafe(character) && !matches!(character, '\n' | '\t'))
}

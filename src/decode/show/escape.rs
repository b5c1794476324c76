//! The escapes of the view: JSON's, extended to every character that could act on a terminal.

use crate::syntax::is_unsafe;

/// Passes `text` to `put` in pieces. Quotes and backslashes are escaped only when `is_quoted`.
pub fn escape<E>(
    text: &str,
    is_quoted: bool,
    mut put: impl FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    let mut start = 0;
    for (at, byte) in text.bytes().enumerate() {
        if !matches!(byte, 0..0x20 | b'"' | b'\\' | 0x7f | 0xc2..) {
            continue;
        }
        let needs_escape = |&c: &char| is_unsafe(c) || is_quoted && matches!(c, '"' | '\\');
        let Some(character) = text[at..].chars().next().filter(needs_escape) else {
            continue;
        };
        put(&text[start..at])?;
        match character {
            '"' => put("\\\""),
            '\\' => put("\\\\"),
            '\n' => put("\\n"),
            '\r' => put("\\r"),
            '\t' => put("\\t"),
            _ => character.encode_utf16(&mut [0; 2]).iter().try_for_each(|unit| {
                let digit = |shift: u16| b"0123456789abcdef"[usize::from(*unit >> shift & 15)];
                put(str::from_utf8(&[b'\\', b'u', digit(12), digit(8), digit(4), digit(0)])
                    .unwrap_or_default())
            }),
        }?;
        start = at + character.len_utf8();
    }
    put(&text[start..])
}

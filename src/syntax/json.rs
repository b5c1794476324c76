//! The parts of JSON that replies and decoded values are both written with.

use std::io::{self, Write};

use base64::display::Base64Display;
use base64::engine::general_purpose::STANDARD;

/// A string if the bytes are UTF-8, and otherwise `{"base64":"..."}`.
pub fn write_bytes(bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
    match str::from_utf8(bytes) {
        Ok(text) => Ok(serde_json::to_writer(out, text)?),
        Err(_) => write!(out, r#"{{"base64":"{}"}}"#, Base64Display::new(bytes, &STANDARD)),
    }
}

/// An array or an object: the items in their brackets, with commas between them.
pub fn write_joined<T, W: Write + ?Sized>(
    [open, close]: [u8; 2],
    items: impl IntoIterator<Item = T>,
    out: &mut W,
    write_item: impl Fn(T, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(&[open])?;
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write_item(item, out)?;
    }
    out.write_all(&[close])
}

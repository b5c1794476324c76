//! Bytes as a JSON value.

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

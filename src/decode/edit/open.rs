//! Decodes a value for editing. It opens what `grep` opens, so that a pointer means the same in both.

use crate::decode::decoded::{Content, Decoded};
use crate::decode::decoding::Decoding;
use crate::decode::error::{DecodeError, Fault};
use crate::decode::format::Format;
use crate::decode::guess::OnDamage;
use crate::decode::parse::json;
use crate::decode::wrap::layer::{Framing, Layer};

/// The most bytes that are edited, after decompression and as JSON.
pub const MAX_SIZE: usize = 16_000_000;
pub const TOO_LARGE: &str = "it is larger than 16 MB when decoded";

/// The reason to refuse a value that could not be opened.
pub fn refusal(error: DecodeError) -> Fault {
    match error.fault.is_limit() {
        true => Fault::invalid(format_args!("{TOO_LARGE}, or nested too deeply")),
        false => Fault::invalid(format_args!("it is {error}")),
    }
}

pub fn open(
    decoding: Decoding,
    max_size: usize,
    stored: &[u8],
    flags: Option<u32>,
) -> Result<Decoded, DecodeError> {
    let deep = Decoding { deep: true, ..decoding };
    let mut decoded = deep.decode_within(max_size, stored, flags, OnDamage::Fail)?;
    unquote(&mut decoded);
    Ok(decoded)
}

/// Whether `bytes` are in the layers of `old` already, and so must not be put in them again.
pub fn is_encoded_like(old: &Decoded, bytes: &[u8]) -> bool {
    let is_alike = |new: Decoded| new.layer_names() == old.layer_names();
    open(Decoding::default(), MAX_SIZE, bytes, None).is_ok_and(is_alike)
}

/// Takes text that is one JSON string as JSON, so that it keeps its quotes.
fn unquote(decoded: &mut Decoded) {
    match &mut decoded.content {
        Content::Text(text)
            if text.starts_with('"')
                && let Ok(string) = json::parse_exactly(text) =>
        {
            decoded.layers.push(Layer { format: Format::Json, framing: Framing::None });
            decoded.content = Content::Structure(string);
        }
        Content::Structure(structure) => structure.nested.values_mut().for_each(unquote),
        _ => {}
    }
}

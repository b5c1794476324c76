//! Chooses a value's layers: by what the user asked for, by its bytes, and by memcached's flags.
//!
//! A value that announces a format and then breaks it is damaged. Without such a signature, a
//! format is only tried, and must account for every byte.

use std::borrow::Cow;

use super::error::{DecodeError, Fault, Result};
use super::limits::MAX_LAYERS;
use super::parse::{
    self, as_clean_text, igbinary, java, json, msgpack, php, pickle, picture, protobuf,
};
use super::{Content, Decoded, Format, compression, flags};

/// One layer that was read, or that should have been readable.
type Layer = (Format, Result<Inside>);

enum Inside {
    Unpacked(Vec<u8>),
    Content(Content),
}

/// Decodes a stored value. `flags` are memcached's, and `format` overrides the guess.
///
/// Ordinary text and unrecognised bytes are not errors; a value that is damaged, past a limit or
/// not in the given format is.
pub fn decode(
    stored: &[u8],
    flags: Option<u32>,
    mut forced: Option<Format>,
) -> std::result::Result<Decoded, DecodeError> {
    let mut layers = Vec::new();
    let mut bytes = Cow::Borrowed(stored);
    let content = loop {
        let layer = match forced {
            Some(format) => Some(force(format, &bytes)),
            None => guess(&bytes, flags, layers.is_empty()),
        };
        let Some((format, inside)) = layer else {
            break unrecognised(&bytes, flags);
        };
        forced.take_if(|forced| *forced == format);
        layers.push(format);
        match inside {
            Ok(Inside::Content(content)) => break content,
            Ok(Inside::Unpacked(unpacked)) if layers.len() <= MAX_LAYERS => {
                bytes = Cow::Owned(unpacked)
            }
            Ok(Inside::Unpacked(_)) => {
                return Err(DecodeError { layers, fault: Fault::TooManyLayers });
            }
            Err(fault) => return Err(DecodeError { layers, fault }),
        }
    };
    // These are what is left when the layers are off, and the content names them.
    layers.pop_if(|last| matches!(last, Format::Text | Format::Picture));
    Ok(Decoded { layers, stored_size: stored.len(), unpacked_size: bytes.len(), content })
}

fn read(format: Format, bytes: &[u8]) -> Layer {
    let inside = if format.is_compression() {
        compression::unpack(format, bytes).map(Inside::Unpacked)
    } else {
        parse::parse(format, bytes).map(Inside::Content)
    };
    (format, inside)
}

/// Reads a format that the bytes may well not be in. Only a limit is then worth reporting.
fn attempt(format: Format, bytes: &[u8]) -> Option<Layer> {
    Some(read(format, bytes)).filter(|layer| !is_damaged(layer))
}

fn is_damaged((_, inside): &Layer) -> bool {
    inside.as_ref().is_err_and(|fault| !fault.is_limit())
}

/// Reads the format that the user named, or else the compression around it.
fn force(format: Format, bytes: &[u8]) -> Layer {
    let layer = read(format, bytes);
    if !is_damaged(&layer) || format.is_compression() {
        return layer;
    }
    let announced = compression::announced(bytes).map(|format| read(format, bytes));
    announced
        .or_else(|| unannounced_compression(bytes))
        .or_else(|| attempt(Format::Lzf, bytes))
        .unwrap_or(layer)
}

fn guess(bytes: &[u8], flags: Option<u32>, is_outermost: bool) -> Option<Layer> {
    let flagged = || flags::formats(flags?).iter().find_map(|&format| attempt(format, bytes));
    if let Some(text) = as_clean_text(bytes) {
        return flagged().or_else(|| guess_text(text, flags));
    }
    let announced = compression::announced(bytes).or_else(|| announced_serialization(bytes));
    let damaged = match announced.map(|format| read(format, bytes)) {
        Some(layer) if !is_damaged(&layer) => return Some(layer),
        damaged => damaged,
    };
    let flagged_compression = flags.filter(|_| is_outermost).and_then(flags::compression);
    if let Some(format) = flagged_compression {
        return Some(read(format, bytes));
    }
    let promised = || Some(read(flags::promised(flags?)?, bytes));
    // A short signature can be the start of something else, such as a length.
    flagged().or_else(|| guess_binary(bytes)).or(damaged).or_else(promised)
}

fn guess_text(text: &str, flags: Option<u32>) -> Option<Layer> {
    let bytes = text.as_bytes();
    if json::starts_container(text) {
        let is_promised = flags.and_then(flags::promised) == Some(Format::Json);
        return if is_promised {
            Some(read(Format::Json, bytes))
        } else {
            attempt(Format::Json, bytes)
        };
    }
    if let Some(format) = php::announced(bytes) {
        return Some(read(format, bytes));
    }
    let php = || php::resembles(bytes).and_then(|format| attempt(format, bytes));
    let pickle =
        || pickle::resembles_text_protocol(bytes).then(|| attempt(Format::Pickle, bytes))?;
    // A tab or a line break is also how LZF starts a short value.
    php().or_else(pickle).or_else(|| lzf(bytes))
}

fn announced_serialization(bytes: &[u8]) -> Option<Format> {
    let signatures = [
        (Format::Java, java::is_announced(bytes)),
        (Format::Igbinary, igbinary::is_announced(bytes)),
        (Format::Pickle, pickle::is_announced(bytes)),
        (Format::Picture, picture::kind(bytes).is_some()),
    ];
    let found = signatures.into_iter().find_map(|(format, is_found)| is_found.then_some(format));
    found.or_else(|| php::announced(bytes))
}

fn guess_binary(bytes: &[u8]) -> Option<Layer> {
    let pickle =
        || pickle::resembles_binary_protocol(bytes).then(|| attempt(Format::Pickle, bytes))?;
    unannounced_compression(bytes)
        .or_else(pickle)
        .or_else(|| msgpack::resembles(bytes).then(|| attempt(Format::Msgpack, bytes))?)
        .or_else(|| attempt(protobuf::resembles(bytes)?, bytes))
}

fn unannounced_compression(bytes: &[u8]) -> Option<Layer> {
    let block = compression::unpack_sized_block(bytes);
    let block = block.map(|(format, unpacked)| (format, Ok(Inside::Unpacked(unpacked))));
    let zlib = || compression::is_zlib_header(bytes).then(|| attempt(Format::Zlib, bytes))?;
    block.or_else(zlib).or_else(|| lzf(bytes))
}

/// LZF has no header and no checksum, so it is believed only for what it unpacks to.
fn lzf(bytes: &[u8]) -> Option<Layer> {
    let starts_with_literal = *bytes.first()? < 0x20;
    let unpacked = starts_with_literal.then(|| compression::unpack(Format::Lzf, bytes).ok())??;
    let is_known = match as_clean_text(&unpacked) {
        Some(text) => {
            let is_serialized = || {
                php::resembles(&unpacked).and_then(|format| attempt(format, &unpacked)).is_some()
            };
            let is_json = || json::starts_container(text) && json::check(text).is_ok();
            let has_shrunk = unpacked.len() > bytes.len() && as_clean_text(bytes).is_none();
            has_shrunk || is_serialized() || is_json()
        }
        None => announced_serialization(&unpacked).is_some() || msgpack::resembles(&unpacked),
    };
    is_known.then_some((Format::Lzf, Ok(Inside::Unpacked(unpacked))))
}

fn unrecognised(bytes: &[u8], flags: Option<u32>) -> Content {
    // Captured terminal output is still text.
    let is_binary =
        |byte: &u8| parse::is_binary_control(*byte) && !b"\x07\x08\x0b\x0c\x1b".contains(byte);
    match str::from_utf8(bytes) {
        Ok(text) if flags.is_some_and(flags::is_python_text) => Content::String(text.to_owned()),
        Ok(text) if !bytes.iter().any(is_binary) => Content::Text(text.to_owned()),
        _ => Content::Binary(bytes.to_owned()),
    }
}

//! How pickle spells integers, and strings in protocol 0.

use num_bigint::BigInt;

use crate::decode::cursor::ByteCursor;
use crate::decode::error::Result;
use crate::decode::parse::scalar;
use crate::decode::tree::{Id, Node, Tree};

pub fn decimal_integer(tree: &mut Tree, line: &[u8]) -> Result<Id> {
    if matches!(line, b"00" | b"01") {
        return tree.add(Node::Bool(line == b"01"));
    }
    let digits = line.strip_suffix(b"L").unwrap_or(line);
    match str::from_utf8(digits).map(str::parse) {
        Ok(Ok(small)) => tree.add(Node::Int(small)),
        _ => scalar::number(tree, digits),
    }
}

pub fn binary_integer(tree: &mut Tree, little_endian: &[u8]) -> Result<Id> {
    let big_endian: Vec<u8> = little_endian.iter().rev().copied().collect();
    if let 1..=8 = big_endian.len() {
        return tree.integer(ByteCursor::new(&big_endian).signed(big_endian.len())?);
    }
    scalar::big_integer(tree, &BigInt::from_signed_bytes_be(&big_endian))
}

/// A Python 2 `str`, as `repr` writes it.
pub fn quoted_bytes(line: &[u8]) -> Option<Vec<u8>> {
    let ([b'\'', inside @ .., b'\''] | [b'"', inside @ .., b'"']) = line else {
        return None;
    };
    let (mut input, mut bytes) = (ByteCursor::new(inside), Vec::new());
    while let Ok(byte) = input.byte() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        bytes.push(match input.byte().ok()? {
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'x' => hex(&mut input, 2)? as u8,
            itself => itself,
        });
    }
    Some(bytes)
}

/// Python's `raw-unicode-escape`: Latin-1, with `\u` and `\U` for the rest.
pub fn escaped_text(line: &[u8]) -> Option<String> {
    let (mut input, mut text) = (ByteCursor::new(line), String::new());
    while let Ok(byte) = input.byte() {
        let code = match byte {
            b'\\' if input.skip(b"u") => hex(&mut input, 4)?,
            b'\\' if input.skip(b"U") => hex(&mut input, 8)?,
            _ => byte.into(),
        };
        text.push(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
    }
    Some(text)
}

fn hex(input: &mut ByteCursor, digits: usize) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(input.take(digits).ok()?).ok()?, 16).ok()
}

//! BSON. The types that JSON lacks have the keys of MongoDB's extended JSON.

use super::scalar;
use crate::decode::cursor::ByteCursor;
use crate::decode::decoded::Structure;
use crate::decode::error::Result;
use crate::decode::limits::deeper;
use crate::decode::tree::{Entry, Id, Node, Tree};

const UUID_SUBTYPE: u8 = 4;
const DECIMAL_EXPONENT_BIAS: i32 = 6176;

/// Whether the bytes state their own length, start with a named field and end as a document does.
pub fn resembles(bytes: &[u8]) -> bool {
    let Some((length, [1..=0x13, b'!'..=b'~', _, _, .., 0])) = bytes.split_first_chunk() else {
        return false;
    };
    u32::from_le_bytes(*length) as usize == bytes.len()
}

pub fn parse(bytes: &[u8]) -> Result<Structure> {
    let (mut input, mut tree) = (ByteCursor::new(bytes), Tree::default());
    let entries = document(&mut input, &mut tree, 0)?;
    input.finish()?;
    tree.add(Node::Map(entries)).map(|root| Structure::new(tree, root))
}

fn document(input: &mut ByteCursor, tree: &mut Tree, depth: usize) -> Result<Vec<Entry>> {
    let (depth, start, mut entries) = (deeper(depth)?, input.rest(), Vec::new());
    let length = input.little_endian(4)? as usize;
    while let kind @ 1.. = input.byte()? {
        let name = tree.string(input.until(0)?)?;
        let value = match kind {
            0x03 => document(input, tree, depth).map(Node::Map).and_then(|map| tree.add(map)),
            0x04 => {
                let items = document(input, tree, depth)?.iter().map(|&[_, item]| item).collect();
                tree.add(Node::List(items))
            }
            _ => scalar(kind, input, tree),
        };
        entries.push([name, value?]);
    }
    if input.since(start).len() == length {
        Ok(entries)
    } else {
        Err(input.fault("a wrong length"))
    }
}

fn scalar(kind: u8, input: &mut ByteCursor, tree: &mut Tree) -> Result<Id> {
    let (key, value) = match kind {
        0x01 => return tree.float(f64::from_bits(input.little_endian(8)?)),
        0x02 | 0x0e => return string(input, tree),
        0x05 => return binary(input, tree),
        0x06 | 0x0a => return tree.add(Node::Null),
        0x08 => return tree.add(Node::Bool(input.byte()? != 0)),
        0x09 => {
            let millis = input.little_endian(8)?.cast_signed();
            match scalar::timestamp_of_millis(millis) {
                Some(time) => return tree.text(&time),
                None => ("$date", tree.integer(millis)),
            }
        }
        0x10 => return tree.integer(input.little_endian_i32()?),
        0x12 => return tree.integer(input.little_endian(8)?.cast_signed()),
        0x13 => return decimal(input, tree),
        0x07 => (
            "$oid",
            tree.text(&format!("{:08x}{:016x}", input.big_endian(4)?, input.big_endian(8)?)),
        ),
        0x0b => ("$regex", tree.string(&[b"/", input.until(0)?, b"/", input.until(0)?].concat())),
        0x0d => ("$code", string(input, tree)),
        0x11 => ("$timestamp", tree.integer(input.little_endian(8)?)),
        0x7f => ("$maxKey", tree.integer(1)),
        0xff => ("$minKey", tree.integer(1)),
        _ => return Err(input.fault("an unknown type")),
    };
    tree.record(None, &[(key, value?)])
}

fn string(input: &mut ByteCursor, tree: &mut Tree) -> Result<Id> {
    let length = input.little_endian(4)? as usize;
    let text = input.take(length)?.strip_suffix(b"\0");
    tree.string(text.ok_or_else(|| input.fault("a bad string"))?)
}

fn binary(input: &mut ByteCursor, tree: &mut Tree) -> Result<Id> {
    let (length, subtype) = (input.little_endian(4)? as usize, input.byte()?);
    let bytes = input.take(length)?;
    match bytes.try_into() {
        Ok(bits) if subtype == UUID_SUBTYPE => tree.text(&scalar::uuid(u128::from_be_bytes(bits))),
        _ => tree.string(bytes),
    }
}

/// IEEE 754's 128-bit decimal: a sign, 14 bits of exponent and 113 bits of digits.
fn decimal(input: &mut ByteCursor, tree: &mut Tree) -> Result<Id> {
    let (low, high) = (input.little_endian(8)?, input.little_endian(8)?);
    let sign = if high >> 63 == 1 { "-" } else { "" };
    let digits = u128::from(high & ((1 << 49) - 1)) << 64 | u128::from(low);
    match (high >> 58 & 0x1f, (high >> 49 & 0x3fff) as i32 - DECIMAL_EXPONENT_BIAS) {
        (0x1f, _) => tree.text("nan"),
        (0x1e, _) => tree.text(&format!("{sign}inf")),
        // The standard reads digits that are out of range as zero.
        (0x18.., _) => tree.integer(0),
        (_, 0) => tree.number(format_args!("{sign}{digits}")),
        (_, exponent @ -34..0) => {
            let places = exponent.unsigned_abs();
            let (unit, width) = (10_u128.pow(places), places as usize);
            tree.number(format_args!("{sign}{}.{:0width$}", digits / unit, digits % unit))
        }
        (_, exponent) => tree.number(format_args!("{sign}{digits}e{exponent}")),
    }
}

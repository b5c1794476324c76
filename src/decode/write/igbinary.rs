//! igbinary. Each string is written in full, as with `igbinary.compact_strings` turned off.

use super::item::{Item, Output, integer};
use crate::decode::error::Result;
use crate::decode::parse::igbinary::{
    ARRAY, CUSTOM_DATA, DOUBLE, EMPTY_STRING, ENUM_CASE, FALSE, NULL, OBJECT, STRING, TRUE,
};
use crate::decode::tree::{Entry, Id, Type};

pub fn write(out: &mut Output, root: Id) -> Result<()> {
    out.bytes.extend(out.header);
    value(out, root, 0)
}

fn value(out: &mut Output, id: Id, depth: usize) -> Result<()> {
    let (item, stored, depth) = out.item(id, depth)?;
    match item {
        Item::Null => out.bytes.push(NULL),
        Item::Bool(value) => out.bytes.push(if value { TRUE } else { FALSE }),
        Item::Integer(digits) => int(out, integer(&digits)?),
        Item::Float(value) => out.put(&[&[DOUBLE], &value.to_be_bytes()]),
        Item::String([]) => out.bytes.push(EMPTY_STRING),
        Item::String(bytes) => string(out, STRING, bytes),
        Item::List(items) => {
            count(out, ARRAY, items.len());
            for (&item, index) in items.iter().zip(0..) {
                int(out, index);
                value(out, item, depth)?;
            }
        }
        Item::Map([[Id::CLASS, class], properties @ ..]) => {
            string(out, OBJECT, out.string(*class)?);
            match *properties {
                [[Id::DATA, case]] if stored == Some(Type::Enum) => {
                    out.bytes.push(ENUM_CASE);
                    value(out, case, depth)?;
                }
                [[Id::DATA, data]] => string(out, CUSTOM_DATA, out.string(data)?),
                _ => entries(out, properties, depth)?,
            }
        }
        Item::Map(array) => entries(out, array, depth)?,
    }
    Ok(())
}

fn entries(out: &mut Output, entries: &[Entry], depth: usize) -> Result<()> {
    count(out, ARRAY, entries.len());
    entries.as_flattened().iter().try_for_each(|&item| value(out, item, depth))
}

/// Each width has a type for positive numbers, and the next type for negative ones.
fn int(out: &mut Output, value: i64) {
    let magnitude = value.unsigned_abs();
    let (kind, width) = match magnitude {
        ..0x100 => (0x06, 1),
        0x100..0x1_0000 => (0x08, 2),
        0x1_0000..0x1_0000_0000 => (0x0a, 4),
        _ => (0x20, 8),
    };
    out.put(&[&[kind + u8::from(value < 0)], &magnitude.to_be_bytes()[8 - width..]]);
}

fn count(out: &mut Output, family: u8, count: usize) {
    let step = u8::from(count > 0xff) + u8::from(count > 0xffff);
    out.put(&[&[family + step], &(count as u32).to_be_bytes()[4 - (1 << step)..]]);
}

fn string(out: &mut Output, family: u8, bytes: &[u8]) {
    count(out, family, bytes.len());
    out.put(&[bytes]);
}

//! MessagePack.

use rmp::encode as pack;

use super::item::{Item, Output, float32, integer};
use crate::decode::error::{Fault, Result};
use crate::decode::parse::msgpack::SIGNED;
use crate::decode::tree::{Id, Type};

pub fn write(out: &mut Output, root: Id) -> Result<()> {
    value(out, root, 0)
}

fn value(out: &mut Output, id: Id, depth: usize) -> Result<()> {
    // PHP writes nil as the key of an object's class.
    let (item, stored, depth) = out.item(if id == Id::CLASS { Id::NULL } else { id }, depth)?;
    let (bytes, mut children) = (&mut out.bytes, &[][..]);
    match (item, stored) {
        (Item::Null, _) => return Ok(pack::write_nil(bytes)?),
        (Item::Bool(value), _) => return Ok(pack::write_bool(bytes, value)?),
        (Item::Integer(digits), Some(Type::WideInteger(marker)))
            if let Some(wide) = with_marker(marker, &digits) =>
        {
            bytes.extend(wide);
            Ok(())
        }
        (Item::Integer(digits), _) if digits.starts_with('-') => {
            pack::write_sint(bytes, integer(&digits)?).map(drop)
        }
        (Item::Integer(digits), _) => pack::write_uint(bytes, integer(&digits)?).map(drop),
        (Item::Float(value), _) if let Some(value) = float32(value, stored) => {
            pack::write_f32(bytes, value)
        }
        (Item::Float(value), _) => pack::write_f64(bytes, value),
        (Item::String(string), _) => match stored {
            Some(Type::Serialized) => Ok(()),
            Some(Type::Binary) => pack::write_bin_len(bytes, string.len() as u32).map(drop),
            _ => pack::write_str_len(bytes, string.len() as u32).map(drop),
        }
        .map(|()| bytes.extend(string)),
        (Item::List(items), _) => {
            children = items;
            pack::write_array_len(bytes, items.len() as u32).map(drop)
        }
        (Item::Map(entries), _) => {
            children = entries.as_flattened();
            pack::write_map_len(bytes, entries.len() as u32).map(drop)
        }
    }
    .map_err(Fault::invalid)?;
    children.iter().try_for_each(|&child| value(out, child, depth))
}

/// The integer in the width and sign of `marker`, if it fits.
fn with_marker(marker: u8, digits: &str) -> Option<Vec<u8>> {
    let (value, width) = (digits.parse::<i128>().ok()?, 1 << (marker & 3));
    let lowest = if marker < SIGNED { 0 } else { -1 << (8 * width - 1) };
    let fits = (lowest..lowest + (1 << (8 * width))).contains(&value);
    fits.then(|| [&[marker], &value.to_be_bytes()[16 - width..]].concat())
}

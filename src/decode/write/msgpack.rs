//! MessagePack.

use rmp::encode as pack;

use super::item::{Item, Output, Written, integer};
use crate::decode::error::EncodeError;
use crate::decode::tree::{Id, Type};

pub fn write(out: &mut Output, root: Id) -> Written {
    value(out, root, 0)
}

fn value(out: &mut Output, id: Id, depth: usize) -> Written {
    // PHP writes nil as the key of an object's class.
    let (item, stored, depth) = out.item(if id == Id::CLASS { Id::NULL } else { id }, depth)?;
    let bytes = &mut out.bytes;
    match &item {
        Item::Null => return Ok(pack::write_nil(bytes)?),
        Item::Bool(value) => return Ok(pack::write_bool(bytes, *value)?),
        Item::Integer(digits) if digits.starts_with('-') => {
            pack::write_sint(bytes, integer(digits)?).map(drop)
        }
        Item::Integer(digits) => pack::write_uint(bytes, integer(digits)?).map(drop),
        Item::Float(value) => pack::write_f64(bytes, *value),
        Item::Float32(value) => pack::write_f32(bytes, *value),
        Item::String(string) => match stored {
            Some(Type::Serialized) => Ok(()),
            Some(Type::Binary) => pack::write_bin_len(bytes, string.len() as u32).map(drop),
            _ => pack::write_str_len(bytes, string.len() as u32).map(drop),
        },
        Item::List(items) => pack::write_array_len(bytes, items.len() as u32).map(drop),
        Item::Map(entries) => pack::write_map_len(bytes, entries.len() as u32).map(drop),
    }
    .map_err(EncodeError::new)?;
    let children = match item {
        Item::List(items) => items,
        Item::Map(entries) => entries.as_flattened(),
        Item::String(string) => {
            out.put(&[string]);
            &[]
        }
        _ => &[],
    };
    children.iter().try_for_each(|&child| value(out, child, depth))
}

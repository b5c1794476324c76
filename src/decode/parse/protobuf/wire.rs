//! The fields of a message as they are stored.

use crate::decode::cursor::ByteCursor;
use crate::decode::error::Result;

const MAX_FIELD_NUMBER: u64 = (1 << 29) - 1;

pub enum Wire<'a> {
    Varint(u64),
    Fixed64(u64),
    Fixed32(u32),
    Sized(&'a [u8]),
    GroupStart,
    GroupEnd,
    /// The position of an earlier group, where 0 is the whole value.
    Reference(u64),
}

pub fn field<'a>(input: &mut ByteCursor<'a>) -> Result<(u32, Wire<'a>)> {
    let tag = varint(input)?;
    if !(1..=MAX_FIELD_NUMBER).contains(&(tag >> 3)) {
        return Err(input.fault("a bad field number"));
    }
    let wire = match tag & 7 {
        0 => Wire::Varint(varint(input)?),
        1 => Wire::Fixed64(input.little_endian(8)?),
        2 => Wire::Sized(varint(input).and_then(|length| input.take(length as usize))?),
        3 => Wire::GroupStart,
        4 => Wire::GroupEnd,
        5 => Wire::Fixed32(input.little_endian(4)? as u32),
        6 => Wire::Reference(varint(input)?),
        _ => return Err(input.fault("an unknown wire type")),
    };
    Ok(((tag >> 3) as u32, wire))
}

pub fn varint(input: &mut ByteCursor) -> Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = input.byte()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 && (shift < 63 || byte <= 1) {
            return Ok(value);
        }
    }
    Err(input.fault("a number of more than 64 bits"))
}

//! Values that are passed over or copied whole: those of modules, and Redis's arrays.

use super::input::Input;
use crate::model::Result;

const NAME_CHARACTERS: &[u8; 64] =
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

/// Passes over a module's value or its data outside keys, and returns the name of its type.
pub fn skip_module(input: &mut Input) -> Result<String> {
    // Nine characters of 6 bits, then 10 bits of version.
    let id = input.length()?;
    let character =
        |index: u32| char::from(NAME_CHARACTERS[(id >> (58 - 6 * index)) as usize % 64]);
    skip_module_fields(input)?;
    Ok((0..9).map(character).collect())
}

/// Each field has a tag, so the module is not needed.
pub fn skip_module_fields(input: &mut Input) -> Result<()> {
    loop {
        match input.length()? {
            0 => return Ok(()),
            1 | 2 => input.skip_lengths(1)?,
            3 => input.skip(size_of::<f32>() as u64)?,
            4 => input.skip(size_of::<f64>() as u64)?,
            5 => drop(input.skip_string()?),
            _ => return Err(input.damaged("a module's data has an unknown kind of field")),
        }
    }
}

/// Returns the name of its type.
pub fn skip_array(input: &mut Input) -> Result<String> {
    let count = input.length()?;
    let has_insert_position = input.length()? != 0;
    input.skip_lengths(has_insert_position.into())?;
    for _ in 0..count {
        let _index = input.length()?;
        match input.length()? {
            0 | 3 => drop(input.skip_string()?),
            1 | 2 => input.skip(size_of::<u64>() as u64)?,
            _ => return Err(input.damaged("an array has an unknown kind of element")),
        }
    }
    Ok("array".into())
}

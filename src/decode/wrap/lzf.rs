//! LZF and FastLZ. Level 1 of FastLZ is LZF's format, and level 2 adds longer, farther matches.

use crate::decode::cursor::ByteCursor;
use crate::decode::error::Result;
use crate::decode::limits::Budget;

const LOW_BITS: u8 = 0x1f;
/// The largest distance that fits a match's 13 bits.
const NEAR: usize = 0x1fff;

#[derive(Clone, Copy, PartialEq)]
enum Level {
    One,
    Two,
}

pub fn decompress_lzf(bytes: &[u8], budget: &Budget) -> Result<Vec<u8>> {
    let mut input = ByteCursor::new(bytes);
    decompress(input.byte()?, input, Level::One, budget)
}

pub fn decompress_fastlz(bytes: &[u8], budget: &Budget) -> Result<Vec<u8>> {
    let mut input = ByteCursor::new(bytes);
    let first = input.byte()?;
    let level = match first >> 5 {
        0 => Level::One,
        1 => Level::Two,
        _ => return Err(input.fault("an unknown level")),
    };
    decompress(first & LOW_BITS, input, level, budget)
}

fn decompress(
    mut control: u8,
    mut input: ByteCursor,
    level: Level,
    budget: &Budget,
) -> Result<Vec<u8>> {
    let mut output = Vec::new();
    loop {
        if control <= LOW_BITS {
            output.extend_from_slice(input.take(usize::from(control) + 1)?);
        } else {
            let (length, distance) = read_match(control, &mut input, level)?;
            let start = output.len().checked_sub(distance);
            let start = start.ok_or_else(|| input.fault("a match before the start"))?;
            let end = output.len() + length;
            budget.spend(length)?;
            // A match may overlap its own output, which then repeats.
            while output.len() < end {
                let count = (end - output.len()).min(output.len() - start);
                output.extend_from_within(start..start + count);
            }
        }
        if input.is_empty() {
            return Ok(output);
        }
        control = input.byte()?;
    }
}

/// Reads a match's length and distance.
fn read_match(control: u8, input: &mut ByteCursor, level: Level) -> Result<(usize, usize)> {
    let mut length = usize::from(control >> 5);
    let mut is_longer = length == 7;
    while is_longer {
        let more = input.byte()?;
        length += usize::from(more);
        is_longer = level == Level::Two && more == u8::MAX;
    }
    let mut distance = usize::from(control & LOW_BITS) << 8 | usize::from(input.byte()?);
    if level == Level::Two && distance == NEAR {
        distance += input.big_endian(2)? as usize;
    }
    Ok((length + 2, distance + 1))
}

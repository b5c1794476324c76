//! LZF and FastLZ. Level 1 of FastLZ is LZF's format, and level 2 adds longer, farther matches.

use crate::decode::cursor::ByteCursor;
use crate::decode::error::Result;
use crate::decode::limits::Budget;

const LOW_BITS: u8 = 0x1f;
/// The largest distance that fits a match's 13 bits.
const NEAR: usize = 0x1fff;

const LONGEST_MATCH: usize = 264;
/// FastLZ expects a block to end in literals.
const LITERAL_TAIL: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Level {
    One,
    Two,
}

/// Whether the bytes start as an encoder's output does: with literals, which are followed by more
/// literals only if they fill a whole run.
pub fn resembles(bytes: &[u8]) -> bool {
    match bytes {
        [LOW_BITS, ..] => true,
        [control @ ..LOW_BITS, rest @ ..] => {
            rest.get(usize::from(*control) + 1).is_none_or(|&next| next > LOW_BITS)
        }
        _ => false,
    }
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

/// LZF, which is also level 1 of FastLZ.
pub fn compress(input: &[u8]) -> Vec<u8> {
    let put_literals = |output: &mut Vec<u8>, literals: &[u8]| {
        for run in literals.chunks(usize::from(LOW_BITS) + 1) {
            output.push(run.len() as u8 - 1);
            output.extend(run);
        }
    };
    let end = input.len().saturating_sub(LITERAL_TAIL);
    // The last position of three bytes, by their hash.
    let mut seen = vec![0; 1 << 14];
    let (mut output, mut literals_start, mut at) = (Vec::new(), 0, 1);
    while at + 3 <= end {
        let three = u32::from_le_bytes([input[at], input[at + 1], input[at + 2], 0]);
        let earlier =
            std::mem::replace(&mut seen[(three.wrapping_mul(0x9e37_79b1) >> 18) as usize], at);
        let pairs = input[at..end].iter().zip(&input[earlier..]).take(LONGEST_MATCH);
        let (length, distance) = (pairs.take_while(|(a, b)| a == b).count(), at - earlier - 1);
        if length < 3 || distance >= NEAR {
            at += 1;
            continue;
        }
        put_literals(&mut output, &input[literals_start..at]);
        output.push(((length - 2).min(7) << 5 | distance >> 8) as u8);
        output.extend(length.checked_sub(9).map(|more| more as u8));
        output.push(distance as u8);
        at += length;
        literals_start = at;
    }
    put_literals(&mut output, &input[literals_start..]);
    output
}

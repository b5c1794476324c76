//! LZ4 blocks, in the framing that each client puts around them.

use super::layer::{Framing, Unwrapped};
use crate::decode::error::{Fault, Result};
use crate::decode::limits::Budget;

/// No LZ4 or FastLZ block decompresses to more than this many times its size.
const MAX_RATIO: usize = 255;
/// MessagePack-CSharp's extension types.
pub const CSHARP_BLOCK: i8 = 99;
pub const CSHARP_BLOCK_ARRAY: i8 = 98;

/// A decompressed size, and the block.
type Block<'a> = (usize, &'a [u8]);

/// Whether the bytes have a framing that would not occur by chance.
pub fn has_signature(bytes: &[u8]) -> bool {
    phpredis_block(bytes).is_some_and(|(size, block)| size.min(block.len()) > 12)
        || csharp_blocks(bytes).is_some()
}

/// The ways to read the bytes as one block after its size: as in phpredis, little-endian as in
/// Python's `lz4.block`, or big-endian as in Redisson.
pub fn sized_blocks(bytes: &[u8]) -> impl Iterator<Item = (Framing, Block<'_>)> {
    let unchecked = bytes.split_first_chunk().into_iter().flat_map(|(&size, block)| {
        [
            (Framing::LittleEndianSize, (u32::from_le_bytes(size) as usize, block)),
            (Framing::BigEndianSize, (u32::from_be_bytes(size) as usize, block)),
        ]
    });
    let phpredis = phpredis_block(bytes).map(|block| (Framing::Phpredis, block));
    phpredis.into_iter().chain(unchecked).filter(|(_, block)| is_possible(*block))
}

pub fn decompress(bytes: &[u8], budget: &Budget) -> Result<Unwrapped> {
    let single = sized_blocks(bytes).map(|(framing, block)| (framing, vec![block]));
    for (framing, blocks) in csharp_blocks(bytes).into_iter().chain(single) {
        let total = blocks.iter().map(|(size, _)| size).sum();
        // A size past the limit is more often a wrong reading of the bytes than a true size.
        if total > budget.left()
            && matches!(framing, Framing::LittleEndianSize | Framing::BigEndianSize)
        {
            continue;
        }
        budget.spend(total)?;
        let parts = blocks.iter().map(|&(size, block)| {
            lz4_flex::block::decompress(block, size).ok().filter(|part| part.len() == size)
        });
        if let Some(parts) = parts.collect::<Option<Vec<_>>>() {
            return Ok((framing, parts.concat()));
        }
    }
    Err(Fault::invalid("neither a frame nor a block of the size it states"))
}

fn is_possible((size, block): Block) -> bool {
    (1..=block.len() * MAX_RATIO).contains(&size)
}

fn phpredis_block(bytes: &[u8]) -> Option<Block<'_>> {
    let (&[checksum, ref size @ ..], block) = bytes.split_first_chunk::<5>()?;
    Some((u32::from_le_bytes(*size) as usize, block))
        .filter(|&block| is_possible(block) && crc8(size) == checksum)
}

/// One extension that holds a size and a block, or an array of an extension with the sizes and
/// then a binary string for each block.
fn csharp_blocks(mut bytes: &[u8]) -> Option<(Framing, Vec<Block<'_>>)> {
    use rmp::decode::{read_array_len, read_bin_len, read_ext_meta, read_int};
    let input = &mut bytes;
    let is_array = matches!(input.first()?, 0x92..=0x9f | 0xdc | 0xdd);
    let count = if is_array { read_array_len(input).ok()?.checked_sub(1)? } else { 0 };
    let extension = read_ext_meta(input).ok()?;
    let mut data = input.split_off(..extension.size as usize)?;
    let mut size = || read_int::<u32, _>(&mut data).ok().map(|size| size as usize);
    let (framing, blocks) = match (extension.typeid, is_array) {
        (CSHARP_BLOCK, false) => (Framing::CsharpBlock, vec![(size()?, data)]),
        (CSHARP_BLOCK_ARRAY, true) => {
            let block = |_| {
                let length = read_bin_len(input).ok()?;
                Some((size()?, input.split_off(..length as usize)?))
            };
            (Framing::CsharpBlockArray, (0..count).map(block).collect::<Option<_>>()?)
        }
        _ => return None,
    };
    (input.is_empty() && blocks.iter().all(|&block| is_possible(block)))
        .then_some((framing, blocks))
}

pub fn crc8(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0xff, |crc, byte| {
        (0..8).fold(crc ^ byte, |crc, _| if crc & 0x80 == 0 { crc << 1 } else { crc << 1 ^ 0x31 })
    })
}

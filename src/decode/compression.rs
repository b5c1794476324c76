//! The compression layers, with the framing that each client puts around them.

use std::io::Read;

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

use super::error::{Fault, Result};
use super::limits::{MAX_SIZE, check_size};
use super::{Format, lzf};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const LZ4_MAGIC: &[u8] = b"\x04\x22\x4d\x18";
/// No LZ4 or FastLZ block unpacks to more than this many times its size.
const MAX_BLOCK_RATIO: usize = 255;

/// The compression that the first bytes announce, also after PHP memcached's length.
pub fn announced(bytes: &[u8]) -> Option<Format> {
    let by_magic = |bytes: &[u8]| match bytes {
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, _, _, ..] => Some(Format::Zlib),
        _ if bytes.starts_with(GZIP_MAGIC) => Some(Format::Gzip),
        _ if bytes.starts_with(ZSTD_MAGIC) => Some(Format::Zstd),
        _ => bytes.starts_with(LZ4_MAGIC).then_some(Format::Lz4),
    };
    let phpredis = || phpredis_block(bytes).map(|_| Format::Lz4);
    by_magic(bytes).or_else(phpredis).or_else(|| {
        let (size, packed) = bytes.split_first_chunk()?;
        let is_size = (1..=MAX_SIZE).contains(&(u32::from_le_bytes(*size) as usize));
        by_magic(packed)
            .filter(|&format| format == Format::Zstd || format == Format::Zlib && is_size)
    })
}

/// Unpacks all of `bytes`, in whichever of the format's framings they are.
pub fn unpack(format: Format, bytes: &[u8]) -> Result<Vec<u8>> {
    match format {
        Format::Gzip => read_all(MultiGzDecoder::new(bytes)),
        Format::Zlib if is_zlib_header(bytes) => or_framed(zlib(bytes), || after_size(bytes, zlib)),
        Format::Zlib => after_size(bytes, zlib),
        Format::Deflate => read_whole(bytes, |rest| read_all(DeflateDecoder::new(rest))),
        Format::Zstd if bytes.starts_with(ZSTD_MAGIC) => zstd(bytes),
        Format::Zstd => after_size(bytes, zstd),
        Format::Lz4 if bytes.starts_with(LZ4_MAGIC) => {
            read_whole(bytes, |rest| read_all(lz4_flex::frame::FrameDecoder::new(rest)))
        }
        Format::Lz4 => lz4_block(bytes),
        Format::Fastlz => {
            or_framed(after_size(bytes, lzf::unpack_fastlz), || lzf::unpack_fastlz(bytes))
        }
        _ => lzf::unpack_lzf(bytes),
    }
}

/// Unpacks a block that has no magic number, and is known by unpacking to just the size it states.
pub fn unpack_sized_block(bytes: &[u8]) -> Option<(Format, Vec<u8>)> {
    let (size, block) = bytes.split_first_chunk()?;
    let fastlz = || {
        let is_possible = is_block_size(u32::from_le_bytes(*size) as usize, block);
        is_possible.then(|| after_size(bytes, lzf::unpack_fastlz).ok())?
    };
    let fastlz = fastlz().map(|unpacked| (Format::Fastlz, unpacked));
    fastlz.or_else(|| Some((Format::Lz4, lz4_block(bytes).ok()?)))
}

pub fn is_zlib_header(bytes: &[u8]) -> bool {
    matches!(*bytes, [method, check, ..] if method & 0x8f == 8 && u16::from_be_bytes([method, check]) % 31 == 0)
}

/// Tries a second framing, and reports the fault of the likelier first one.
fn or_framed(first: Result<Vec<u8>>, second: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    first.or_else(|fault| second().map_err(|_| fault))
}

/// PHP memcached's framing: the unpacked size as a little-endian u32, then the data.
fn after_size(bytes: &[u8], unpack: fn(&[u8]) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let (size, packed) =
        bytes.split_first_chunk().ok_or_else(|| Fault::invalid("it is too short"))?;
    let (size, unpacked) = (u32::from_le_bytes(*size) as usize, unpack(packed)?);
    if unpacked.len() == size {
        Ok(unpacked)
    } else {
        Err(Fault::invalid(format_args!(
            "it unpacks to {} bytes but states {size}",
            unpacked.len()
        )))
    }
}

fn zlib(bytes: &[u8]) -> Result<Vec<u8>> {
    read_whole(bytes, |rest| read_all(ZlibDecoder::new(rest)))
}

fn zstd(bytes: &[u8]) -> Result<Vec<u8>> {
    read_all(zstd::Decoder::with_buffer(bytes).map_err(Fault::invalid)?)
}

/// A block after its size: as in phpredis, little-endian as in Python's `lz4.block`,
/// or big-endian as in Redisson.
fn lz4_block(bytes: &[u8]) -> Result<Vec<u8>> {
    let unchecked = bytes.split_first_chunk().into_iter().flat_map(|(&size, block)| {
        [(u32::from_le_bytes(size), block), (u32::from_be_bytes(size), block)]
    });
    let unpacked = phpredis_block(bytes).into_iter().chain(unchecked).find_map(|(size, block)| {
        let size = Some(size as usize).filter(|&size| is_block_size(size, block))?;
        lz4_flex::block::decompress(block, size).ok().filter(|unpacked| unpacked.len() == size)
    });
    unpacked.ok_or_else(|| Fault::invalid("neither a frame nor a block of the size it states"))
}

/// phpredis writes a checksum of the size, the size, and the block.
fn phpredis_block(bytes: &[u8]) -> Option<(u32, &[u8])> {
    let (&[checksum, ref size @ ..], block) = bytes.split_first_chunk::<5>()?;
    let stated = u32::from_le_bytes(*size);
    (crc8(size) == checksum && is_block_size(stated as usize, block)).then_some((stated, block))
}

fn is_block_size(size: usize, block: &[u8]) -> bool {
    (1..=MAX_SIZE.min(block.len() * MAX_BLOCK_RATIO)).contains(&size)
}

fn crc8(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0xff, |crc, byte| {
        (0..8).fold(crc ^ byte, |crc, _| if crc & 0x80 == 0 { crc << 1 } else { crc << 1 ^ 0x31 })
    })
}

/// Runs a decoder that stops at the end of its stream, and refuses what it leaves unread.
fn read_whole(
    mut bytes: &[u8],
    read: impl FnOnce(&mut &[u8]) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let unpacked = read(&mut bytes)?;
    if bytes.is_empty() { Ok(unpacked) } else { Err(Fault::invalid("more data after the end")) }
}

fn read_all(decoder: impl Read) -> Result<Vec<u8>> {
    let mut unpacked = Vec::new();
    decoder.take(MAX_SIZE as u64 + 1).read_to_end(&mut unpacked).map_err(Fault::invalid)?;
    check_size(unpacked.len())?;
    Ok(unpacked)
}

//! The compression layers, with the framing that each client puts around them.

use std::io::Read;

use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

use super::layer::{Framing, Unwrapped};
use super::{lz4, lzf};
use crate::decode::error::{Fault, Result};
use crate::decode::format::Format;
use crate::decode::limits::{Budget, MAX_SIZE};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const LZ4_MAGIC: &[u8] = b"\x04\x22\x4d\x18";
const SNAPPY_MAGIC: &[u8] = b"\xff\x06\0\0sNaPpY";
/// No raw snappy block decompresses to more than this many times its size.
const MAX_SNAPPY_RATIO: usize = 22;

type Decompress = fn(&[u8], &Budget) -> Result<Vec<u8>>;

/// The compression whose signature the bytes start with, also after PHP memcached's size.
pub fn by_signature(bytes: &[u8]) -> Option<Format> {
    let by_magic = |bytes: &[u8]| match bytes {
        [0x78, 0x01 | 0x5e | 0x9c | 0xda, _, _, ..] => Some(Format::Zlib),
        _ if bytes.starts_with(GZIP_MAGIC) => Some(Format::Gzip),
        _ if bytes.starts_with(ZSTD_MAGIC) => Some(Format::Zstd),
        _ if bytes.starts_with(SNAPPY_MAGIC) => Some(Format::Snappy),
        _ => bytes.starts_with(LZ4_MAGIC).then_some(Format::Lz4),
    };
    by_magic(bytes).or_else(|| lz4::has_signature(bytes).then_some(Format::Lz4)).or_else(|| {
        let (size, packed) = bytes.split_first_chunk()?;
        let is_size = (1..=MAX_SIZE).contains(&(u32::from_le_bytes(*size) as usize));
        by_magic(packed)
            .filter(|&format| format == Format::Zstd || format == Format::Zlib && is_size)
    })
}

/// The compressions without a signature that the first bytes do not rule out, likeliest first.
pub fn candidates(bytes: &[u8]) -> impl Iterator<Item = Format> {
    let has_size = |wanted| lz4::sized_blocks(bytes).any(|(framing, _)| framing == wanted);
    let candidates = [
        (Format::Fastlz, has_size(Framing::LittleEndianSize)),
        (Format::Lz4, lz4::sized_blocks(bytes).next().is_some()),
        (Format::Zlib, is_zlib_header(bytes)),
        (Format::Snappy, snappy_size(bytes).is_some()),
        (Format::Lzf, lzf::resembles(bytes)),
    ];
    candidates.into_iter().filter_map(|(format, is_possible)| is_possible.then_some(format))
}

/// Decompresses all of `bytes`, in whichever of the format's framings they are.
pub fn decompress(format: Format, bytes: &[u8], budget: &Budget) -> Result<Unwrapped> {
    let bare = |decompress: Decompress| Ok((Framing::None, decompress(bytes, budget)?));
    let sized = |decompress| after_size(bytes, budget, decompress);
    match format {
        Format::Gzip => bare(|bytes, budget| read_all(MultiGzDecoder::new(bytes), budget)),
        Format::Zlib if is_zlib_header(bytes) => {
            bare(zlib).or_else(|fault| sized(zlib).or(Err(fault)))
        }
        Format::Zlib => sized(zlib),
        Format::Deflate => bare(|bytes, budget| {
            read_whole(bytes, |rest| read_all(DeflateDecoder::new(rest), budget))
        }),
        Format::Zstd if bytes.starts_with(ZSTD_MAGIC) => bare(zstd),
        Format::Zstd => sized(zstd),
        Format::Lz4 if bytes.starts_with(LZ4_MAGIC) => {
            read_whole(bytes, |rest| read_all(lz4_flex::frame::FrameDecoder::new(rest), budget))
                .map(|inner| (Framing::Frame, inner))
        }
        Format::Lz4 => lz4::decompress(bytes, budget),
        Format::Snappy if bytes.starts_with(SNAPPY_MAGIC) => {
            Ok((Framing::Frame, read_all(snap::read::FrameDecoder::new(bytes), budget)?))
        }
        Format::Snappy => bare(snappy),
        Format::Brotli => bare(|bytes, budget| {
            read_all(brotli_decompressor::Decompressor::new(bytes, 4096), budget)
        }),
        Format::Fastlz => sized(lzf::decompress_fastlz).or_else(|fault| {
            if fault.is_limit() { Err(fault) } else { bare(lzf::decompress_fastlz).or(Err(fault)) }
        }),
        _ => bare(lzf::decompress_lzf),
    }
}

fn is_zlib_header(bytes: &[u8]) -> bool {
    matches!(*bytes, [method, check, ..] if method & 0x8f == 8 && u16::from_be_bytes([method, check]) % 31 == 0)
}

/// PHP memcached's framing: the decompressed size as a little-endian u32, then the data.
fn after_size(bytes: &[u8], budget: &Budget, decompress: Decompress) -> Result<Unwrapped> {
    let (size, packed) =
        bytes.split_first_chunk().ok_or_else(|| Fault::invalid("it is too short"))?;
    let (size, inner) = (u32::from_le_bytes(*size) as usize, decompress(packed, budget)?);
    if inner.len() == size {
        Ok((Framing::LittleEndianSize, inner))
    } else {
        Err(Fault::invalid(format_args!("it unpacks to {} bytes but states {size}", inner.len())))
    }
}

fn zlib(bytes: &[u8], budget: &Budget) -> Result<Vec<u8>> {
    read_whole(bytes, |rest| read_all(ZlibDecoder::new(rest), budget))
}

fn zstd(bytes: &[u8], budget: &Budget) -> Result<Vec<u8>> {
    read_all(zstd::Decoder::with_buffer(bytes)?, budget)
}

fn snappy_size(bytes: &[u8]) -> Option<usize> {
    let size = snap::raw::decompress_len(bytes).ok()?;
    (bytes.len() / 2..=bytes.len() * MAX_SNAPPY_RATIO).contains(&size).then_some(size)
}

fn snappy(bytes: &[u8], budget: &Budget) -> Result<Vec<u8>> {
    budget
        .spend(snappy_size(bytes).ok_or_else(|| Fault::invalid("it states an impossible size"))?)?;
    snap::raw::Decoder::new().decompress_vec(bytes).map_err(Fault::invalid)
}

/// Runs a decoder that stops at the end of its stream, and refuses what it leaves unread.
fn read_whole<T>(mut bytes: &[u8], read: impl FnOnce(&mut &[u8]) -> Result<T>) -> Result<T> {
    let inner = read(&mut bytes)?;
    if bytes.is_empty() { Ok(inner) } else { Err(Fault::invalid("more data after the end")) }
}

/// What a damaged stream gave counts against the budget too, since it took as long.
fn read_all(decoder: impl Read, budget: &Budget) -> Result<Vec<u8>> {
    let mut inner = Vec::new();
    let result = decoder.take(budget.left() as u64 + 1).read_to_end(&mut inner);
    budget.spend(inner.len())?;
    result.map(|_| inner).map_err(Fault::invalid)
}

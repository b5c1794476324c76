//! Compresses an edited value in the format and framing that it was read from.

use std::io::{self, Read, Write};

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use rmp::encode as pack;

use super::layer::Framing;
use super::{lz4, lzf};
use crate::decode::format::Format;

/// The most that a brotli block with a 16-bit length holds.
const BROTLI_BLOCK: usize = 1 << 16;

pub fn compress(format: Format, framing: &Framing, bytes: &[u8]) -> io::Result<Vec<u8>> {
    let level = Compression::default();
    let compressed = match (format, framing) {
        (Format::Gzip, _) => read_all(GzEncoder::new(bytes, level))?,
        (Format::Zlib, _) => read_all(ZlibEncoder::new(bytes, level))?,
        (Format::Deflate, _) => read_all(DeflateEncoder::new(bytes, level))?,
        // Unlike the stream encoder, this records the size, which phpredis needs.
        (Format::Zstd, _) => zstd::bulk::compress(bytes, zstd::DEFAULT_COMPRESSION_LEVEL)?,
        (Format::Lz4, Framing::Frame) => {
            let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
            encoder.write_all(bytes)?;
            encoder.finish()?
        }
        (Format::Lz4, _) => lz4_flex::block::compress(bytes),
        (Format::Snappy, Framing::Frame) => read_all(snap::read::FrameEncoder::new(bytes))?,
        (Format::Snappy, _) => snap::raw::Encoder::new().compress_vec(bytes)?,
        (Format::Brotli, _) => stored_brotli(bytes),
        _ => lzf::compress(bytes),
    };
    Ok([header(framing, bytes.len() as u32, compressed.len() as u32)?, compressed].concat())
}

fn header(framing: &Framing, size: u32, compressed_size: u32) -> io::Result<Vec<u8>> {
    let mut header = Vec::new();
    match framing {
        Framing::LittleEndianSize => header.extend(size.to_le_bytes()),
        Framing::BigEndianSize => header.extend(size.to_be_bytes()),
        Framing::Phpredis => {
            header.push(lz4::crc8(&size.to_le_bytes()));
            header.extend(size.to_le_bytes());
        }
        Framing::CsharpBlock => {
            pack::write_ext_meta(&mut header, 5 + compressed_size, lz4::CSHARP_BLOCK)?;
            pack::write_i32(&mut header, size.cast_signed())?;
        }
        Framing::CsharpBlockArray => {
            pack::write_array_len(&mut header, 2)?;
            pack::write_ext_meta(&mut header, 5, lz4::CSHARP_BLOCK_ARRAY)?;
            pack::write_i32(&mut header, size.cast_signed())?;
            pack::write_bin_len(&mut header, compressed_size)?;
        }
        _ => {}
    }
    Ok(header)
}

/// A valid brotli stream of uncompressed blocks, since there is only a decoder here.
fn stored_brotli(bytes: &[u8]) -> Vec<u8> {
    // The first block follows one zero bit for the window size.
    let (mut stream, mut window_bits) = (Vec::new(), 1);
    for block in bytes.chunks(BROTLI_BLOCK) {
        // Not the last block, a length of 16 bits, the length less one, and "uncompressed".
        let header = ((block.len() as u32 - 1) << 3 | 1 << 19) << window_bits;
        stream.extend(&header.to_le_bytes()[..3]);
        stream.extend(block);
        window_bits = 0;
    }
    // The last block, which is empty.
    stream.push(0b11 << window_bits);
    stream
}

fn read_all(mut encoder: impl Read) -> io::Result<Vec<u8>> {
    let mut compressed = Vec::new();
    encoder.read_to_end(&mut compressed).map(|_| compressed)
}

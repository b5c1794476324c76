//! The hash functions of memcached clients, with their quirks.

use md5::{Digest, Md5};
use sha1::Sha1;

pub fn md5_words(bytes: &[u8]) -> [u32; 4] {
    let digest = Md5::digest(bytes);
    let (words, _) = digest.as_chunks();
    std::array::from_fn(|index| u32::from_le_bytes(words[index]))
}

pub fn md5(bytes: &[u8]) -> u32 {
    md5_words(bytes)[0]
}

pub fn sha1(bytes: &[u8]) -> u32 {
    u32::from_be_bytes(Sha1::digest(bytes).as_chunks().0[0])
}

/// Jenkins's hash. libmemcached reads the bytes as C's `char`, which is signed on x86.
pub fn one_at_a_time(bytes: &[u8]) -> u32 {
    let mut hash = bytes.iter().fold(0u32, |hash, byte| {
        let hash = hash.wrapping_add_signed(byte.cast_signed().into());
        let hash = hash.wrapping_add(hash << 10);
        hash ^ hash >> 6
    });
    hash = hash.wrapping_add(hash << 3);
    hash ^= hash >> 11;
    hash.wrapping_add(hash << 15)
}

/// Java's `String.hashCode`.
pub fn java(bytes: &[u8]) -> u32 {
    let text = String::from_utf8_lossy(bytes);
    text.encode_utf16().fold(0, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
}

/// python-memcached's 15 bits of a CRC-32. Up to version 1.59 it counts 0 as 1.
pub fn short_crc32(bytes: &[u8]) -> u32 {
    (crc32fast::hash(bytes) >> 16 & 0x7fff).max(1)
}

/// pymemcache's score of a member for a key. It hashes text by the low byte of each code point.
pub fn rendezvous_score(member: &str, key: &[u8]) -> u32 {
    let mut bytes = [member.as_bytes(), b"-"].concat();
    match str::from_utf8(key) {
        Ok(text) => bytes.extend(text.chars().map(|character| character as u8)),
        Err(_) => bytes.extend(key),
    }
    murmur3::murmur3_32(&mut &bytes[..], 0).unwrap_or_default()
}

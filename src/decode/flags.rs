//! What client libraries mean by memcached's flags. They collide, so they are only hints.

use super::format::Format;

/// PHP memcached keeps the application's own flags in the upper half.
const CLIENT_BITS: u32 = 0xffff;
const PHP_TYPE_BITS: u32 = 0x0f;

/// The formats without a signature that the flags may stand for, likeliest first.
pub fn formats(flags: u32) -> &'static [Format] {
    match without_php_compression(flags) {
        1 => &[Format::Number, Format::Pickle],
        9 => &[Format::Pickle],
        2 | 4 => &[Format::Number],
        3 | 256 => &[Format::Boolean],
        7 => &[Format::Msgpack],
        512 => &[Format::JavaInt],
        // PHP memcache writes digits under the flags that Java clients use for binary numbers.
        768 => &[Format::Number, Format::JavaLong],
        1792 => &[Format::Number, Format::JavaDouble],
        1024 => &[Format::JavaDate],
        1280 => &[Format::JavaByte],
        1536 => &[Format::JavaFloat],
        _ => &[],
    }
}

/// The format that only PHP memcached means by these flags.
pub fn php_serializer(flags: u32) -> Option<Format> {
    match without_php_compression(flags) {
        5 => Some(Format::Igbinary),
        6 => Some(Format::Json),
        7 => Some(Format::Msgpack),
        _ => None,
    }
}

/// PHP memcached's compression. The other clients' compressions have signatures.
pub fn compression(flags: u32) -> Option<Format> {
    match flags & CLIENT_BITS & !7 {
        48 => Some(Format::Zlib),
        80 => Some(Format::Fastlz),
        144 => Some(Format::Zstd),
        _ => None,
    }
}

/// Dalli adds 2 for zlib to its 4 for text. PHP's JSON is also 6, but is never compressed then.
pub const DALLI_COMPRESSED_TEXT: u32 = 6;

/// Whether a Python client marked the value as a `str`, compressed or not.
pub fn is_python_text(flags: u32) -> bool {
    matches!(flags, 16 | 24)
}

fn without_php_compression(flags: u32) -> u32 {
    flags & if compression(flags).is_some() { PHP_TYPE_BITS } else { CLIENT_BITS }
}

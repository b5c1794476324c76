//! Single values: the ones that clients mark with memcached's flags, and the ones that several
//! serializations share.

use jiff::Timestamp;

use super::json;
use crate::decode::Format;
use crate::decode::error::{Fault, Result};
use crate::decode::reader::Reader;
use crate::decode::tree::{Document, Id, Node, Tree};

/// Printing an integer takes more than linear time, so longer ones stay bytes.
pub const MAX_INTEGER_BYTES: usize = 1024;

pub fn parse(format: Format, bytes: &[u8]) -> Result<Document> {
    let mut tree = Tree::new()?;
    let root = match format {
        Format::Boolean => match bytes {
            b"1" | b"\x01" => tree.add(Node::Bool(true)),
            b"0" | b"\x00" | b"" => tree.add(Node::Bool(false)),
            _ => Err(Fault::invalid("it is not 1, 0 or empty")),
        },
        Format::JavaByte => tree.integer((java_bits(bytes, 1)? as u8).cast_signed()),
        Format::JavaInt => tree.integer((java_bits(bytes, 4)? as u32).cast_signed()),
        Format::JavaLong => tree.integer(java_bits(bytes, 8)?.cast_signed()),
        Format::JavaFloat => tree.float32(f32::from_bits(java_bits(bytes, 4)? as u32)),
        Format::JavaDouble => tree.float(f64::from_bits(java_bits(bytes, 8)?)),
        Format::JavaDate => {
            let time = Timestamp::from_millisecond(java_bits(bytes, 8)?.cast_signed());
            tree.text(&time.map_err(Fault::invalid)?.to_string())
        }
        // memcached pads a counter with spaces when `decr` shortens it.
        _ => number(&mut tree, bytes.trim_ascii_end()),
    }?;
    Ok(Document { tree, root })
}

/// A big-endian number whose leading zero bytes may be dropped.
fn java_bits(bytes: &[u8], width: usize) -> Result<u64> {
    if bytes.len() > width {
        return Err(Fault::invalid(format_args!("it is longer than {width} bytes")));
    }
    Reader::new(bytes).big_endian(bytes.len())
}

/// A number in decimal, which keeps its digits where JSON allows them.
pub fn number(tree: &mut Tree, digits: &[u8]) -> Result<Id> {
    let not_a_number = || Fault::invalid("a number was expected");
    let digits = str::from_utf8(digits).map_err(|_| not_a_number())?;
    if json::is_number(digits) {
        return tree.number(digits);
    }
    // PHP memcached writes a half as `.5`.
    let is_float = digits.contains(|c: char| c == '.' || c.is_ascii_alphabetic());
    tree.float(digits.parse().ok().filter(|_| is_float).ok_or_else(not_a_number)?)
}

/// RFC 3339 in UTC, for the years -9999 to 9999.
pub fn timestamp(seconds: i64, nanos: i64) -> Option<String> {
    Some(Timestamp::new(seconds, nanos.try_into().ok()?).ok()?.to_string())
}

pub fn date(year: i64, month: u8, day: u8) -> String {
    format!("{year:04}-{month:02}-{day:02}")
}

pub fn time([hour, minute, second]: [u8; 3], nanos: u64) -> String {
    let fraction = format!(".{nanos:09}");
    format!(
        "{hour:02}:{minute:02}:{second:02}{}",
        fraction.trim_end_matches('0').trim_end_matches('.')
    )
}

pub fn utc_offset(seconds: i64) -> String {
    let (sign, seconds) = (if seconds < 0 { '-' } else { '+' }, seconds.unsigned_abs());
    let offset = format!("{sign}{:02}:{:02}", seconds / 3600, seconds / 60 % 60);
    if seconds % 60 == 0 { offset } else { format!("{offset}:{:02}", seconds % 60) }
}

pub fn uuid(bits: u128) -> String {
    let hex = format!("{bits:032x}");
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

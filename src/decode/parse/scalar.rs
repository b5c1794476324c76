//! The numbers, times and identifiers that several serializations share.

use jiff::Timestamp;
use num_bigint::BigInt;

use super::json;
use crate::decode::error::{Fault, Result};
use crate::decode::tree::{Id, Node, Tree, Type};

/// Printing an integer takes more than linear time, so longer ones stay bytes.
pub const MAX_INTEGER_BYTES: usize = 1024;

/// A number in decimal, which keeps its digits where JSON allows them.
pub fn number(tree: &mut Tree, digits: &[u8]) -> Result<Id> {
    let not_a_number = || Fault::invalid("a number was expected");
    let digits = str::from_utf8(digits).map_err(|_| not_a_number())?;
    if json::is_number(digits) {
        return tree.store(digits).and_then(|span| tree.add(Node::Number(span)));
    }
    // PHP memcached writes a half as `.5`.
    let is_float = digits.contains(|c: char| c == '.' || c.is_ascii_alphabetic());
    tree.float(digits.parse().ok().filter(|_| is_float).ok_or_else(not_a_number)?)
}

/// As `number`, for a type that is a float even where its digits look like an integer's.
pub fn float(tree: &mut Tree, digits: &[u8]) -> Result<Id> {
    number(tree, digits).map(|id| tree.typed(id, Type::Float))
}

/// An integer of any size. One that is too long to print becomes an object with its bytes.
pub fn big_integer(tree: &mut Tree, value: &BigInt) -> Result<Id> {
    if value.bits() <= 8 * MAX_INTEGER_BYTES as u64 {
        return tree.number(value);
    }
    tree.mark_unwritable("an integer of more than 8,192 bits");
    let bytes = tree.string(&value.to_signed_bytes_be())?;
    let entries = vec![[Id::CLASS, tree.text("int")?], [Id::DATA, bytes]];
    tree.add(Node::Map(entries))
}

/// RFC 3339 in UTC, for the years -9999 to 9999.
pub fn timestamp(seconds: i64, nanos: i64) -> Option<String> {
    Some(Timestamp::new(seconds, nanos.try_into().ok()?).ok()?.to_string())
}

pub fn timestamp_of_millis(millis: i64) -> Option<String> {
    Some(Timestamp::from_millisecond(millis).ok()?.to_string())
}

pub fn date(year: i64, month: u8, day: u8) -> String {
    format!("{year:04}-{month:02}-{day:02}")
}

pub fn time([hour, minute, second]: [u8; 3], nanos: u64) -> String {
    let fraction = format!(".{nanos:09}");
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{hour:02}:{minute:02}:{second:02}{fraction}")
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

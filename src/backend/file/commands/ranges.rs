//! Reads the ends of a range: indexes, scores, names and stream ids.

use std::ops::{Bound, Range};

use crate::model::record::StreamId;
use crate::model::{Bytes, Error, Result, parse};

pub type Bounds<T> = (Bound<T>, Bound<T>);

pub fn integer(word: &[u8]) -> Result<i64> {
    parse(word).ok_or_else(|| Error::server("ERR value is not an integer or out of range"))
}

/// Both ends are included, and a negative one counts from the end.
pub fn indexes(start: &[u8], stop: &[u8], length: usize) -> Result<Range<usize>> {
    let length = length as i64;
    let position = |word| integer(word).map(|index| if index < 0 { index + length } else { index });
    let start = position(start)?.clamp(0, length);
    Ok(start as usize..position(stop)?.saturating_add(1).clamp(start, length) as usize)
}

pub fn scores(min: &[u8], max: &[u8]) -> Result<Bounds<f64>> {
    let score = |word: &[u8]| parse(word).filter(|score: &f64| !score.is_nan());
    let bounds = bound(min, score).zip(bound(max, score));
    bounds.ok_or_else(|| Error::server("ERR min or max is not a float"))
}

/// `None` for a range that starts at `+` or ends at `-`.
pub fn names(min: &[u8], max: &[u8]) -> Result<Option<Bounds<Bytes>>> {
    let name = |word: &[u8]| match word {
        [b'-' | b'+'] => Ok(Bound::Unbounded),
        [b'[', name @ ..] => Ok(Bound::Included(name.to_vec())),
        [b'(', name @ ..] => Ok(Bound::Excluded(name.to_vec())),
        _ => Err(Error::server("ERR min or max not valid string range item")),
    };
    Ok(Some((name(min)?, name(max)?)).filter(|_| min != b"+" && max != b"-"))
}

/// An end with no sequence number takes in its whole millisecond.
pub fn ids(start: &[u8], end: &[u8]) -> Result<Bounds<StreamId>> {
    let id = |word: &[u8], sequence: u64| match word {
        b"-" => Some(StreamId(0)),
        b"+" => Some(StreamId(u128::MAX)),
        _ if word.contains(&b'-') => parse(word),
        _ => parse(word).map(|StreamId(id)| StreamId(id | u128::from(sequence))),
    };
    let bounds = bound(start, |word| id(word, 0)).zip(bound(end, |word| id(word, u64::MAX)));
    bounds
        .ok_or_else(|| Error::server("ERR Invalid stream ID specified as stream command argument"))
}

/// `(` leaves the end itself out.
fn bound<T>(word: &[u8], read: impl Fn(&[u8]) -> Option<T>) -> Option<Bound<T>> {
    match word.strip_prefix(b"(") {
        Some(rest) => read(rest).map(Bound::Excluded),
        None => read(word).map(Bound::Included),
    }
}

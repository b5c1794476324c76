//! Reads what `memcached-tool dump` writes: `add KEY FLAGS EXPTIME BYTES`, and then the value.

use std::time::Duration;

use super::scanner::Scanner;
use super::spool::Spool;
use crate::model::record::{Content, Record, Timestamp};
use crate::model::{Bytes, Result, parse};

/// A larger exptime is a Unix time.
const LONGEST_RELATIVE: i64 = 30 * 24 * 3600;
/// The tool writes these to stderr, which may have been saved too.
const PROGRESS_LINES: [&[u8]; 4] =
    [b"Dumping memcache contents", b"Dumping bucket ", b"Number of buckets", b"Number of items"];

/// Whether a dump can begin with this line, even a damaged one.
pub fn starts_with(line: &[u8]) -> bool {
    let mut words = line.split(|byte| *byte == b' ');
    is_progress(line)
        || matches!(words.next(), Some(b"add" | b"set"))
            && words.skip(1).take(3).filter_map(|word| parse::<i64>(word.get(..1)?)).count() >= 2
}

/// Relative expiry times count from `now`.
pub fn read(scanner: &mut Scanner, now: Timestamp, spool: &mut Spool) -> Result<()> {
    while let Some((line, text)) = scanner.next_line()? {
        let text = text.trim_ascii();
        if text.is_empty() || is_progress(text) {
            continue;
        }
        let Some((key, flags, exptime, length)) = parse_command(text) else {
            return Err(scanner.error(line, "this is not `add KEY FLAGS EXPTIME BYTES`"));
        };
        let mut value = Bytes::new();
        scanner.value(length, &mut value)?;
        let seconds = Duration::from_secs(exptime.unsigned_abs());
        let expires_at = match exptime {
            ..0 => Some(Timestamp(1)),
            0 => None,
            1..=LONGEST_RELATIVE => Some(now.after(seconds)),
            _ => Some(Timestamp(0).after(seconds)),
        };
        spool.add(line, Record::whole(key, expires_at, Content::String { value, flags }))?;
    }
    Ok(())
}

/// The key, flags, exptime and length.
fn parse_command(line: &[u8]) -> Option<(Bytes, u32, i64, usize)> {
    let words: Vec<_> = line.split(|byte| *byte == b' ').filter(|word| !word.is_empty()).collect();
    let [b"add" | b"set", key, flags, exptime, length, ref rest @ ..] = words[..] else {
        return None;
    };
    let command = (key.into(), parse(flags)?, parse(exptime)?, parse(length)?);
    matches!(rest, [] | [b"noreply"]).then_some(command)
}

fn is_progress(line: &[u8]) -> bool {
    PROGRESS_LINES.iter().any(|start| line.starts_with(start))
}

//! Reads RESP replies straight into `Reply`.
//!
//! The redis crate's parser is not used for this: it fails on an error reply that repeats a
//! binary key, and holds a large value twice.

use std::time::Instant;

use crate::model::{Reply, parse};
use crate::net::{Connection, Fault};

const DEEPEST: usize = 128;
/// The memory that one reply may take: the largest value, and a little for what surrounds it.
const LARGEST: u64 = (1 << 30) + (1 << 20);
/// RESP3 pushes and attributes, which answer no request.
const MOST_SKIPPED: u32 = 100_000;
/// A length is only a claim until the items arrive.
const MOST_RESERVED: usize = 1 << 16;

/// What one reply has used of its limits, and the pushes that came before it.
#[derive(Default)]
struct Used {
    bytes: u64,
    skipped: u32,
    first_skipped_at: Option<Instant>,
    pushes: Vec<Reply>,
}

impl Used {
    /// Lengths count when they are announced, so an endless reply is refused at its start.
    fn add(&mut self, bytes: u64) -> Result<(), Fault> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes <= LARGEST { Ok(()) } else { Err(Fault::TooLarge("1 GiB of memory")) }
    }

    /// A push is no answer, so it does not restart the timeout.
    fn skip(&mut self, connection: &Connection) -> Result<(), Fault> {
        let waited = self.first_skipped_at.get_or_insert_with(Instant::now).elapsed();
        self.skipped += 1;
        match connection.timeout() {
            Some(timeout) if waited > timeout => Err(Fault::Silent(timeout)),
            _ if self.skipped > MOST_SKIPPED => {
                Err(Fault::TooLarge("100,000 push messages before it"))
            }
            _ => Ok(()),
        }
    }
}

/// An error reply is `Reply::Error`. RESP3 is understood too, since a user may send `hello 3`.
pub fn read(connection: &mut Connection) -> Result<Reply, Fault> {
    read_nested(connection, 0, &mut Used::default())
}

/// As `read`, with the pushes that came before the reply.
pub fn read_with_pushes(connection: &mut Connection) -> Result<(Reply, Vec<Reply>), Fault> {
    let mut used = Used::default();
    read_nested(connection, 0, &mut used).map(|reply| (reply, used.pushes))
}

fn read_nested(connection: &mut Connection, depth: usize, used: &mut Used) -> Result<Reply, Fault> {
    loop {
        let line = connection.line()?;
        let garbled = || Fault::garbled(line);
        let (&tag, rest) = line.split_first().ok_or_else(garbled)?;
        if depth > DEEPEST {
            return Err(Fault::TooLarge("128 levels of nesting"));
        }
        used.add(line.len() as u64)?;
        let length =
            || number(rest).and_then(|length| u64::try_from(length).ok()).ok_or_else(garbled);
        return Ok(match (tag, rest) {
            (b'+', b"OK") => Reply::OK,
            (b'+', b"QUEUED") => Reply::Status("QUEUED".into()),
            (b'$' | b'*', b"-1") | (b'_', b"") => Reply::Nil,
            (b'$' | b'!' | b'=', _) => {
                let length = length()?;
                used.add(length)?;
                let block = connection.block(length)?;
                match tag {
                    b'$' => Reply::value(block),
                    b'!' => error(&block),
                    // Verbatim text starts with its format, as in `txt:`.
                    _ => Reply::value(block.get(4..).unwrap_or_default()),
                }
            }
            (b':', _) => Reply::Int(number(rest).ok_or_else(garbled)?),
            (b'+', _) => Reply::Status(String::from_utf8_lossy(rest).into_owned().into()),
            (b'-', _) => error(rest),
            (b',', _) => Reply::Float(parse(rest).ok_or_else(garbled)?),
            (b'#', b"t" | b"f") => Reply::Bool(rest == b"t"),
            (b'(', _) => Reply::text(rest),
            (b'*' | b'~' | b'%' | b'>' | b'|', _) => {
                let count = length()? * if matches!(tag, b'%' | b'|') { 2 } else { 1 };
                used.add(count.saturating_mul(size_of::<Reply>() as u64))?;
                let mut items = Vec::with_capacity(MOST_RESERVED.min(count as usize));
                for _ in 0..count {
                    items.push(read_nested(connection, depth + 1, used)?);
                }
                match tag {
                    b'%' => Reply::map(["name", "value"], items),
                    b'>' | b'|' => {
                        used.skip(connection)?;
                        used.pushes.extend((tag == b'>').then_some(Reply::List(items)));
                        continue;
                    }
                    _ => Reply::List(items),
                }
            }
            _ => return Err(garbled()),
        });
    }
}

/// Nearly every line has a number, and most are too short to overflow.
fn number(digits: &[u8]) -> Option<i64> {
    let push = |sum, digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'));
    match digits {
        [b'0'..=b'9', ..] if digits.len() < 19 => digits.iter().try_fold(0, push),
        _ => parse(digits),
    }
}

fn error(text: &[u8]) -> Reply {
    Reply::Error(super::error::parse(text))
}

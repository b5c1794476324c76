//! Reads RESP replies straight into `Reply`.
//!
//! The redis crate's parser is not used for this: it fails on an error reply that repeats a
//! binary key, and holds a large value twice.

use crate::model::{Reply, parse};
use crate::net::{Connection, Fault};

const DEEPEST: usize = 128;
/// A length is only a claim until the items arrive.
const MOST_RESERVED: usize = 1 << 16;

/// An error reply is `Reply::Error`. RESP3 is understood too, since a user may send `hello 3`.
pub fn read(connection: &mut Connection) -> Result<Reply, Fault> {
    read_nested(connection, 0)
}

fn read_nested(connection: &mut Connection, depth: usize) -> Result<Reply, Fault> {
    loop {
        let line = connection.line()?;
        let garbled = || Fault::garbled(line);
        let Some((&tag, rest)) = line.split_first().filter(|_| depth <= DEEPEST) else {
            return Err(garbled());
        };
        let length =
            || number(rest).and_then(|length| u64::try_from(length).ok()).ok_or_else(garbled);
        return Ok(match (tag, rest) {
            (b'+', b"OK") => Reply::OK,
            (b'$' | b'*', b"-1") | (b'_', b"") => Reply::Nil,
            (b'$', _) => {
                let length = length()?;
                Reply::value(connection.block(length)?)
            }
            (b':', _) => Reply::Int(number(rest).ok_or_else(garbled)?),
            (b'+', _) => Reply::Status(String::from_utf8_lossy(rest).into_owned().into()),
            (b'-', _) => error(rest),
            (b',', _) => Reply::Float(parse(rest).ok_or_else(garbled)?),
            (b'#', b"t" | b"f") => Reply::Bool(rest == b"t"),
            (b'(', _) => Reply::text(rest),
            (b'!' | b'=', _) => {
                let length = length()?;
                let block = connection.block(length)?;
                // Verbatim text starts with its format, as in `txt:`.
                if tag == b'!' {
                    error(&block)
                } else {
                    Reply::value(block.get(4..).unwrap_or_default())
                }
            }
            (b'*' | b'~' | b'%' | b'>' | b'|', _) => {
                let count = length()? * if matches!(tag, b'%' | b'|') { 2 } else { 1 };
                let mut items = Vec::with_capacity(MOST_RESERVED.min(count as usize));
                for _ in 0..count {
                    items.push(read_nested(connection, depth + 1)?);
                }
                match tag {
                    b'%' => Reply::map(["name", "value"], items),
                    // Pushes and attributes answer no request.
                    b'>' | b'|' => continue,
                    _ => Reply::List(items),
                }
            }
            _ => return Err(garbled()),
        });
    }
}

fn number(digits: &[u8]) -> Option<i64> {
    match digits {
        [one @ b'0'..=b'9'] => Some((one - b'0').into()),
        _ => parse(digits),
    }
}

fn error(text: &[u8]) -> Reply {
    Reply::Error(super::error::parse(text))
}

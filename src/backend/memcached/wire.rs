//! memcached's text protocol. The classic commands serve wherever they can, since proxies pass
//! them; the meta commands serve for metadata, and for keys that a classic line cannot carry.

use std::time::Duration;

use memcache::exp::{MAX_KEY_LENGTH, MetaCommand, MetaOp};

use crate::model::{Error, Item, Result, StoreMode, Value, parse};
use crate::net::{Connection, Fault};
use crate::syntax::{escape_controls, quote_if_needed};

/// The most that fits in `MAX_KEY_LENGTH` as base64.
const LONGEST_BINARY_KEY: usize = 186;

/// The meta flags that read an item whole, and leave its place in the eviction order alone.
const PEEK: &str = "u f c t l v";

/// memcached's expiry field: 0 is never, up to 30 days is relative, and more is a Unix time.
#[derive(Clone, Copy, PartialEq)]
pub struct Exptime(pub u32);

impl Exptime {
    pub const NEVER: Self = Self(0);
    pub const LONGEST_RELATIVE: u32 = 30 * 24 * 3600;
    /// A time in 1970. Proxies do not pass the negative number that would say the same.
    pub const PAST: Self = Self(Self::LONGEST_RELATIVE + 1);
}

/// One command on one key, which brings one `Response`.
#[derive(Clone, Copy)]
pub enum Op<'a> {
    Get,
    Gets,
    Peek {
        with_value: bool,
    },
    Exists,
    Store {
        mode: StoreMode,
        value: &'a [u8],
        flags: u32,
        exptime: Exptime,
    },
    Count(i128),
    Delete,
    Touch(Exptime),
    /// Marks an item stale again, if it still has this token.
    Invalidate(u64),
}

pub enum Response {
    /// `won` is set when reading it took the application's right to refresh a stale item.
    Item {
        item: Box<Item>,
        won: bool,
    },
    Value(Value),
    Number(u64),
    Done,
    Declined,
    Missing,
    Error(Error),
}

pub fn is_classic(key: &[u8]) -> bool {
    memchr::memchr3(b' ', b'\r', b'\n', key).is_none() && !key.contains(&0)
}

/// A rejected header would make the server run the value as a command, so keys are checked here.
pub fn check_key(key: &[u8], op: Op) -> Result<()> {
    let is_meta = matches!(op, Op::Peek { .. } | Op::Exists | Op::Invalidate(_));
    let is_binary = !is_classic(key) || is_meta && key.iter().any(u8::is_ascii_control);
    match key.len() {
        0 => Err(Error::usage("memcached has no empty key")),
        length if length > MAX_KEY_LENGTH => Err(Error::usage(format!(
            "the key has {length} bytes, and memcached takes at most {MAX_KEY_LENGTH}"
        ))),
        length if length > LONGEST_BINARY_KEY && is_binary => Err(Error::usage(format!(
            "the key has {length} bytes, and memcached takes at most {LONGEST_BINARY_KEY} in a key with spaces or control characters"
        ))),
        _ => Ok(()),
    }
}

/// Writes `op` for a key that `check_key` has passed.
pub fn encode(key: &[u8], op: Op, out: &mut Vec<u8>) {
    let mut line = |verb: &str, numbers: &[u64], value: Option<&[u8]>| {
        for part in [verb.as_bytes(), b" ", key] {
            out.extend_from_slice(part);
        }
        for number in numbers {
            out.push(b' ');
            out.extend_from_slice(itoa::Buffer::new().format(*number).as_bytes());
        }
        out.extend_from_slice(b"\r\n");
        if let Some(value) = value {
            out.extend_from_slice(value);
            out.extend_from_slice(b"\r\n");
        }
    };
    match op {
        // An export sends this for every key, and `MetaCommand` allocates for each of its parts.
        Op::Peek { with_value: true } if key.iter().all(u8::is_ascii_graphic) => {
            for part in [b"mg ", key, b" ", PEEK.as_bytes(), b"\r\n"] {
                out.extend_from_slice(part);
            }
        }
        _ if !is_classic(key) => encode_meta(key, op, out),
        Op::Peek { .. } | Op::Exists | Op::Invalidate(_) => encode_meta(key, op, out),
        Op::Get => line("get", &[], None),
        Op::Gets => line("gets", &[], None),
        Op::Delete => line("delete", &[], None),
        Op::Touch(exptime) => line("touch", &[exptime.0.into()], None),
        Op::Count(delta) => {
            line(if delta < 0 { "decr" } else { "incr" }, &[delta.unsigned_abs() as u64], None)
        }
        Op::Store { mode, value, flags, exptime } => {
            let header = [flags.into(), exptime.0.into(), value.len() as u64];
            match mode {
                StoreMode::Set => line("set", &header, Some(value)),
                StoreMode::Add => line("add", &header, Some(value)),
                StoreMode::Replace => line("replace", &header, Some(value)),
                StoreMode::Append => line("append", &header, Some(value)),
                StoreMode::Prepend => line("prepend", &header, Some(value)),
                StoreMode::Swap(token) => {
                    line("cas", &[&header[..], &[token]].concat(), Some(value))
                }
            }
        }
    }
}

fn encode_meta(key: &[u8], op: Op, out: &mut Vec<u8>) {
    let meta = |code, flags: &str| MetaCommand::new(code, key).flag(flags);
    let command = match op {
        Op::Get | Op::Gets => meta(MetaOp::Get, "v f c"),
        Op::Peek { with_value: true } => meta(MetaOp::Get, PEEK),
        Op::Peek { with_value: false } => meta(MetaOp::Get, "u f c t l s"),
        // The debug command alone has no effect at all on the item.
        Op::Exists => MetaCommand::new(MetaOp::Debug, key),
        Op::Delete => MetaCommand::new(MetaOp::Delete, key),
        Op::Invalidate(token) => meta(MetaOp::Delete, &format!("I C{token}")),
        Op::Touch(exptime) => meta(MetaOp::Get, &format!("T{}", exptime.0)),
        Op::Count(delta) => meta(
            MetaOp::Arithmetic,
            &format!("v M{} D{}", if delta < 0 { 'D' } else { 'I' }, delta.unsigned_abs()),
        ),
        Op::Store { mode, value, flags, exptime } => {
            let mode = match mode {
                StoreMode::Set => "MS".into(),
                StoreMode::Add => "ME".into(),
                StoreMode::Replace => "MR".into(),
                StoreMode::Append => "MA".into(),
                StoreMode::Prepend => "MP".into(),
                StoreMode::Swap(token) => format!("C{token}"),
            };
            meta(MetaOp::Set, &format!("{mode} F{flags} T{}", exptime.0)).value(value)
        }
    };
    // Its only failure is a key that `check_key` refuses.
    let _ = command.encode_into(out);
}

pub fn read(connection: &mut Connection) -> Result<Response, Fault> {
    let line = connection.line()?;
    let garbled = || Fault::garbled(line);
    let mut words = line.split(|byte| *byte == b' ');
    Ok(match words.next().unwrap_or_default() {
        b"STORED" | b"DELETED" | b"TOUCHED" | b"OK" | b"VERSION" | b"ME" | b"MN" => Response::Done,
        b"END" | b"NOT_FOUND" | b"EN" | b"NF" => Response::Missing,
        b"NOT_STORED" | b"EXISTS" | b"NS" | b"EX" => Response::Declined,
        b"VALUE" => {
            let flags = words.nth(1).and_then(parse).ok_or_else(garbled)?;
            let length = words.next().and_then(parse).ok_or_else(garbled)?;
            let token = words.next().and_then(parse);
            let value = Value { bytes: connection.block(length)?, flags: Some(flags) };
            match (connection.line()?, token) {
                (b"END", None) => Response::Value(value),
                (b"END", Some(token)) => Response::Item {
                    item: Box::new(Item { value, length, token, ..Item::default() }),
                    won: false,
                },
                (other, _) => return Err(Fault::garbled(other)),
            }
        }
        b"ERROR" | b"CLIENT_ERROR" | b"SERVER_ERROR" => Response::Error(error(line)),
        digits @ [b'0'..=b'9', ..] => Response::Number(parse(digits).ok_or_else(garbled)?),
        b"VA" => {
            let length = words.next().and_then(parse).ok_or_else(garbled)?;
            let (mut item, won) = meta_item(words);
            (item.value.bytes, item.length) = (connection.block(length)?, length);
            Response::Item { item, won }
        }
        b"HD" if line.trim_ascii_end() == b"HD" => Response::Done,
        b"HD" => {
            let (item, won) = meta_item(words);
            Response::Item { item, won }
        }
        _ => return Err(garbled()),
    })
}

/// What a meta response's flags say of an item, and whether its refresh was won.
fn meta_item<'a>(flags: impl Iterator<Item = &'a [u8]>) -> (Box<Item>, bool) {
    let (mut item, mut won) = (Box::<Item>::default(), false);
    for flag in flags {
        match flag {
            [b's', length @ ..] => item.length = parse(length).unwrap_or_default(),
            [b'f', flags @ ..] => item.value.flags = parse(flags),
            [b't', seconds @ ..] => item.ttl = parse(seconds).map(Duration::from_secs),
            [b'l', seconds @ ..] => item.idle = parse(seconds).map(Duration::from_secs),
            [b'c', token @ ..] => item.token = parse(token).unwrap_or_default(),
            b"W" => won = true,
            _ => {}
        }
    }
    (item, won)
}

pub fn error(line: &[u8]) -> Error {
    let error = Error::server(escape_controls(line));
    match line {
        b"ERROR" => error
            .reworded(|_| "ERROR: this memcached does not know the command".into())
            .try_this("TTLs, inspection and binary keys need memcached 1.6.10 or later"),
        // Before the login, any `set` is taken for one, and a pipeline gets only its last answer.
        b"CLIENT_ERROR unauthenticated"
        | b"CLIENT_ERROR authentication failure"
        | b"CLIENT_ERROR bad authentication token"
        | b"CLIENT_ERROR bad authentication token format" => {
            Error::unreachable("this memcached requires a login")
                .try_this("use memcached://user:password@host, or --user with CACHECTL_PASSWORD")
        }
        _ if line.starts_with(b"ERROR Too many open connections") => {
            Error::unreachable(quote_if_needed(line))
        }
        _ if line.ends_with(b"too large for cache") => too_large(),
        _ => error,
    }
}

pub fn too_large() -> Error {
    Error::server("the value is too large for this memcached; what the key held is unchanged")
        .try_this(
            "its limit is item_size_max in `stats settings`: 1 MB unless it was started with -I",
        )
}

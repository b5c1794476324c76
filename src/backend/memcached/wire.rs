//! memcached's text protocol. The classic commands serve wherever they can, since proxies pass
//! them; the meta commands serve for metadata, and for keys that a classic line cannot carry.
//!
//! The `memcache` crate builds the meta commands. It cannot write a classic command to a buffer,
//! and its parser knows only meta replies and allocates for each flag.

use std::time::Duration;

use memcache::exp::{self as meta, ArithmeticMode, MAX_KEY_LENGTH, MetaCommand, SetMode};

use super::error;

use crate::model::{Error, Item, Result, StoreMode, Value, parse};
use crate::net::{Connection, Fault};

/// The most that fits in `MAX_KEY_LENGTH` as base64.
const LONGEST_BINARY_KEY: usize = 186;

/// The start of every key that cachectl uses only to test the server. None is ever stored.
pub const PROBE_PREFIX: &[u8] = b"cachectl:probe";
/// memcached answers a command on this key with a miss. Redis finds an open quote, and hangs up.
pub const PROBE_KEY: &[u8] = b"cachectl:probe\"";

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
    /// `Get` as a meta command. memcached writes to its socket after every classic `get`, but
    /// gathers the responses to these, which halves its work in a pipeline.
    MetaGet,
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
    /// `Count`, which creates an absent key in the same atomic step.
    CountOrCreate {
        delta: i128,
        initial: u64,
        exptime: Exptime,
    },
    Delete,
    /// Deletes an item if it still has this token.
    DeleteIf(u64),
    Touch(Exptime),
    /// Marks an item stale again, if it still has this CAS token.
    Invalidate(u64),
}

pub enum Response {
    /// `won` is the `W` flag: this read took the right to recache a stale item.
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

pub fn suits_meta_debug(key: &[u8]) -> bool {
    meta::build_debug(key).is_ok()
}

/// A rejected header would make the server run the value as a command, so keys are checked here.
pub fn check_key(key: &[u8]) -> Result<()> {
    match key.len() {
        0 => Err(Error::usage("memcached has no empty key")),
        length if length > MAX_KEY_LENGTH => Err(Error::usage(format!(
            "the key has {length} bytes, and memcached takes at most {MAX_KEY_LENGTH}"
        ))),
        length if length > LONGEST_BINARY_KEY && !is_classic(key) => Err(Error::usage(format!(
            "the key has {length} bytes, and memcached takes at most {LONGEST_BINARY_KEY} in a key with a space, CR, LF or NUL"
        ))),
        _ => Ok(()),
    }
}

/// Writes `op` for a key that `check_key` has passed.
pub fn encode(key: &[u8], op: Op, out: &mut Vec<u8>) {
    let mut line = |verb: &str, numbers: &[u64], value: Option<&[u8]>| {
        append(out, [verb.as_bytes(), b" ", key]);
        for number in numbers {
            append(out, [b" ", itoa::Buffer::new().format(*number).as_bytes()]);
        }
        out.extend_from_slice(b"\r\n");
        if let Some(value) = value {
            append(out, [value, b"\r\n"]);
        }
    };
    match op {
        // An export or a script sends these for every key, and `MetaCommand` allocates for each of its parts.
        Op::Peek { with_value: true } if key.iter().all(u8::is_ascii_graphic) => {
            append(out, [b"mg ", key, b" u f c t l h v\r\n"])
        }
        Op::MetaGet if key.iter().all(u8::is_ascii_graphic) => {
            append(out, [b"mg ", key, b" f c v\r\n"])
        }
        _ if !is_classic(key) => encode_meta(key, op, out),
        Op::Peek { .. }
        | Op::Exists
        | Op::DeleteIf(_)
        | Op::Invalidate(_)
        | Op::CountOrCreate { .. } => encode_meta(key, op, out),
        Op::Get | Op::MetaGet => line("get", &[], None),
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

fn append<const N: usize>(out: &mut Vec<u8>, parts: [&[u8]; N]) {
    parts.iter().for_each(|part| out.extend_from_slice(part));
}

fn encode_meta(key: &[u8], op: Op, out: &mut Vec<u8>) {
    // The crate writes a key with any control character as base64, and this one would not fit. The
    // server takes it as it is.
    if key.len() > LONGEST_BINARY_KEY && !suits_meta_debug(key) {
        let start = out.len() + "mg ".len();
        encode_meta(&vec![b'k'; key.len()], op, out);
        return out[start..][..key.len()].copy_from_slice(key);
    }
    // Both fail only for a key that `check_key` refuses.
    let _ = meta_command(key, op).and_then(|command| command.encode_into(out));
}

fn meta_command(key: &[u8], op: Op) -> meta::Result<MetaCommand> {
    let mut get = meta::GetOptions::default();
    match op {
        Op::Get | Op::MetaGet | Op::Gets => {
            (get.return_client_flags, get.return_cas) = (true, true)
        }
        // Only `me` has no effect at all on an item, but newer servers miss a base64 key with it.
        Op::Exists => {
            return meta::build_debug(key)
                .or_else(|_| meta_command(key, Op::Peek { with_value: false }));
        }
        Op::Peek { with_value } => {
            (get.value, get.return_size, get.no_lru_bump) = (with_value, !with_value, true);
            (get.return_client_flags, get.return_cas) = (true, true);
            (get.return_ttl, get.return_last_access, get.return_hit_before) = (true, true, true);
        }
        Op::Touch(exptime) => (get.value, get.touch) = (false, Some(exptime.0)),
        Op::Delete => return meta::build_delete(key, &Default::default()),
        Op::DeleteIf(token) | Op::Invalidate(token) => {
            let mut options = meta::DeleteOptions::default();
            (options.invalidate, options.compare_cas) =
                (matches!(op, Op::Invalidate(_)), Some(token));
            return meta::build_delete(key, &options);
        }
        Op::Count(delta) => return meta::build_arithmetic(key, &arithmetic(delta)),
        Op::CountOrCreate { delta, initial, exptime } => {
            let mut options = arithmetic(delta);
            (options.initial, options.initial_ttl) = (Some(initial), Some(exptime.0));
            return meta::build_arithmetic(key, &options);
        }
        Op::Store { mode, value, flags, exptime } => {
            let mut options = meta::SetOptions::default();
            match mode {
                StoreMode::Set => {}
                StoreMode::Add => options.mode = SetMode::Add,
                StoreMode::Replace => options.mode = SetMode::Replace,
                StoreMode::Append => options.mode = SetMode::Append,
                StoreMode::Prepend => options.mode = SetMode::Prepend,
                StoreMode::Swap(token) => options.compare_cas = Some(token),
            }
            if !matches!(mode, StoreMode::Append | StoreMode::Prepend) {
                (options.client_flags, options.ttl) = (Some(flags), Some(exptime.0));
            }
            return meta::build_set(key, value, &options);
        }
    }
    meta::build_get(key, &get)
}

fn arithmetic(delta: i128) -> meta::ArithmeticOptions {
    let mut options = meta::ArithmeticOptions::default();
    options.delta = Some(delta.unsigned_abs() as u64);
    options.mode = if delta < 0 { ArithmeticMode::Decrement } else { ArithmeticMode::Increment };
    options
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
        b"ERROR" | b"CLIENT_ERROR" | b"SERVER_ERROR" => Response::Error(error::parse(line)),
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

/// What a meta response's flags say of an item, and whether they include `W`.
fn meta_item<'a>(flags: impl Iterator<Item = &'a [u8]>) -> (Box<Item>, bool) {
    let (mut item, mut won, mut was_read) = (Box::<Item>::default(), false, false);
    for flag in flags {
        match flag {
            [b's', length @ ..] => item.length = parse(length).unwrap_or_default(),
            [b'f', flags @ ..] => item.value.flags = parse(flags),
            [b't', seconds @ ..] => item.ttl = parse(seconds).map(Duration::from_secs),
            [b'l', seconds @ ..] => item.idle = parse(seconds).map(Duration::from_secs),
            [b'c', token @ ..] => item.token = parse(token).unwrap_or_default(),
            b"h1" => was_read = true,
            b"W" => won = true,
            _ => {}
        }
    }
    // The time of last access leaves out many reads, so it is exact only before the first.
    item.idle = item.idle.filter(|_| !was_read);
    (item, won)
}

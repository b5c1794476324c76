//! JSON into the formats that applications read. What would not survive is refused.

use std::collections::HashSet;
use std::fmt;
use std::io::Write;
use std::str::FromStr;

use super::error::Fault;
use super::format::position_of;
use super::parse::json;
use super::tree::{Entry, Id, Node, Tree};

/// What `--encode` accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Json,
    Msgpack,
    Php,
}

impl Encoding {
    pub const NAMES: &[&str] = &["json", "msgpack", "php"];
}

impl FromStr for Encoding {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<Self, String> {
        position_of(name, Self::NAMES)
            .map(|position| [Self::Json, Self::Msgpack, Self::Php][position])
    }
}

/// Input that is not JSON, or that the encoding cannot hold exactly.
#[derive(Debug)]
pub struct EncodeError(String);

impl fmt::Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for EncodeError {}

type Result<T> = std::result::Result<T, EncodeError>;

fn refused(reason: impl fmt::Display) -> EncodeError {
    EncodeError(reason.to_string())
}

/// Checks `json` and returns it in `encoding`, with its keys in their order.
pub fn encode(json: &[u8], encoding: Encoding) -> Result<Vec<u8>> {
    let text = str::from_utf8(json)
        .map_err(|_| refused("the value is not UTF-8; save the JSON as UTF-8"))?;
    let unusable = |fault: Fault| match fault.is_limit() {
        true => refused(format_args!("the JSON is past a limit: {fault}")),
        false => refused(format_args!("the value is not JSON: {fault}")),
    };
    let write = match encoding {
        Encoding::Json => return json::check(text).map(Vec::from).map_err(unusable),
        Encoding::Msgpack => write_msgpack,
        Encoding::Php => write_php,
    };
    let document = json::parse_exactly(text).map_err(unusable)?;
    let mut out = Vec::new();
    write(&document.tree, document.root, &mut out)?;
    Ok(out)
}

fn write_msgpack(tree: &Tree, id: Id, out: &mut Vec<u8>) -> Result<()> {
    use rmp::encode as pack;
    match &tree[id] {
        Node::Bool(value) => pack::write_bool(out, *value).map_err(refused),
        Node::Text(span) => pack::write_str(out, tree.text_at(*span)).map_err(refused),
        Node::Number(span) => match tree.text_at(*span) {
            digits if is_float(digits) => pack::write_f64(out, exact_float(digits)?),
            digits if digits.starts_with('-') => pack::write_sint(out, integer(digits)?).map(drop),
            digits => pack::write_uint(out, integer(digits)?).map(drop),
        }
        .map_err(refused),
        Node::List(items) => {
            pack::write_array_len(out, items.len() as u32).map_err(refused)?;
            items.iter().try_for_each(|&item| write_msgpack(tree, item, out))
        }
        Node::Map(entries) => {
            check_keys(tree, entries)?;
            pack::write_map_len(out, entries.len() as u32).map_err(refused)?;
            entries.as_flattened().iter().try_for_each(|&item| write_msgpack(tree, item, out))
        }
        _ => pack::write_nil(out).map_err(refused),
    }
}

/// Objects become associative arrays, as `json_decode($json, true)` would make them.
fn write_php(tree: &Tree, id: Id, out: &mut Vec<u8>) -> Result<()> {
    match &tree[id] {
        Node::Bool(value) => write!(out, "b:{};", u8::from(*value)),
        Node::Text(span) => write!(out, "s:{}:\"{}\";", span.range().len(), tree.text_at(*span)),
        Node::Number(span) => match tree.text_at(*span) {
            digits if is_float(digits) => write!(out, "d:{:?};", exact_float(digits)?),
            digits => write!(out, "i:{};", integer::<i64>(digits)?),
        },
        Node::List(items) => {
            write!(out, "a:{}:{{", items.len()).map_err(refused)?;
            for (index, &item) in items.iter().enumerate() {
                write!(out, "i:{index};").map_err(refused)?;
                write_php(tree, item, out)?;
            }
            write!(out, "}}")
        }
        Node::Map(entries) => {
            check_keys(tree, entries)?;
            write!(out, "a:{}:{{", entries.len()).map_err(refused)?;
            for &item in entries.as_flattened() {
                write_php(tree, item, out)?;
            }
            write!(out, "}}")
        }
        _ => write!(out, "N;"),
    }
    .map_err(refused)
}

fn check_keys(tree: &Tree, entries: &[Entry]) -> Result<()> {
    let mut seen = HashSet::new();
    let mut keys = entries.iter().filter_map(|&[key, _]| tree.as_text(key));
    match keys.find(|&key| !seen.insert(key)) {
        Some(key) => {
            Err(refused(format_args!("the key {key:?} appears twice in one object; remove one")))
        }
        None => Ok(()),
    }
}

fn is_float(digits: &str) -> bool {
    digits.contains(['.', 'e', 'E'])
}

fn integer<T: FromStr>(digits: &str) -> Result<T> {
    digits.parse().map_err(|_| inexact(digits, "integer"))
}

/// The nearest float, if it gives back every digit that was written.
fn exact_float(digits: &str) -> Result<f64> {
    let value: f64 = digits.parse().map_err(refused)?;
    let written = significant_digits(digits);
    let precision = written.len().saturating_sub(1).min(usize::from(u16::MAX) - 1);
    let prints_back = significant_digits(&format!("{value:e}")) == written
        || significant_digits(&format!("{value:.precision$e}")) == written;
    if value.is_finite() && prints_back { Ok(value) } else { Err(inexact(digits, "float")) }
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or(number);
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}

fn inexact(digits: &str, kind: &str) -> EncodeError {
    refused(format_args!(
        "the number {digits:.60} does not fit a 64-bit {kind}; put it in quotes to store it as a string"
    ))
}

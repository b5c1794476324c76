//! JSON. `serde_json` checks it; the walk here keeps the key order and the digits of numbers.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use crate::decode::decoded::Structure;
use crate::decode::error::{Fault, Result};
use crate::decode::limits::deeper;
use crate::decode::tree::{Id, Node, Tree};

pub fn starts_container(text: &str) -> bool {
    without_bom(text).trim_ascii_start().starts_with(['{', '['])
}

/// Whether the text starts as a JSON string that holds JSON or a PHP array or object.
pub fn is_quoted_value(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'"', b'{' | b'[', b'\\' | b'{' | b'[', .., b'"']
            | [b'"', b'a' | b'O', b':', b'0'..=b'9', .., b'}', b'"']
    )
}

/// Returns the JSON without a byte order mark and the space around it.
pub fn check(text: &str) -> Result<&str> {
    let text = without_bom(text);
    serde_json::from_str::<IgnoredAny>(text).map_err(Fault::invalid)?;
    Ok(text.trim_ascii())
}

/// Reads half of a surrogate pair, which JavaScript writes for a cut emoji, as U+FFFD.
pub fn parse(text: &str) -> Result<Structure> {
    parse_with(text, Some(char::REPLACEMENT_CHARACTER))
}

/// Refuses half of a surrogate pair.
pub fn parse_exactly(text: &str) -> Result<Structure> {
    parse_with(text, None)
}

/// Whether `text` is a number in JSON's syntax, with nothing around it.
pub fn is_number(text: &str) -> bool {
    text.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        && check(text).is_ok_and(|json| json == text)
}

fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

fn parse_with(text: &str, replacement: Option<char>) -> Result<Structure> {
    let json = check(text)?;
    let end = text.trim_ascii_end().len();
    let margins = (json.len() < text.len())
        .then(|| Box::new([text[..end - json.len()].into(), text[end..].into()]));
    let mut walk = Walk { rest: json, tree: Tree::default(), replacement };
    let root = walk.value(0)?;
    Ok(Structure { margins, ..Structure::new(walk.tree, root) })
}

/// A walk over JSON that is known to be valid.
struct Walk<'a> {
    rest: &'a str,
    tree: Tree,
    replacement: Option<char>,
}

impl<'a> Walk<'a> {
    fn value(&mut self, depth: usize) -> Result<Id> {
        let node = match self.next_token() {
            b'"' => return self.string().and_then(|text| self.tree.text(&text)),
            b'[' => {
                let (depth, mut items) = (deeper(depth)?, Vec::new());
                self.take(1);
                while !self.closes() {
                    items.push(self.value(depth)?);
                }
                Node::List(items)
            }
            b'{' => {
                let (depth, mut entries) = (deeper(depth)?, Vec::new());
                self.take(1);
                while !self.closes() {
                    let key = self.string()?;
                    entries.push([self.tree.key(key.as_bytes())?, self.value(depth)?]);
                }
                Node::Map(entries)
            }
            _ => self.word()?,
        };
        self.tree.add(node)
    }

    fn take(&mut self, count: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(count);
        self.rest = rest;
        taken
    }

    fn take_until(&mut self, is_end: impl Fn(u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().position(is_end).unwrap_or(self.rest.len()))
    }

    /// Skips space and separators, and returns the first byte after them.
    fn next_token(&mut self) -> u8 {
        self.take_until(|byte| byte > b' ' && byte != b',' && byte != b':');
        self.rest.as_bytes()[0]
    }

    fn closes(&mut self) -> bool {
        let closes = matches!(self.next_token(), b']' | b'}');
        self.take(usize::from(closes));
        closes
    }

    fn word(&mut self) -> Result<Node> {
        Ok(match self.take_until(|byte| matches!(byte, 0..=b' ' | b',' | b']' | b'}')) {
            "null" => Node::Null,
            "true" => Node::Bool(true),
            "false" => Node::Bool(false),
            digits => Node::Number(self.tree.store(digits)?),
        })
    }

    fn string(&mut self) -> Result<Cow<'a, str>> {
        self.take(1);
        let mut unescaped = String::new();
        loop {
            let plain = self.take_until(|byte| byte == b'"' || byte == b'\\');
            if self.rest.starts_with('"') {
                self.take(1);
                return Ok(if unescaped.is_empty() {
                    plain.into()
                } else {
                    (unescaped + plain).into()
                });
            }
            unescaped.push_str(plain);
            self.unescape(&mut unescaped)?;
        }
    }

    fn unescape(&mut self, text: &mut String) -> Result<()> {
        if !self.rest.starts_with("\\u") {
            text.push(match self.take(2).as_bytes()[1] {
                b'b' => '\x08',
                b'f' => '\x0c',
                b'n' => '\n',
                b'r' => '\r',
                b't' => '\t',
                itself => char::from(itself),
            });
            return Ok(());
        }
        let replacement = self.replacement;
        let units = std::iter::from_fn(|| {
            let digits = self.rest.starts_with("\\u").then(|| &self.take(6)[2..])?;
            u16::from_str_radix(digits, 16).ok()
        });
        for character in char::decode_utf16(units).collect::<Vec<_>>() {
            if character.is_err() {
                self.tree.mark_unwritable("half of a surrogate pair");
            }
            text.push(character.or_else(|error| replacement.ok_or_else(|| Fault::invalid(error)))?);
        }
        Ok(())
    }
}

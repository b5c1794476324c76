//! Makes a key's new name, from the parts of its old one that the pattern's wildcards match.

use std::fmt::Write;

use regex::bytes::Regex;

use crate::model::{Bytes, Error, Result};
use crate::syntax::{Glob, quote_if_needed};

/// One element of a glob: an escaped byte, a class, or any other byte.
const ELEMENT: &str = r"(?s-u)\\.|\[\^?(?:\\.|[^\]]-.|[^\]])*\]?|.";
/// Past this many renames of one name, they are taken for a cycle.
const LONGEST_CHAIN: u64 = 1000;

pub struct NewNames {
    /// The glob, with a group for each wildcard.
    pattern: Regex,
    pieces: Vec<Piece>,
}

enum Piece {
    Byte(u8),
    Group(usize),
}

impl NewNames {
    /// In `template` each `*` stands for the pattern's next `*`, and each `?` for its next `?` or class.
    pub fn new(glob: &[u8], template: &[u8]) -> Result<Self> {
        let (mut source, mut stars, mut singles) =
            (String::from("(?s-u)^"), Vec::new(), Vec::new());
        for element in compile(ELEMENT)?.find_iter(glob) {
            let group = 1 + stars.len() + singles.len();
            match element.as_bytes() {
                b"*" => {
                    stars.push(group);
                    source += "(.*?)";
                }
                wildcard @ [b'?' | b'[', ..] => {
                    singles.push(group);
                    let wildcard = Glob::new(wildcard);
                    let bytes = (0..=u8::MAX).filter(|byte| wildcard.matches(&[*byte]));
                    // The first part of the class is empty, so that the class may be.
                    let _ = write!(source, r"([[^\x00-\xff]{}])", escaped(bytes));
                }
                literal => source += &escaped(literal.last().copied()),
            }
        }
        let mismatch = |which| {
            let template = quote_if_needed(template);
            Error::usage(format!("the new name `{template}` {which} the pattern has")).try_this(
                "as in --match 'sess:*' 'session:*'; write \\* or \\? for the character itself",
            )
        };
        let (mut stars, mut singles) = (stars.into_iter(), singles.into_iter());
        let (mut bytes, mut pieces) = (template.iter().copied(), Vec::new());
        while let Some(byte) = bytes.next() {
            pieces.push(match byte {
                b'*' => Piece::Group(stars.next().ok_or_else(|| mismatch("has more `*` than"))?),
                b'?' => Piece::Group(singles.next().ok_or_else(|| mismatch("has more `?` than"))?),
                b'\\' => Piece::Byte(bytes.next().unwrap_or(byte)),
                _ => Piece::Byte(byte),
            });
        }
        if stars.next().is_some() {
            return Err(mismatch("needs as many `*` as"));
        }
        Ok(Self { pattern: compile(&(source + "$"))?, pieces })
    }

    /// `None` if the key does not match. Each `*` takes as little as it can.
    pub fn of(&self, key: &[u8]) -> Option<Bytes> {
        let (groups, mut name) = (self.pattern.captures(key)?, Bytes::new());
        for piece in &self.pieces {
            match piece {
                Piece::Byte(byte) => name.push(*byte),
                Piece::Group(group) => name.extend(&groups[*group]),
            }
        }
        Some(name)
    }

    /// The round of a key, which comes after that of any key that holds its new name. It is 0 if
    /// that name does not match the pattern.
    pub fn round(&self, from: &[u8], to: &[u8]) -> Result<u64> {
        let length = to.len() as u64;
        // Every name changes its length by the same amount.
        match to.len().cmp(&from.len()) {
            _ if !self.pattern.is_match(to) => Ok(0),
            std::cmp::Ordering::Less => Ok(length + 1),
            std::cmp::Ordering::Greater => Ok(u64::MAX - length),
            std::cmp::Ordering::Equal => {
                let next = |name: &Bytes| self.of(name).filter(|next| next != name);
                let chain = std::iter::successors(Some(to.to_vec()), next);
                let round = chain.take(LONGEST_CHAIN as usize).count() as u64;
                (round < LONGEST_CHAIN).then_some(round).ok_or_else(|| {
                    let from = quote_if_needed(from);
                    Error::usage(format!("the new names from `{from}` on form a cycle"))
                        .try_this("rename in two steps, by way of another prefix")
                })
            }
        }
    }
}

fn escaped(bytes: impl IntoIterator<Item = u8>) -> String {
    bytes.into_iter().fold(String::new(), |all, byte| all + &format!(r"\x{byte:02x}"))
}

fn compile(source: &str) -> Result<Regex> {
    Regex::new(source).map_err(|_| Error::usage("the pattern is too long"))
}

//! What all writers share: a node as the value to store, and the bytes written so far.

use std::borrow::Cow;
use std::str::FromStr;

use num_bigint::BigInt;

use crate::decode::error::{Fault, Result};
use crate::decode::limits::{check_size, deeper};
use crate::decode::tree::{Entry, Id, Node, Tree, Type};

/// Parsing an integer takes more than linear time. This many digits make about 8,192 bits.
const MAX_DIGITS: usize = 2500;

pub enum Item<'a> {
    Null,
    Bool(bool),
    /// In decimal.
    Integer(Cow<'a, str>),
    Float(f64),

    String(&'a [u8]),
    List(&'a [Id]),
    Map(&'a [Entry]),
}

pub struct Output<'a> {
    pub tree: &'a Tree,
    /// The first bytes of the value as it was read.
    pub header: [u8; 4],
    pub bytes: Vec<u8>,
}

impl<'a> Output<'a> {
    /// The value to store for a node, its type, and the depth of the values inside it.
    ///
    /// The nodes that others stand for may be shared or cyclic, so the limits are checked here.
    pub fn item(&self, id: Id, depth: usize) -> Result<(Item<'a>, Option<Type>, usize)> {
        check_size(self.bytes.len())?;
        let (tree, stored) = (self.tree, self.tree.type_of(id));
        if let Some(Type::StandsFor(original)) = stored {
            return self.item(original, deeper(depth)?);
        }
        let is_float = matches!(stored, Some(Type::Float | Type::Float32));

        let item = match &tree[id] {
            Node::Null => Item::Null,
            Node::Bool(value) => Item::Bool(*value),
            Node::Int(value) => Item::Integer(value.to_string().into()),
            Node::Float(value) => Item::Float(*value),
            Node::Number(span) => match tree.text_at(*span) {
                digits if is_float || digits.contains(['.', 'e', 'E']) => {
                    Item::Float(exact_float(digits)?)
                }
                digits => Item::Integer(digits.into()),
            },
            Node::Text(span) if is_float => {
                Item::Float(tree.text_at(*span).parse().map_err(Fault::invalid)?)
            }
            Node::Text(_) | Node::Bytes(_) => Item::String(tree.as_bytes(id).unwrap_or_default()),
            Node::List(items) => return Ok((Item::List(items), stored, deeper(depth)?)),
            Node::Map(entries) => return Ok((Item::Map(entries), stored, deeper(depth)?)),
            Node::Reference(_) => return Err(unwritable("one list, map or object in two places")),
        };
        Ok((item, stored, depth))
    }

    pub fn string(&self, id: Id) -> Result<&'a [u8]> {
        self.tree
            .as_bytes(id)
            .ok_or_else(|| Fault::invalid("an object's name or $data must be a string"))
    }

    pub fn put(&mut self, parts: &[&[u8]]) {
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
    }
}

pub fn unwritable(what: &str) -> Fault {
    Fault::invalid(format_args!("it holds {what}, which cannot be written back exactly"))
}

/// The value in 32 bits, if it was read as such a float and still fits.
pub fn float32(value: f64, stored: Option<Type>) -> Option<f32> {
    let fits = || !value.is_finite() || (value as f32).to_string().parse() == Ok(value);
    (stored == Some(Type::Float32) && fits()).then_some(value as f32)
}

pub fn integer<T: FromStr>(digits: &str) -> Result<T> {
    digits.parse().map_err(|_| inexact(digits, "integer"))
}

pub fn big_integer(digits: &str) -> Result<BigInt> {
    if digits.len() > MAX_DIGITS {
        return Err(unwritable("an integer of more than 2,500 digits"));
    }
    integer(digits)
}

/// The nearest float, if it gives back every digit that was written.
fn exact_float(digits: &str) -> Result<f64> {
    let value: f64 = digits.parse().map_err(Fault::invalid)?;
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

fn inexact(digits: &str, kind: &str) -> Fault {
    Fault::invalid(format_args!(
        "the number {digits:.60} does not fit a 64-bit {kind}; put it in quotes to store it as a string"
    ))
}

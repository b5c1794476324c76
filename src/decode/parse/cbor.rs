//! CBOR.

use minicbor::Decoder;
use minicbor::data::Token;
use num_bigint::{BigInt, Sign};

use super::scalar;
use crate::decode::decoded::Structure;
use crate::decode::error::{Fault, Result};
use crate::decode::limits::{MAX_DEPTH, deeper};
use crate::decode::text::text_evidence;
use crate::decode::tree::{Id, Node, Tree, Type, pair_up};

/// The tag that some encoders put first, as a signature.
pub const SELF_DESCRIBED: &[u8] = b"\xd9\xd9\xf7";
pub const POSITIVE_BIGNUM: u64 = 2;
pub const NEGATIVE_BIGNUM: u64 = 3;
const BREAK: u8 = 0xff;
/// The evidence, in bits, that a guess needs. `{"id":1,"ok":true}` has enough.
const CONVINCING: i64 = 24;

pub fn parse(bytes: &[u8]) -> Result<Structure> {
    let mut input = Decoder::new(bytes.strip_prefix(SELF_DESCRIBED).unwrap_or(bytes));
    let mut tree = Tree::default();
    let root = value(&mut input, &mut tree, 0)?;
    if input.position() < input.input().len() {
        return Err(Fault::At("more data after the end", input.position() as u32));
    }
    Ok(Structure::new(tree, root))
}

/// Whether the bytes are exactly one array or map, with enough evidence that this is not chance.
pub fn resembles(bytes: &[u8]) -> bool {
    if !matches!(bytes, [0x81..=0xbf, ..]) {
        return false;
    }
    let (mut input, mut evidence) = (Decoder::new(bytes), 0);
    // The items that each open container still needs; `None` if a break ends it.
    let mut open = vec![Some(1_u64)];
    while let Some(left) = open.last_mut() {
        let Ok(token) = input.decode::<Token>() else { return false };
        match (left, &token) {
            (None, Token::Break) => drop(open.pop()),
            (Some(_), Token::Break) => return false,
            (Some(left), _) => *left -= 1,
            (None, _) => {}
        }
        match token {
            Token::Array(count) => open.push(Some(count)),
            Token::Map(count) => open.push(Some(count.saturating_mul(2))),
            Token::Tag(_) => open.push(Some(1)),
            Token::BeginArray | Token::BeginMap | Token::BeginBytes | Token::BeginString => {
                open.push(None)
            }
            _ => {}
        }
        evidence += match token {
            Token::String(text) => text_evidence(text.as_bytes()).map_or(-8, |bits| bits + 3),
            Token::Map(1..24) | Token::Bool(_) | Token::Null | Token::F64(_) => 4,
            Token::U8(1..) | Token::U16(_) | Token::U32(_) => 1,
            Token::Simple(_) | Token::Undefined | Token::Tag(_) => -2,
            _ => 0,
        };
        while open.pop_if(|left| *left == Some(0)).is_some() {}
        if open.len() > MAX_DEPTH {
            // The parser reports the limit.
            return evidence >= CONVINCING;
        }
    }
    input.position() == bytes.len() && evidence >= CONVINCING
}

fn token<'a>(input: &mut Decoder<'a>) -> Result<Token<'a>> {
    let start = input.position() as u32;
    input.decode().map_err(|error: minicbor::decode::Error| match error.is_end_of_input() {
        true => Fault::At("it ends too early", input.input().len() as u32),
        false => Fault::At("a bad item", start),
    })
}

fn value(input: &mut Decoder, tree: &mut Tree, depth: usize) -> Result<Id> {
    let start = input.position();
    let (count, is_map) = match token(input)? {
        Token::Array(count) => (Some(count), false),
        Token::Map(count) => (Some(count.saturating_mul(2)), true),
        Token::BeginArray => (None, false),
        Token::BeginMap => (None, true),
        Token::Tag(tag) => {
            let inner = value(input, tree, deeper(depth)?)?;
            return tagged(tag.as_u64(), inner, &input.input()[start..input.position()], tree);
        }
        other => return scalar(other, start, input, tree),
    };
    let (depth, mut items) = (deeper(depth)?, Vec::new());
    while count.map_or_else(|| !skip_break(input), |count| (items.len() as u64) < count) {
        items.push(value(input, tree, depth)?);
    }
    if !is_map {
        return tree.add(Node::List(items));
    }
    let entries = pair_up(&items).ok_or(Fault::At("a key without a value", start as u32))?;
    tree.add(Node::Map(entries.to_vec()))
}

fn skip_break(input: &mut Decoder) -> bool {
    let is_break = input.input().get(input.position()) == Some(&BREAK);
    input.set_position(input.position() + usize::from(is_break));
    is_break
}

fn scalar(first: Token, start: usize, input: &mut Decoder, tree: &mut Tree) -> Result<Id> {
    let shown = match first {
        Token::Null => return tree.add(Node::Null),
        Token::Bool(value) => return tree.add(Node::Bool(value)),
        Token::F16(value) | Token::F32(value) => return tree.float32(value),
        Token::F64(value) => return tree.float(value),
        Token::String(text) => return tree.text(text),
        Token::Bytes(bytes) => return tree.typed_string(bytes, Type::Binary),
        Token::BeginString => return tree.string(&chunks(input)?),
        Token::BeginBytes => return tree.typed_string(&chunks(input)?, Type::Binary),
        Token::Undefined => tree.add(Node::Null),
        Token::Simple(number) => {
            tree.integer(number).and_then(|id| tree.record(None, &[("$simple", id)]))
        }
        _ => {
            input.set_position(start);
            return tree.integer(input.int().map_err(|_| Fault::At("a bad item", start as u32))?);
        }
    };
    tree.keep_serialized(shown?, &input.input()[start..input.position()])
}

/// A string of indefinite length.
fn chunks(input: &mut Decoder) -> Result<Vec<u8>> {
    let mut whole = Vec::new();
    while !skip_break(input) {
        whole.extend(match token(input)? {
            Token::String(text) => text.as_bytes(),
            Token::Bytes(bytes) => bytes,
            _ => return Err(Fault::At("a bad string", input.position() as u32)),
        });
    }
    Ok(whole)
}

fn tagged(tag: u64, inner: Id, serialized: &[u8], tree: &mut Tree) -> Result<Id> {
    let time = match (tag, tree.as_bytes(inner)) {
        (POSITIVE_BIGNUM | NEGATIVE_BIGNUM, Some(bytes)) => {
            let magnitude = BigInt::from_bytes_be(Sign::Plus, bytes);
            let value = if tag == POSITIVE_BIGNUM { magnitude } else { -1 - magnitude };
            return scalar::big_integer(tree, &value);
        }
        (1, _) => tree.as_int(inner).and_then(|seconds| scalar::timestamp(seconds, 0)),
        _ => None,
    };
    if let Some(time) = time {
        return tree.text(&time).and_then(|id| tree.keep_serialized(id, serialized));
    }
    if matches!(tag, 25 | 28 | 29 | 256) {
        tree.mark_unwritable("shared values, which are numbered by their position");
    }
    let entries = vec![[tree.text("$tag")?, tree.integer(tag)?], [Id::VALUE, inner]];
    tree.add_typed(Node::Map(entries), Type::Tag)
}

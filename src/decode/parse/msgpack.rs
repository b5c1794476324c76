//! MessagePack.

use rmp::Marker;

use super::scalar;
use crate::decode::cursor::ByteCursor;
use crate::decode::decoded::Structure;
use crate::decode::error::Result;
use crate::decode::limits::deeper;
use crate::decode::text::text_evidence;
use crate::decode::tree::{Id, Node, Tree, Type};

/// The evidence, in bits, that a guess needs. `{"a":1}` and `[1,2,3]` have just enough.
const CONVINCING: i64 = 16;
const TIMESTAMP: i8 = -1;
/// The first of the four markers for integers of 1, 2, 4 and 8 bytes.
const UNSIGNED: u8 = 0xcc;
pub const SIGNED: u8 = 0xd0;

/// A whole scalar, or the head of a container.
enum Token<'a> {
    Nil,
    Bool(bool),
    Int(i128),
    Float32(f32),
    Float64(f64),
    Str(&'a [u8]),
    Bin(&'a [u8]),
    Extension(i8, &'a [u8]),
    Array(u64),
    Map(u64),
}

pub fn parse(bytes: &[u8]) -> Result<Structure> {
    let (mut input, mut tree) = (ByteCursor::new(bytes), Tree::default());
    let root = value(&mut input, &mut tree, 0)?;
    input.finish()?;
    Ok(Structure::new(tree, root))
}

/// Whether the bytes are exactly one value, with enough evidence that this is not chance.
pub fn resembles(bytes: &[u8]) -> bool {
    let mut input = ByteCursor::new(bytes);
    let (mut pending, mut evidence, mut is_first_key) = (1_u64, 0, false);
    // Without a string, a longer value has more chances to collect evidence.
    let mut needed = CONVINCING + 2 * bytes.len().saturating_sub(4).min(4) as i64;
    while (1..=input.rest().len() as u64).contains(&pending) {
        let before = input.rest().len();
        let Ok(token) = token(&mut input) else {
            return false;
        };
        evidence += token.evidence(before - input.rest().len());
        evidence += match token {
            _ if !is_first_key => 0,
            Token::Str(_) => 4,
            Token::Int(0..) | Token::Nil | Token::Bin(_) => 0,
            _ => -8,
        };
        if matches!(token, Token::Str([_, ..])) {
            needed = CONVINCING;
        }
        is_first_key = matches!(token, Token::Map(1..));
        pending -= 1;
        pending += match token {
            Token::Array(count) => count,
            Token::Map(count) => 2 * count,
            _ => 0,
        };
    }
    pending == 0 && input.is_empty() && evidence >= needed
}

impl Token<'_> {
    /// Bits for or against this token of `size` bytes being MessagePack.
    fn evidence(&self, size: usize) -> i64 {
        match *self {
            Self::Nil | Self::Bool(_) => 5,
            // Integers and bitmaps are full of zero bytes.
            Self::Int(0) => 0,
            Self::Int(1..16) => 4,
            Self::Int(..0) if size == 1 => -1,
            Self::Int(_) if size == 1 => 0,
            Self::Int(_) => 4,
            Self::Float32(_) => 3,
            Self::Float64(value) if value == 0.0 || (1e-9..1e15).contains(&value.abs()) => 9,
            Self::Float64(_) => 0,
            Self::Str(bytes) => match text_evidence(bytes) {
                Some(bits) => bits + 3,
                // How PHP names a private property.
                None if bytes.starts_with(b"\0") && bytes.is_ascii() => 8,
                None => -8,
            },
            Self::Bin(bytes) => text_evidence(bytes).unwrap_or(0) + 2,
            Self::Extension(TIMESTAMP, _) => 12,
            Self::Extension(..) => 0,
            Self::Array(0) | Self::Map(0) => 2,
            Self::Array(_) | Self::Map(_) if size == 1 => 4,
            // A long count does not come out right by chance.
            Self::Array(count) | Self::Map(count) => CONVINCING * 3 / 2 + count as i64,
        }
    }
}

#[inline]
fn token<'a>(input: &mut ByteCursor<'a>) -> Result<Token<'a>> {
    let byte = input.byte()?;
    // The markers of one family count up as their widths double.
    let width = |narrowest: Marker| 1_usize << (byte - narrowest.to_u8());
    Ok(match Marker::from_u8(byte) {
        Marker::Null => Token::Nil,
        Marker::True => Token::Bool(true),
        Marker::False => Token::Bool(false),
        Marker::FixPos(value) => Token::Int(value.into()),
        Marker::FixNeg(value) => Token::Int(value.into()),
        Marker::U8 | Marker::U16 | Marker::U32 | Marker::U64 => {
            Token::Int(input.big_endian(width(Marker::U8))?.into())
        }
        Marker::I8 | Marker::I16 | Marker::I32 | Marker::I64 => {
            Token::Int(input.signed(width(Marker::I8))?.into())
        }
        Marker::F32 => Token::Float32(f32::from_bits(input.big_endian(4)? as u32)),
        Marker::F64 => Token::Float64(f64::from_bits(input.big_endian(8)?)),
        Marker::FixStr(length) => Token::Str(input.take(length.into())?),
        Marker::Str8 | Marker::Str16 | Marker::Str32 => {
            Token::Str(input.sized(width(Marker::Str8))?)
        }
        Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => {
            Token::Bin(input.sized(width(Marker::Bin8))?)
        }
        Marker::FixArray(count) => Token::Array(count.into()),
        Marker::Array16 | Marker::Array32 => {
            Token::Array(input.big_endian(2 * width(Marker::Array16))?)
        }
        Marker::FixMap(count) => Token::Map(count.into()),
        Marker::Map16 | Marker::Map32 => Token::Map(input.big_endian(2 * width(Marker::Map16))?),
        Marker::FixExt1
        | Marker::FixExt2
        | Marker::FixExt4
        | Marker::FixExt8
        | Marker::FixExt16 => {
            Token::Extension(input.byte()?.cast_signed(), input.take(width(Marker::FixExt1))?)
        }
        Marker::Ext8 | Marker::Ext16 | Marker::Ext32 => {
            let length = input.big_endian(width(Marker::Ext8))?;
            Token::Extension(input.byte()?.cast_signed(), input.take(length as usize)?)
        }
        Marker::Reserved => return Err(input.fault("an unknown type")),
    })
}

fn value(input: &mut ByteCursor, tree: &mut Tree, depth: usize) -> Result<Id> {
    let start = input.rest();
    match token(input)? {
        Token::Nil => tree.add(Node::Null),
        Token::Bool(value) => tree.add(Node::Bool(value)),
        Token::Int(value) => {
            let stored = is_wide(start[0], value).then_some(Type::WideInteger(start[0]));
            tree.integer(value).map(|id| tree.typed(id, stored))
        }
        Token::Float32(value) => tree.float32(value),
        Token::Float64(value) => tree.float(value),
        Token::Str(bytes) => tree.string(bytes),
        Token::Bin(bytes) => tree.typed_string(bytes, Type::Binary),
        Token::Extension(kind, data) => {
            extension(tree, kind, data).and_then(|id| tree.keep_serialized(id, input.since(start)))
        }
        Token::Array(count) => {
            let (depth, mut items) = (deeper(depth)?, Vec::new());
            for _ in 0..count {
                items.push(value(input, tree, depth)?);
            }
            tree.add(Node::List(items))
        }
        Token::Map(count) => {
            let (depth, mut entries) = (deeper(depth)?, Vec::new());
            for _ in 0..count {
                entries.push([key(input, tree, depth)?, value(input, tree, depth)?]);
            }
            // PHP starts a map with nil and a class name for an object, or a number for a reference.
            match entries.first().map(|&[key, value]| (&tree[key], &tree[value])) {
                Some((Node::Null, Node::Int(_))) => {
                    tree.mark_unwritable("a reference or special object of PHP's MessagePack");
                }
                Some((Node::Null, Node::Text(_))) => {
                    entries[0][0] = Id::CLASS;
                    super::php::name_properties(tree, &mut entries)?;
                }
                _ => {}
            }
            tree.add(Node::Map(entries))
        }
    }
}

fn key(input: &mut ByteCursor, tree: &mut Tree, depth: usize) -> Result<Id> {
    match input.peek().map(Marker::from_u8) {
        Some(Marker::FixStr(length)) => tree.key(&input.take(1 + usize::from(length))?[1..]),
        _ => value(input, tree, depth),
    }
}

/// Whether the shortest form of the integer has another marker.
fn is_wide(marker: u8, value: i128) -> bool {
    let width = usize::from(marker & 3);
    match marker {
        UNSIGNED..SIGNED => value < [1 << 7, 1 << 8, 1 << 16, 1 << 32][width],
        SIGNED..0xd4 => -value <= [1 << 5, 1 << 7, 1 << 15, 1 << 31][width],
        _ => false,
    }
}

fn extension(tree: &mut Tree, kind: i8, data: &[u8]) -> Result<Id> {
    if kind == TIMESTAMP
        && let Some(time) = timestamp(data)
    {
        return tree.text(&time);
    }
    let fields = [("$extension", tree.integer(kind)?), ("$data", tree.string(data)?)];
    tree.record(None, &fields)
}

fn timestamp(data: &[u8]) -> Option<String> {
    let mut input = ByteCursor::new(data);
    let (nanos, seconds) = match data.len() {
        4 => (0, input.big_endian(4).ok()?),
        8 => input.big_endian(8).ok().map(|bits| (bits >> 34, bits & ((1 << 34) - 1)))?,
        12 => (input.big_endian(4).ok()?, input.big_endian(8).ok()?),
        _ => return None,
    };
    scalar::timestamp(seconds.cast_signed(), nanos.cast_signed())
}

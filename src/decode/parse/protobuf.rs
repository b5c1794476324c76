//! Protobuf and protostuff without a schema: maps from field numbers to values.
//!
//! Protostuff is protobuf with groups for nested messages, and with references in its graph form.

use crate::decode::cursor::ByteCursor;
use crate::decode::decoded::Structure;
use crate::decode::error::Result;
use crate::decode::format::Format;
use crate::decode::limits::{MAX_VALUES, deeper};
use crate::decode::link::link;
use crate::decode::text::{as_clean_text, text_evidence};
use crate::decode::tree::{Id, Node, Tree};

/// The evidence, in bits, that a guess needs. Fields 1 and 2 have just enough, in 7 bytes or more.
const CONVINCING: i64 = 12;
/// The same for a field of a value that is already known to be protobuf.
const CONVINCING_INSIDE: i64 = -3;
/// A longer bitmap is not valid protobuf by chance.
const SHORT_BITMAP: usize = 64;
const MAX_FIELD_NUMBER: u64 = (1 << 29) - 1;
/// Protostuff writes a class name here, ahead of the other fields.
const CLASS_FIELD: u32 = 127;

pub enum Wire<'a> {
    Varint(u64),
    Fixed64(u64),
    Fixed32(u32),
    Sized(&'a [u8]),
    GroupStart,
    GroupEnd,
    /// The position of an earlier group, where 0 is the whole value.
    Reference(u64),
}

pub fn parse(bytes: &[u8]) -> Result<Structure> {
    let mut tree = Tree::default();
    let root = message(bytes, &mut tree, 0)?;
    link(tree, root)
}

/// The format, if the bytes are exactly one message, with enough evidence that this is not chance.
pub fn resembles(bytes: &[u8]) -> Option<Format> {
    let bits_set = || bytes.iter().map(|byte| byte.count_ones() as usize).sum::<usize>();
    // Addresses, short numbers and sparse bitmaps are valid protobuf too often.
    let needed = match bytes.len() {
        ..=4 => return None,
        length @ ..=SHORT_BITMAP if 2 * bits_set() < 3 * length => return None,
        5 | 6 => CONVINCING + 6,
        _ => CONVINCING,
    };
    let evidence_inside = |bytes: &[u8]| {
        text_evidence(bytes).or_else(|| Some(outline(bytes, text_evidence)?.evidence.max(0)))
    };
    let outline = outline(bytes, evidence_inside).filter(|outline| outline.evidence >= needed)?;
    Some(if outline.has_groups { Format::Protostuff } else { Format::Protobuf })
}

struct Outline {
    evidence: i64,
    has_groups: bool,
}

/// Walks one message without building it. Encoders write small field numbers, in rising order.
fn outline(bytes: &[u8], evidence_inside: impl Fn(&[u8]) -> Option<i64>) -> Option<Outline> {
    let mut input = ByteCursor::new(bytes);
    let (mut evidence, mut previous, mut groups, mut open_groups) = (0, 0, 0, Vec::new());
    while !input.is_empty() {
        let (number, wire) = field(&mut input).ok()?;
        if !matches!(wire, Wire::GroupEnd) && number != CLASS_FIELD {
            evidence += match i64::from(number) - i64::from(previous) {
                1 => 6,
                0 => 4,
                2..=4 => 3,
                5..=15 => 0,
                16..=1000 => -3,
                _ => -10,
            };
            previous = number;
        }
        match wire {
            Wire::Varint(value) => evidence += i64::from(value < 16),
            Wire::Fixed64(_) | Wire::Fixed32(_) => evidence -= 1,
            Wire::Sized(bytes) => evidence += evidence_inside(bytes).map_or(0, |bits| bits + 2),
            Wire::GroupStart if open_groups.len() > MAX_VALUES => return None,
            Wire::GroupStart => {
                open_groups.push(number);
                (groups, previous) = (groups + 1, 0);
            }
            Wire::GroupEnd => {
                previous = open_groups.pop().filter(|&open| open == number)?;
                evidence += 4;
            }
            Wire::Reference(position) if position > groups => return None,
            Wire::Reference(_) => {}
        }
    }
    open_groups.is_empty().then_some(Outline { evidence, has_groups: groups > 0 })
}

pub fn field<'a>(input: &mut ByteCursor<'a>) -> Result<(u32, Wire<'a>)> {
    let tag = varint(input)?;
    if !(1..=MAX_FIELD_NUMBER).contains(&(tag >> 3)) {
        return Err(input.fault("a bad field number"));
    }
    let wire = match tag & 7 {
        0 => Wire::Varint(varint(input)?),
        1 => Wire::Fixed64(input.little_endian(8)?),
        2 => Wire::Sized(varint(input).and_then(|length| input.take(length as usize))?),
        3 => Wire::GroupStart,
        4 => Wire::GroupEnd,
        5 => Wire::Fixed32(input.little_endian(4)? as u32),
        6 => Wire::Reference(varint(input)?),
        _ => return Err(input.fault("an unknown wire type")),
    };
    Ok(((tag >> 3) as u32, wire))
}

pub fn varint(input: &mut ByteCursor) -> Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = input.byte()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 && (shift < 63 || byte <= 1) {
            return Ok(value);
        }
    }
    Err(input.fault("a number of more than 64 bits"))
}

fn message(bytes: &[u8], tree: &mut Tree, depth: usize) -> Result<Id> {
    Parser { input: ByteCursor::new(bytes), tree, groups: Vec::new() }.fields(None, depth)
}

struct Parser<'a> {
    input: ByteCursor<'a>,
    tree: &'a mut Tree,
    groups: Vec<Id>,
}

impl Parser<'_> {
    /// Reads to the end of `group`, or of the message.
    fn fields(&mut self, group: Option<u32>, depth: usize) -> Result<Id> {
        let (id, depth) = (self.tree.add(Node::Null)?, deeper(depth)?);
        self.groups.push(id);
        let mut fields = Vec::new();
        while group.is_some() || !self.input.is_empty() {
            let (number, wire) = field(&mut self.input)?;
            let value = match wire {
                Wire::GroupEnd if group == Some(number) => break,
                Wire::GroupStart => self.fields(Some(number), depth),
                Wire::Sized(bytes) if is_message(bytes) => message(bytes, self.tree, depth),
                _ => self.scalar(wire),
            };
            fields.push((number, value?));
        }
        self.tree[id] = self.gather(fields)?;
        Ok(id)
    }

    fn scalar(&mut self, wire: Wire) -> Result<Id> {
        match wire {
            Wire::Varint(value) => self.tree.integer(value.cast_signed()),
            // An integer's bits, read as a float, are almost always absurdly small or large.
            Wire::Fixed64(bits) => match f64::from_bits(bits) {
                float if (1e-12..1e18).contains(&float.abs()) => self.tree.float(float),
                _ => self.tree.integer(bits.cast_signed()),
            },
            Wire::Fixed32(bits) => match f32::from_bits(bits) {
                float if (1e-6..1e9).contains(&float.abs()) => self.tree.float32(float),
                _ => self.tree.integer(bits.cast_signed()),
            },
            Wire::Sized(bytes) => self.tree.string(bytes),
            Wire::Reference(position) => {
                self.tree.share(*self.input.referent(&self.groups, position as usize)?)
            }
            Wire::GroupStart | Wire::GroupEnd => {
                Err(self.input.fault("the end of a group that is not open"))
            }
        }
    }

    /// A field that repeats becomes a list.
    fn gather(&mut self, mut fields: Vec<(u32, Id)>) -> Result<Node> {
        fields.sort_by_key(|&(number, _)| number);
        let entries = fields.chunk_by(|a, b| a.0 == b.0).map(|run| {
            let value = match run {
                [(_, only)] => *only,
                _ => self.tree.add(Node::List(run.iter().map(|&(_, value)| value).collect()))?,
            };
            Ok([self.tree.integer(run[0].0)?, value])
        });
        entries.collect::<Result<_>>().map(Node::Map)
    }
}

/// Text is preferred, unless it starts with a line break: that is also the tag of field 1.
fn is_message(bytes: &[u8]) -> bool {
    (bytes.starts_with(b"\n") || as_clean_text(bytes).is_none())
        && outline(bytes, text_evidence)
            .is_some_and(|outline| outline.evidence >= CONVINCING_INSIDE)
}

//! Protobuf and protostuff. A field that no schema describes keeps its number, and its type is guessed.
//!
//! Protostuff is protobuf with groups for nested messages, and with references in its graph form.

mod evidence;
mod wire;

pub use evidence::resembles;
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};
use wire::{Wire, field, varint};

use super::scalar;
use crate::decode::cursor::ByteCursor;
use crate::decode::decoded::Structure;
use crate::decode::error::{Fault, Result};
use crate::decode::limits::deeper;
use crate::decode::link::link;
use crate::decode::tree::{Entry, Id, Node, Tree};

type Schema<'a> = Option<&'a MessageDescriptor>;

pub fn parse(bytes: &[u8], schema: Schema) -> Result<Structure> {
    let mut tree = Tree::default();
    let root = message(bytes, schema, &mut tree, 0)?;
    link(tree, root)
}

fn message(bytes: &[u8], schema: Schema, tree: &mut Tree, depth: usize) -> Result<Id> {
    Parser { input: ByteCursor::new(bytes), tree, groups: Vec::new() }.fields(schema, None, depth)
}

struct Parser<'a> {
    input: ByteCursor<'a>,
    tree: &'a mut Tree,
    groups: Vec<Id>,
}

impl Parser<'_> {
    /// Reads to the end of `group`, or of the message.
    fn fields(&mut self, schema: Schema, group: Option<u32>, depth: usize) -> Result<Id> {
        let (id, depth) = (self.tree.add(Node::Null)?, deeper(depth)?);
        self.groups.push(id);
        let mut values = Vec::new();
        while group.is_some() || !self.input.is_empty() {
            let (number, wire) = field(&mut self.input)?;
            let kind = schema.and_then(|schema| schema.get_field(number)).map(|field| field.kind());
            let inner = kind.as_ref().and_then(Kind::as_message);
            let value = match (wire, &kind) {
                (Wire::GroupEnd, _) if group == Some(number) => break,
                (Wire::GroupStart, _) => self.fields(inner, Some(number), depth),
                (wire, None) => self.guess(wire, depth),
                (Wire::Sized(bytes), Some(Kind::Message(_))) => {
                    message(bytes, inner, self.tree, depth)
                }
                (Wire::Sized(bytes), Some(Kind::String | Kind::Bytes)) => self.tree.string(bytes),
                (Wire::Sized(bytes), Some(kind)) => {
                    let mut packed = ByteCursor::new(bytes);
                    while !packed.is_empty() {
                        let wire = packed_item(&mut packed, kind)?;
                        values.push((number, numeric(wire, kind, number, self.tree)?));
                    }
                    continue;
                }
                (wire, Some(kind)) => numeric(wire, kind, number, self.tree),
            };
            values.push((number, value?));
        }
        self.tree[id] = gather(values, schema, self.tree)?;
        Ok(id)
    }

    fn guess(&mut self, wire: Wire, depth: usize) -> Result<Id> {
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
            Wire::Sized(bytes) if evidence::is_message(bytes) => {
                message(bytes, None, self.tree, depth)
            }
            Wire::Sized(bytes) => self.tree.string(bytes),
            Wire::Reference(position) => {
                self.tree.share(*self.input.referent(&self.groups, position as usize)?)
            }
            Wire::GroupStart | Wire::GroupEnd => {
                Err(self.input.fault("the end of a group that is not open"))
            }
        }
    }
}

fn packed_item<'a>(input: &mut ByteCursor, kind: &Kind) -> Result<Wire<'a>> {
    Ok(match kind {
        Kind::Float | Kind::Fixed32 | Kind::Sfixed32 => {
            Wire::Fixed32(input.little_endian(4)? as u32)
        }
        Kind::Double | Kind::Fixed64 | Kind::Sfixed64 => Wire::Fixed64(input.little_endian(8)?),
        _ => Wire::Varint(varint(input)?),
    })
}

fn numeric(wire: Wire, kind: &Kind, number: u32, tree: &mut Tree) -> Result<Id> {
    match (wire, kind) {
        (Wire::Varint(bits), Kind::Bool) => tree.add(Node::Bool(bits != 0)),
        (Wire::Varint(bits), Kind::Enum(names)) => match names.get_value(bits as i32) {
            Some(value) => tree.text(value.name()),
            None => tree.integer(bits as i32),
        },
        (Wire::Varint(bits), Kind::Sint32 | Kind::Sint64) => {
            tree.integer((bits >> 1).cast_signed() ^ -(bits & 1).cast_signed())
        }
        (Wire::Varint(bits), Kind::Int32) => tree.integer(bits as i32),
        (Wire::Varint(bits), Kind::Int64) | (Wire::Fixed64(bits), Kind::Sfixed64) => {
            tree.integer(bits.cast_signed())
        }
        (Wire::Varint(bits), Kind::Uint32 | Kind::Uint64)
        | (Wire::Fixed64(bits), Kind::Fixed64) => tree.integer(bits),
        (Wire::Fixed64(bits), Kind::Double) => tree.float(f64::from_bits(bits)),
        (Wire::Fixed32(bits), Kind::Float) => tree.float32(f32::from_bits(bits)),
        (Wire::Fixed32(bits), Kind::Sfixed32) => tree.integer(bits.cast_signed()),
        (Wire::Fixed32(bits), Kind::Fixed32) => tree.integer(bits),
        _ => {
            Err(Fault::invalid(format_args!("field {number} has another type than in the schema")))
        }
    }
}

/// Builds a message from its values. A field that is not repeated in the schema keeps its last value.
fn gather(mut values: Vec<(u32, Id)>, schema: Schema, tree: &mut Tree) -> Result<Node> {
    if let Some(time) = timestamp(&values, schema, tree) {
        return tree.store(&time).map(Node::Text);
    }
    values.sort_by_key(|&(number, _)| number);
    let mut entries = Vec::new();
    for run in values.chunk_by(|a, b| a.0 == b.0) {
        let field = schema.and_then(|schema| schema.get_field(run[0].0));
        let items = run.iter().map(|&(_, value)| value);
        let value = match (&field, run) {
            (Some(field), _) if field.is_map() => {
                let entries =
                    items.map(|item| map_entry(item, field, tree)).collect::<Result<_>>()?;
                tree.add(Node::Map(entries))?
            }
            (Some(field), [.., (_, last)]) if !field.is_list() => *last,
            (None, [(_, only)]) => *only,
            _ => tree.add(Node::List(items.collect()))?,
        };
        let name = match field {
            Some(field) => tree.text(field.name()),
            None => tree.integer(run[0].0),
        };
        entries.push([name?, value]);
    }
    Ok(Node::Map(entries))
}

/// Encoders may leave out a key or value that is empty or zero.
fn map_entry(item: Id, map: &FieldDescriptor, tree: &mut Tree) -> Result<Entry> {
    let mut part = |name| {
        let entries = tree.as_map(item).unwrap_or_default();
        if let Some(&[_, value]) = entries.iter().find(|&&[key, _]| tree.as_text(key) == Some(name))
        {
            return Ok(value);
        }
        let field = map.kind().as_message().and_then(|entry| entry.get_field_by_name(name));
        match field.map(|field| field.kind()) {
            Some(Kind::String | Kind::Bytes) => tree.text(""),
            Some(Kind::Message(_)) => tree.add(Node::Map(Vec::new())),
            Some(Kind::Bool) => tree.add(Node::Bool(false)),
            _ => tree.integer(0),
        }
    };
    Ok([part("key")?, part("value")?])
}

fn timestamp(values: &[(u32, Id)], schema: Schema, tree: &Tree) -> Option<String> {
    schema.filter(|schema| schema.full_name() == "google.protobuf.Timestamp")?;
    let part = |wanted| {
        let found = values.iter().rfind(|(number, _)| *number == wanted);
        found.map_or(Some(0), |&(_, value)| tree.as_int(value))
    };
    scalar::timestamp(part(1)?, part(2)?)
}

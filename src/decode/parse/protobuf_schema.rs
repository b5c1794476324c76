//! Protobuf with its schema: fields by name and type. One that the schema lacks keeps its number.

use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};

use super::protobuf::{Wire, field, varint};
use super::scalar;
use crate::decode::cursor::ByteCursor;
use crate::decode::decoded::Structure;
use crate::decode::error::{Fault, Result};
use crate::decode::limits::deeper;
use crate::decode::tree::{Entry, Id, Node, Tree};

pub fn parse(bytes: &[u8], schema: &MessageDescriptor) -> Result<Structure> {
    let mut tree = Tree::default();
    let root = message(&mut ByteCursor::new(bytes), Some(schema), None, &mut tree, 0)?;
    Ok(Structure::new(tree, root))
}

/// Reads to the end of `group`, or of the input.
fn message(
    input: &mut ByteCursor,
    schema: Option<&MessageDescriptor>,
    group: Option<u32>,
    tree: &mut Tree,
    depth: usize,
) -> Result<Id> {
    let (depth, mut values) = (deeper(depth)?, Vec::new());
    while group.is_some() || !input.is_empty() {
        let (number, wire) = field(input)?;
        let kind = schema.and_then(|schema| schema.get_field(number)).map(|field| field.kind());
        let inner = kind.as_ref().and_then(Kind::as_message);
        let value = match (wire, &kind) {
            (Wire::GroupEnd, _) if group == Some(number) => break,
            (Wire::GroupStart, _) => message(input, inner, Some(number), tree, depth),
            (Wire::Sized(bytes), Some(Kind::Message(_))) => {
                message(&mut ByteCursor::new(bytes), inner, None, tree, depth)
            }
            (Wire::Sized(bytes), None | Some(Kind::String | Kind::Bytes)) => tree.string(bytes),
            (Wire::Sized(bytes), Some(kind)) => {
                packed(bytes, kind, number, tree, &mut values)?;
                continue;
            }
            (wire, _) => numeric(wire, kind.as_ref(), number, tree),
        };
        values.push((number, value?));
    }
    gather(values, schema, tree)
}

fn packed(
    bytes: &[u8],
    kind: &Kind,
    number: u32,
    tree: &mut Tree,
    values: &mut Vec<(u32, Id)>,
) -> Result<()> {
    let mut input = ByteCursor::new(bytes);
    while !input.is_empty() {
        let wire = match kind {
            Kind::Float | Kind::Fixed32 | Kind::Sfixed32 => {
                Wire::Fixed32(input.little_endian(4)? as u32)
            }
            Kind::Double | Kind::Fixed64 | Kind::Sfixed64 => Wire::Fixed64(input.little_endian(8)?),
            _ => Wire::Varint(varint(&mut input)?),
        };
        values.push((number, numeric(wire, Some(kind), number, tree)?));
    }
    Ok(())
}

fn numeric(wire: Wire, kind: Option<&Kind>, number: u32, tree: &mut Tree) -> Result<Id> {
    match (wire, kind) {
        (Wire::Varint(bits), Some(Kind::Bool)) => tree.add(Node::Bool(bits != 0)),
        (Wire::Varint(bits), Some(Kind::Enum(names))) => match names.get_value(bits as i32) {
            Some(value) => tree.text(value.name()),
            None => tree.integer(bits as i32),
        },
        (Wire::Varint(bits), Some(Kind::Sint32 | Kind::Sint64)) => {
            tree.integer((bits >> 1).cast_signed() ^ -(bits & 1).cast_signed())
        }
        (Wire::Varint(bits), Some(Kind::Int32)) => tree.integer(bits as i32),
        (Wire::Varint(bits), None | Some(Kind::Int64))
        | (Wire::Fixed64(bits), Some(Kind::Sfixed64)) => tree.integer(bits.cast_signed()),
        (Wire::Varint(bits), Some(Kind::Uint32 | Kind::Uint64))
        | (Wire::Fixed64(bits), None | Some(Kind::Fixed64)) => tree.integer(bits),
        (Wire::Fixed64(bits), Some(Kind::Double)) => tree.float(f64::from_bits(bits)),
        (Wire::Fixed32(bits), Some(Kind::Float)) => tree.float32(f32::from_bits(bits)),
        (Wire::Fixed32(bits), Some(Kind::Sfixed32)) => tree.integer(bits.cast_signed()),
        (Wire::Fixed32(bits), None | Some(Kind::Fixed32)) => tree.integer(bits),
        _ => {
            Err(Fault::invalid(format_args!("field {number} has another type than in the schema")))
        }
    }
}

/// Builds a message from its values. A field that is not repeated in the schema keeps its last value.
fn gather(
    mut values: Vec<(u32, Id)>,
    schema: Option<&MessageDescriptor>,
    tree: &mut Tree,
) -> Result<Id> {
    if let Some(time) = timestamp(&values, schema, tree) {
        return tree.text(&time);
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
    tree.add(Node::Map(entries))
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

fn timestamp(
    values: &[(u32, Id)],
    schema: Option<&MessageDescriptor>,
    tree: &Tree,
) -> Option<String> {
    schema.filter(|schema| schema.full_name() == "google.protobuf.Timestamp")?;
    let part = |wanted| {
        let found = values.iter().rfind(|(number, _)| *number == wanted);
        found.map_or(Some(0), |&(_, value)| tree.as_int(value))
    };
    scalar::timestamp(part(1)?, part(2)?)
}

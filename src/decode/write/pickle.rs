//! Python's pickle, without the memo. Protocols 0 and 1 become 2, which every Python since 2.3 reads.

use super::item::{Item, Output, big_integer, unwritable};
use crate::decode::error::{Fault, Result};
use crate::decode::parse::pickle::opcode::*;
use crate::decode::tree::{Entry, Id, Type};

pub fn write(out: &mut Output, root: Id) -> Result<()> {
    out.put(&[&[PROTO, protocol(out)]]);
    value(out, root, 0)?;
    out.bytes.push(STOP);
    Ok(())
}

fn protocol(out: &Output) -> u8 {
    if let [PROTO, protocol @ 2..=5, ..] = out.header { protocol } else { 2 }
}

fn value(out: &mut Output, id: Id, depth: usize) -> Result<()> {
    let (item, stored, depth) = out.item(id, depth)?;
    match item {
        Item::Null => out.bytes.push(NONE),
        Item::Bool(value) => out.bytes.push(if value { NEWTRUE } else { NEWFALSE }),
        Item::Integer(digits) => match digits.parse::<i32>() {
            Ok(small @ 0..256) => out.put(&[&[BININT1, small as u8]]),
            Ok(small) => out.put(&[&[BININT], &small.to_le_bytes()]),
            Err(_) => sized(out, Some(LONG1), LONG4, &big_integer(&digits)?.to_signed_bytes_le()),
        },
        Item::Float(value) => out.put(&[&[BINFLOAT], &value.to_be_bytes()]),
        Item::String(bytes) => string(out, bytes, stored),
        Item::List(items) => list(out, items, stored, depth)?,
        Item::Map([[Id::CLASS, _], fields @ ..]) => object(out, fields, stored, depth)?,
        Item::Map(entries) => {
            start(out, EMPTY_DICT, stored, depth)?;
            fill(out, entries.as_flattened(), SETITEMS, depth)?;
            entries.iter().try_for_each(|&[key, _]| check_hashable(out, key, depth))?;
        }
    }
    Ok(())
}

fn string(out: &mut Output, bytes: &[u8], stored: Option<Type>) {
    match stored {
        Some(Type::Ascii) => sized(out, Some(SHORT_BINSTRING), BINSTRING, bytes),
        Some(Type::Binary) if protocol(out) >= 3 => {
            sized(out, Some(SHORT_BINBYTES), BINBYTES, bytes)
        }
        Some(Type::Binary) => {
            global(out, b"_codecs", b"encode");
            string(out, bytes.iter().copied().map(char::from).collect::<String>().as_bytes(), None);
            string(out, b"latin1", None);
            out.put(&[&[TUPLE1 + 1, REDUCE]]);
        }
        Some(Type::ByteArray) => {
            builtin(out, b"bytearray");
            string(out, bytes, Some(Type::Binary));
            out.put(&[&[TUPLE1, REDUCE]]);
        }
        Some(Type::Global(module))
            if let Some((module, [_, name @ ..])) = bytes.split_at_checked(module as usize) =>
        {
            global(out, module, name);
        }
        _ => sized(out, (protocol(out) >= 4).then_some(SHORT_BINUNICODE), BINUNICODE, bytes),
    }
}

fn list(out: &mut Output, items: &[Id], stored: Option<Type>, depth: usize) -> Result<()> {
    match stored {
        Some(Type::Call(opcode)) => {
            items.iter().try_for_each(|&item| value(out, item, depth))?;
            out.bytes.push(opcode);
        }
        Some(Type::Tuple) if items.is_empty() => out.bytes.push(EMPTY_TUPLE),
        Some(Type::Tuple) => fill(out, items, TUPLE, depth)?,
        Some(Type::Set | Type::FrozenSet) => {
            builtin(out, if stored == Some(Type::Set) { b"set" } else { b"frozenset" });
            list(out, items, None, depth)?;
            items.iter().try_for_each(|&member| check_hashable(out, member, depth))?;
            out.put(&[&[TUPLE1, REDUCE]]);
        }
        _ => {
            start(out, EMPTY_LIST, stored, depth)?;
            fill(out, items, APPENDS, depth)?;
        }
    }
    Ok(())
}

/// Makes the object as it was made before, then gives it its attributes.
fn object(out: &mut Output, fields: &[Entry], stored: Option<Type>, depth: usize) -> Result<()> {
    let Some(Type::MadeBy(call)) = stored else {
        return Err(unwritable("an unknown kind of object"));
    };
    let attributes = match fields {
        [[Id::ARGS, arguments], rest @ ..] => {
            if out.tree.as_list(call).and_then(<[Id]>::last) != Some(arguments) {
                return Err(Fault::invalid("an object's $args cannot be changed"));
            }
            rest
        }
        _ => fields,
    };
    value(out, call, depth)?;
    match attributes {
        [] => return Ok(()),
        &[[Id::STATE, state]] => value(out, state, depth)?,
        _ if attributes.iter().any(|[key, _]| key.is_added_key()) => {
            return Err(unwritable("an object of a class that extends a built-in type"));
        }
        _ => {
            out.bytes.push(EMPTY_DICT);
            fill(out, attributes.as_flattened(), SETITEMS, depth)?;
        }
    }
    out.bytes.push(BUILD);
    Ok(())
}

/// Python would fail to load a pickle with a list or dict as a key or in a set. This is checked
/// after writing, whose limit on size also bounds this walk.
fn check_hashable(out: &Output, id: Id, depth: usize) -> Result<()> {
    match out.item(id, depth)? {
        (Item::List(_) | Item::Map(_), None | Some(Type::Set), _) => {
            Err(Fault::invalid("Python takes no list or map as a key or as a member of a set"))
        }
        (Item::List(items), Some(Type::Tuple), depth) => {
            items.iter().try_for_each(|&item| check_hashable(out, item, depth))
        }
        _ => Ok(()),
    }
}

/// An empty list or dict, or an empty `OrderedDict` or the like.
fn start(out: &mut Output, empty: u8, stored: Option<Type>, depth: usize) -> Result<()> {
    if let Some(Type::MadeBy(call)) = stored {
        return value(out, call, depth);
    }
    out.bytes.push(empty);
    Ok(())
}

fn fill(out: &mut Output, items: &[Id], opcode: u8, depth: usize) -> Result<()> {
    if !items.is_empty() {
        out.bytes.push(MARK);
        items.iter().try_for_each(|&item| value(out, item, depth))?;
        out.bytes.push(opcode);
    }
    Ok(())
}

fn builtin(out: &mut Output, name: &[u8]) {
    global(out, if protocol(out) >= 3 { b"builtins" } else { b"__builtin__" }, name);
}

fn global(out: &mut Output, module: &[u8], name: &[u8]) {
    if protocol(out) < 4 {
        return out.put(&[&[GLOBAL], module, b"\n", name, b"\n"]);
    }
    string(out, module, None);
    string(out, name, None);
    out.bytes.push(STACK_GLOBAL);
}

/// Bytes after their length: in one byte after the opcode `short`, or in four after `long`.
fn sized(out: &mut Output, short: Option<u8>, long: u8, bytes: &[u8]) {
    match short.zip(u8::try_from(bytes.len()).ok()) {
        Some((short, length)) => out.put(&[&[short, length], bytes]),
        None => out.put(&[&[long], &(bytes.len() as u32).to_le_bytes(), bytes]),
    }
}

//! PHP's `serialize`, and sessions. A map without a class becomes an associative array.

use std::io::Write;

use super::item::{Item, Output, integer};
use crate::decode::error::{Fault, Result};
use crate::decode::tree::{Entry, Id, Type};

pub fn write(out: &mut Output, root: Id) -> Result<()> {
    value(out, root, 0)
}

pub fn write_session(out: &mut Output, root: Id) -> Result<()> {
    let bad_session = || Fault::invalid("a PHP session must be an object with no `|` in its keys");
    for &[name, variable] in out.tree.as_map(root).ok_or_else(bad_session)? {
        let name = out.tree.as_bytes(name).filter(|name| !name.contains(&b'|'));
        out.put(&[name.ok_or_else(bad_session)?, b"|"]);
        value(out, variable, 1)?;
    }
    Ok(())
}

fn value(out: &mut Output, id: Id, depth: usize) -> Result<()> {
    let (item, stored, depth) = out.item(id, depth)?;
    match item {
        Item::Null => out.put(&[b"N;"]),
        Item::Bool(value) => write!(out.bytes, "b:{};", u8::from(value))?,
        Item::Integer(digits) => write!(out.bytes, "i:{};", integer::<i64>(&digits)?)?,
        Item::Float(value) if value.is_finite() => write!(out.bytes, "d:{value:?};")?,
        Item::Float(value) => write!(out.bytes, "d:{};", value.to_string().to_uppercase())?,
        Item::String(bytes) if stored == Some(Type::Serialized) => out.put(&[bytes]),
        Item::String(bytes) => quoted(out, "s", bytes, b";")?,
        Item::List(items) => {
            write!(out.bytes, "a:{}:{{", items.len())?;
            for (index, &item) in items.iter().enumerate() {
                write!(out.bytes, "i:{index};")?;
                value(out, item, depth)?;
            }
            out.put(&[b"}"]);
        }
        Item::Map(&[[Id::CLASS, class], [Id::DATA, data]]) => {
            let data = out.string(data)?;
            quoted(out, "C", out.string(class)?, b":")?;
            out.put(&[data.len().to_string().as_bytes(), b":{", data, b"}"]);
        }
        Item::Map([[Id::CLASS, class], properties @ ..]) => {
            quoted(out, "O", out.string(*class)?, b":")?;
            entries(out, properties, depth)?;
        }
        Item::Map(array) => {
            out.put(&[b"a:"]);
            entries(out, array, depth)?;
        }
    }
    Ok(())
}

fn quoted(out: &mut Output, kind: &str, bytes: &[u8], end: &[u8]) -> Result<()> {
    write!(out.bytes, "{kind}:{}:\"", bytes.len())?;
    out.put(&[bytes, b"\"", end]);
    Ok(())
}

fn entries(out: &mut Output, entries: &[Entry], depth: usize) -> Result<()> {
    write!(out.bytes, "{}:{{", entries.len())?;
    entries.as_flattened().iter().try_for_each(|&item| value(out, item, depth))?;
    out.put(&[b"}"]);
    Ok(())
}

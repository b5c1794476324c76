//! One writer for each serialization that can be stored. Each gives a node the type it was read with.

mod cbor;
mod igbinary;
mod item;

mod marshal;
mod msgpack;
mod php;
mod pickle;

use super::decoded::Structure;
use super::error::{Fault, Result};
use super::format::Format;
use super::show::json::write_stored;
use super::tree::Id;
use item::Output;

/// Serializes the node `root`, in the version of the format that the structure was read from.
pub fn serialize(format: Format, structure: &Structure, root: Id) -> Result<Vec<u8>> {
    let write = match format {
        Format::Json | Format::Number => write_json,
        Format::Msgpack => msgpack::write,
        Format::Cbor => cbor::write,
        Format::Php => php::write,
        Format::PhpSession => php::write_session,
        Format::Igbinary => igbinary::write,
        Format::Pickle => pickle::write,
        Format::Marshal => marshal::write,
        _ => {
            return Err(Fault::invalid(format_args!("cachectl cannot write {}", format.label())));
        }
    };
    if let Some(what) = structure.tree.unwritable() {
        return Err(item::unwritable(what));
    }
    let mut out = Output { tree: &structure.tree, header: structure.header, bytes: Vec::new() };
    write(&mut out, root)?;
    if let (Format::Json, Some([before, after])) = (format, structure.margins.as_deref()) {
        return Ok([before.as_bytes(), &out.bytes, after.as_bytes()].concat());
    }
    Ok(out.bytes)
}

fn write_json(out: &mut Output, root: Id) -> Result<()> {
    out.bytes = write_stored(out.tree, root, Vec::new())?;
    Ok(())
}

//! The bare numbers and booleans that clients mark with memcached's flags.

use super::scalar;
use crate::decode::cursor::ByteCursor;
use crate::decode::decoded::Structure;
use crate::decode::error::{Fault, Result};
use crate::decode::format::Format;
use crate::decode::tree::{Node, Tree};

pub fn parse(format: Format, bytes: &[u8]) -> Result<Structure> {
    let mut tree = Tree::default();
    let root = match format {
        Format::Boolean => match bytes {
            b"1" | b"\x01" => tree.add(Node::Bool(true)),
            b"0" | b"\x00" | b"" => tree.add(Node::Bool(false)),
            _ => Err(Fault::invalid("it is not 1, 0 or empty")),
        },
        Format::JavaByte => tree.integer((java_bits(bytes, 1)? as u8).cast_signed()),
        Format::JavaInt => tree.integer((java_bits(bytes, 4)? as u32).cast_signed()),
        Format::JavaLong => tree.integer(java_bits(bytes, 8)?.cast_signed()),
        Format::JavaFloat => tree.float32(f32::from_bits(java_bits(bytes, 4)? as u32)),
        Format::JavaDouble => tree.float(f64::from_bits(java_bits(bytes, 8)?)),
        Format::JavaDate => {
            let time = scalar::timestamp_of_millis(java_bits(bytes, 8)?.cast_signed());
            tree.text(&time.ok_or_else(|| Fault::invalid("the time is out of range"))?)
        }
        // memcached pads a counter with spaces when `decr` shortens it.
        _ => scalar::number(&mut tree, bytes.trim_ascii_end()),
    }?;
    Ok(Structure::new(tree, root))
}

/// A big-endian number whose leading zero bytes may be dropped.
fn java_bits(bytes: &[u8], width: usize) -> Result<u64> {
    if bytes.len() > width {
        return Err(Fault::invalid(format_args!("it is longer than {width} bytes")));
    }
    ByteCursor::new(bytes).big_endian(bytes.len())
}

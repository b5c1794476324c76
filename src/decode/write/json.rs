//! JSON, on one line. Unlike `show`, it writes strings as they are stored and not what is in them.

use super::item::{Output, Written, unwritable};
use crate::decode::limits::deeper;
use crate::decode::tree::{Id, Node};
use crate::syntax::json::write_bytes;

const BOM: &[u8] = b"\xef\xbb\xbf";

pub fn write(out: &mut Output, root: Id) -> Written {
    if out.header.starts_with(BOM) {
        out.put(&[BOM]);
    }
    value(out, root, 0)
}

fn value(out: &mut Output, id: Id, depth: usize) -> Written {
    let tree = out.tree;
    let (brackets, children, separators) = match &tree[id] {
        Node::List(items) => (b"[]", &items[..], b",,"),
        Node::Map(entries) => (b"{}", entries.as_flattened(), b",:"),
        Node::Text(span) => {
            return Ok(write_bytes(tree.text_at(*span).as_bytes(), &mut out.bytes)?);
        }
        _ => {
            out.put(&[tree
                .key_name(id)
                .ok_or_else(|| unwritable("binary data in JSON"))?
                .as_bytes()]);
            return Ok(());
        }
    };
    out.bytes.push(brackets[0]);
    for (index, &child) in children.iter().enumerate() {
        out.bytes.extend((index > 0).then_some(separators[index % 2]));
        value(out, child, deeper(depth)?)?;
    }
    out.bytes.push(brackets[1]);
    Ok(())
}

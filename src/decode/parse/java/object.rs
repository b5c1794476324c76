//! An object, put together from the parts that its class and superclasses wrote.

use foldhash::HashSet;

use super::class::{Class, CustomData, Part};
use super::jdk::{self, Plain};
use crate::decode::error::Result;
use crate::decode::tree::{Entry, Id, Node, Tree};

/// Fills in the object `id`, and returns the node to show for it: that one, or what it wraps.
pub fn assemble(tree: &mut Tree, id: Id, class: &Class, parts: &[Part]) -> Result<Id> {
    let plain = jdk::plain_value(tree, class, parts)?;
    let own_parts = parts.iter().filter(|part| plain.is_none() || !jdk::is_jdk(&part.class));
    let mut entries = entries(tree, own_parts.collect())?;
    let value = match plain {
        Some(Plain::New(node)) if entries.is_empty() => {
            tree[id] = node;
            return Ok(id);
        }
        Some(Plain::New(node)) => Some(tree.add(node)?),
        Some(Plain::Wrapped(inner)) => Some(inner),
        None => None,
    };
    let shown = value.filter(|_| entries.is_empty()).unwrap_or(id);
    entries.insert(0, [Id::CLASS, class.name_id]);
    entries.extend(value.map(|value| [Id::VALUE, value]));
    // Even a wrapper that is not shown is filled in, since a cycle may already point to it.
    tree[id] = Node::Map(entries);
    Ok(shown)
}

/// The fields of all parts, inherited ones first, then their custom data.
fn entries(tree: &mut Tree, parts: Vec<&Part>) -> Result<Vec<Entry>> {
    let (mut entries, mut taken) = (Vec::new(), HashSet::default());
    for part in parts.iter().rev() {
        for (field, &value) in part.class.fields.iter().zip(&part.values).rev() {
            let is_hidden = parts.len() > 1 && !taken.insert(field.name);
            entries.push([if is_hidden { field.qualified_name } else { field.name }, value]);
        }
    }
    entries.reverse();
    if parts.iter().any(|part| !part.custom.is_empty()) {
        entries.push([Id::DATA, contents_node(tree, parts.iter().flat_map(|part| &part.custom))?]);
    }
    Ok(entries)
}

/// One content as itself, and several as a list.
pub fn contents_node<'c>(
    tree: &mut Tree,
    contents: impl IntoIterator<Item = &'c CustomData<'c>>,
) -> Result<Id> {
    let items = contents.into_iter().map(|content| match *content {
        CustomData::Block(bytes) => tree.string(bytes),
        CustomData::Value(id) => Ok(id),
    });
    match items.collect::<Result<Vec<_>>>()? {
        items if items.len() == 1 => Ok(items[0]),
        items => tree.add(Node::List(items)),
    }
}

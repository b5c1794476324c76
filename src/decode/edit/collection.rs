//! A small collection as one tree, in which each member is decoded by itself.

use itertools::Itertools;

use super::open::{MAX_SIZE, open, refusal};
use crate::decode::decoded::Structure;
use crate::decode::decoding::Decoding;
use crate::decode::error::{Fault, Result};
use crate::decode::show::json::compact;
use crate::decode::tree::{Id, Node, Tree, Type};
use crate::model::{Bytes, Contents};

/// A member that is damaged is shown as its bytes.
pub fn to_tree(contents: &Contents, decoding: Decoding) -> Result<Structure> {
    let (mut tree, mut max_size) = (Tree::default(), MAX_SIZE);
    let node = match contents {
        Contents::String(_) => Node::Null,
        Contents::List(items) => list(&mut tree, items)?,
        Contents::Set(members) => list(&mut tree, members)?,
        Contents::Hash(fields) => {
            let entry = |(name, value): (&Bytes, &Bytes)| {
                Ok([tree.string(name)?, tree.typed_string(value, Type::Binary)?])
            };
            Node::Map(fields.iter().map(entry).collect::<Result<_>>()?)
        }
        Contents::SortedSet(scores) => {
            let scores = scores.iter().sorted_by(|a, b| a.1.total_cmp(b.1));
            let entry =
                |(name, &score): (&Bytes, &f64)| Ok([tree.string(name)?, tree.float(score)?]);
            Node::Map(scores.map(entry).collect::<Result<_>>()?)
        }
    };
    let mut structure = tree.add(node).map(|root| Structure::new(tree, root))?;
    for id in structure.tree.children(structure.root).to_vec() {
        if structure.tree.type_of(id) != Some(Type::Binary) {
            continue;
        }
        let bytes = structure.tree.as_bytes(id).unwrap_or_default();
        match open(decoding, max_size, bytes, None) {
            Ok(decoded) if !decoded.layers.is_empty() => {
                max_size = max_size.saturating_sub(decoded.unpacked_size);
                structure.nested.insert(id, decoded);
            }
            Err(error) if error.fault.is_limit() => return Err(refusal(error)),
            _ => {}
        }
    }
    Ok(structure)
}

/// The collection, of the same type as `old`, that the merged node `root` stands for.
pub fn from_tree(old: &Contents, structure: &Structure, root: Id) -> Result<Contents> {
    let tree = &structure.tree;
    let bytes = |id| tree.as_bytes(id).map_or_else(|| compact(structure, id), Vec::from);
    let score = |id| {
        let score = tree.key_name(id).and_then(|digits| digits.parse::<f64>().ok());
        let score = score.filter(|score| !score.is_nan());
        score.ok_or_else(|| Fault::invalid("a score must be a number"))
    };
    let members = tree.children(root).iter().map(|&member| bytes(member));
    Ok(match (old, &tree[root]) {
        (_, Node::List(_) | Node::Map(_)) if tree.children(root).is_empty() => {
            return Err(Fault::invalid("a collection cannot be empty; `delete` removes the key"));
        }
        (Contents::List(_), Node::List(_)) => Contents::List(members.collect()),
        (Contents::Set(_), Node::List(_)) => Contents::Set(members.collect()),
        (Contents::Hash(_), Node::Map(_)) => Contents::Hash(members.tuples().collect()),
        (Contents::SortedSet(_), Node::Map(entries)) => {
            let scores = entries.iter().map(|&[name, value]| Ok((bytes(name), score(value)?)));
            Contents::SortedSet(scores.collect::<Result<_>>()?)
        }
        _ => {
            return Err(Fault::invalid(
                "a list or set must stay a JSON array, and a hash or sorted set an object",
            ));
        }
    })
}

fn list<'a>(tree: &mut Tree, items: impl IntoIterator<Item = &'a Bytes>) -> Result<Node> {
    let items = items.into_iter().map(|item| tree.typed_string(item, Type::Binary));
    items.collect::<Result<_>>().map(Node::List)
}

//! `POINTER=JSON`: one change to a JSON document.

use crate::decode::encode::parse_json;
use crate::decode::error::{Fault, Result};
use crate::decode::parse::json::check;
use crate::decode::pointer::steps;
use crate::decode::show::json::compact;
use crate::decode::tree::{Id, Node, Tree};
use crate::syntax::closest;

/// The pointer and the JSON. A key may hold `=` too, so the split is at the first one before JSON.
pub fn split(assignment: &str) -> Result<(&str, &str)> {
    let mut splits =
        assignment.match_indices('=').map(|(at, _)| (&assignment[..at], &assignment[at + 1..]));
    splits.find_map(|(pointer, value)| Some((pointer, check(value).ok()?))).ok_or_else(|| {
        Fault::invalid(format_args!(
            r#"{assignment:?} is not POINTER=JSON; a string needs its quotes, as in '/name="Mira"'"#
        ))
    })
}

/// Replaces the value at `pointer`. Its last step may also be a new key, or `-` to append to a list.
/// A new key may be a misspelling, so a sentence about it is added to `warnings`.
pub fn assign(
    document: &str,
    pointer: &str,
    value: &str,
    warnings: &mut Vec<String>,
) -> Result<Vec<u8>> {
    let steps = steps(pointer).ok_or_else(|| {
        Fault::invalid(format_args!("the pointer {pointer:?} does not start with /"))
    })?;
    // Parsed together, so that both are in one tree.
    let mut both = parse_json(&format!("[{document},{value}]"))?;
    let missing = || Fault::invalid(format_args!("the value has nothing at {pointer:?}"));
    let Some(&[document, value]) = both.tree.as_list(both.root) else { return Err(missing()) };
    let Some((last, parents)) = steps.split_last() else { return Ok(compact(&both, value)) };
    let tree = &mut both.tree;
    let parent = parents.iter().try_fold(document, |id, step| child(tree, id, step).copied());
    let (parent, key) = (parent.ok_or_else(missing)?, tree.text(last)?);
    if let Some(place) = child(tree, parent, last) {
        *place = value;
        return Ok(compact(&both, document));
    }
    if let Some(entries) = tree.as_map(parent) {
        let names = entries.iter().filter_map(|&[name, _]| tree.as_text(name));
        let similar = closest(last, names).map(|name| format!("; did you mean {name:?}?"));
        warnings
            .push(format!("{pointer} did not exist, and was added{}", similar.unwrap_or_default()));
    }
    match &mut tree[parent] {
        Node::Map(entries) => entries.push([key, value]),
        Node::List(items) if last == "-" => items.push(value),
        _ => return Err(missing()),
    }
    Ok(compact(&both, document))
}

fn child<'a>(tree: &'a mut Tree, parent: Id, step: &str) -> Option<&'a mut Id> {
    let index = match tree.as_map(parent) {
        Some(entries) => entries.iter().position(|&[key, _]| tree.as_text(key) == Some(step))?,
        None => step.parse().ok()?,
    };
    match &mut tree[parent] {
        Node::Map(entries) => Some(&mut entries[index][1]),
        Node::List(items) => items.get_mut(index),
        _ => None,
    }
}

//! Turns a parser's graph into a tree: what is reached a second time becomes a reference.

use super::decoded::Structure;
use super::error::Result;
use super::limits::{check_size, deeper};
use super::pointer::push_step;
use super::tree::{Id, Node, Tree, Type};

/// Serializers share equal strings to save space. One this short is always shown in full again.
const SHORT_STRING: usize = 128;
/// Longer strings are shown again until the repeats add up to this many bytes.
const REPEAT_ALLOWANCE: usize = 16_000_000;
/// Pointers are cut to about this many bytes, so that a reference is always cheap.
const MAX_POINTER: usize = 200;

pub fn link(tree: Tree, root: Id) -> Result<Structure> {
    let places = vec![None; tree.node_count()];
    let mut linker = Linker { tree, root, places, repeated: 0 };
    linker.visit(root, Place { parent: root, position: 0, in_pairs: false, reference: None }, 0)?;
    Ok(Structure::new(linker.tree, root))
}

/// Where a node is shown in full.
#[derive(Clone, Copy)]
struct Place {
    parent: Id,
    /// Among the parent's children; a map's keys and values take turns.
    position: u32,
    /// Whether JSON shows the parent as a list of pairs.
    in_pairs: bool,
    reference: Option<Id>,
}

struct Linker {
    tree: Tree,
    root: Id,
    places: Vec<Option<Place>>,
    /// Bytes of strings and references that are shown more than once.
    repeated: usize,
}

impl Linker {
    /// Returns the node to show at `place`: `id` itself, or a reference to it.
    fn visit(&mut self, id: Id, place: Place, depth: usize) -> Result<Id> {
        if let Some(first) = self.places[id.index()] {
            return self.revisit(id, first);
        }
        self.places[id.index()] = Some(place);
        let (count, in_pairs) = match &self.tree[id] {
            Node::List(items) => (items.len(), false),
            Node::Map(entries) => (2 * entries.len(), !self.tree.has_json_keys(entries)),
            _ => return Ok(id),
        };
        let depth = deeper(depth)?;
        for position in 0..count {
            let child = self.tree.children(id)[position];
            let place = Place { parent: id, position: position as u32, in_pairs, reference: None };
            let shown = self.visit(child, place, depth)?;
            match &mut self.tree[id] {
                Node::List(items) => items[position] = shown,
                Node::Map(entries) => entries.as_flattened_mut()[position] = shown,
                _ => {}
            }
        }
        Ok(id)
    }

    fn revisit(&mut self, id: Id, first: Place) -> Result<Id> {
        let size = self.string_size(id);
        let is_cheap = size <= SHORT_STRING || self.repeated + size <= REPEAT_ALLOWANCE;
        let shown = match first.reference {
            Some(reference) => reference,
            None if is_cheap && self.tree.children(id).is_empty() => id,
            None => {
                let pointer = self.tree.store(&self.pointer_to(id))?;
                let reference = self.tree.add(Node::Reference(pointer))?;
                if self.is_immutable(id) {
                    self.tree.typed(reference, Type::StandsFor(id));
                }
                self.places[id.index()] = Some(Place { reference: Some(reference), ..first });
                reference
            }
        };
        self.repeated += self.string_size(shown);
        check_size(self.repeated)?;
        Ok(shown)
    }

    /// Whether a copy of the container can be stored in the place of a reference to it.
    fn is_immutable(&self, id: Id) -> bool {
        let is_scalar = |&child: &Id| {
            !matches!(self.tree[child], Node::List(_) | Node::Map(_) | Node::Reference(_))
        };
        matches!(self.tree.type_of(id), Some(Type::Tuple | Type::FrozenSet | Type::CopiedArray))
            && self.tree.children(id).iter().all(is_scalar)
    }

    fn string_size(&self, id: Id) -> usize {
        match self.tree[id] {
            Node::Number(span) | Node::Text(span) | Node::Bytes(span) | Node::Reference(span) => {
                span.range().len()
            }
            _ => 0,
        }
    }

    fn pointer_to(&self, mut id: Id) -> String {
        let mut steps = Vec::new();
        let mut length = 0;
        while id != self.root
            && length < MAX_POINTER
            && let Some(place) = self.places[id.index()]
        {
            let step = self.step_to(place);
            length += step.len();
            steps.push(step);
            id = place.parent;
        }
        steps.push(if id == self.root { "#" } else { "#/…" }.to_owned());
        steps.into_iter().rev().collect()
    }

    fn step_to(&self, place: Place) -> String {
        let position = place.position as usize;
        let Node::Map(entries) = &self.tree[place.parent] else {
            return format!("/{position}");
        };
        if place.in_pairs {
            return format!("/{}/{}", position / 2, position % 2);
        }
        let name = self.tree.key_name(entries[position / 2][0]).unwrap_or_default();
        let mut step = String::new();
        push_step(&mut step, &name[..name.floor_char_boundary(MAX_POINTER)]);
        step
    }
}

//! Merges edited JSON into the tree that it was made from.
//!
//! An unchanged value keeps its node. A changed one takes the type of the node that it replaces,
//! and an added one that of its siblings, if they all have the same.

use std::fmt::Display;
use std::mem::discriminant;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::{HashMap, HashSet};

use super::align::align;
use crate::decode::show::json::compact;

use super::content_length::Resized;
use super::open::is_encoded_like;
use super::python::{PythonValue, object_type};
use super::writable::{check, serialize_checked};
use crate::decode::decoded::{Content, Decoded, Structure};
use crate::decode::error::{Fault, Result};
use crate::decode::format::Format;
use crate::decode::nested::wrapper;
use crate::decode::parse::marshal;
use crate::decode::pointer::push_step;
use crate::decode::tree::{Entry, Id, Node, Tree, Type};
use crate::decode::wrap::wrap;

/// The stored bytes of `decoded` with the content `new`, a node of `edited` that is at `pointer`.
pub fn rewrite(
    decoded: &mut Decoded,
    edited: &Structure,
    new: Id,
    pointer: &str,
    resized: &mut Resized,
) -> Result<Vec<u8>> {
    let given = string_at(&edited.tree, new);
    if let Some(bytes) = given.as_ref().filter(|bytes| is_encoded_like(decoded, bytes)) {
        return Ok(bytes.clone());
    }
    check(decoded).map_err(|reason| {
        let layers = decoded.layer_names();
        Fault::invalid(format_args!("{pointer} is stored as {layers}, and cannot change: {reason}"))
    })?;
    let inner = match &mut decoded.content {
        Content::Structure(old) => {
            let format = decoded.layers.last().map(|layer| layer.format);
            let root = old.root;
            let mut merge = Merge { old, edited, format, pointer: pointer.into(), resized };
            // memcached's flags say whether it is an integer or a float.
            let is_integer = |digits: Vec<u8>| !digits.iter().any(|byte| b".eE".contains(byte));
            if format == Some(Format::Number)
                && is_integer(compact(merge.old, root))
                && !is_integer(compact(edited, new))
            {
                return Err(merge.refusal("must stay an integer"));
            }
            let root = merge.value(Some(root), new)?;
            serialize_checked(&decoded.layers, old, root)?
        }
        _ => given.unwrap_or_else(|| compact(edited, new)),
    };
    wrap(&decoded.layers, inner)
}

pub struct Merge<'a> {
    /// New nodes are added to its tree. No old one is changed.
    pub old: &'a mut Structure,
    pub edited: &'a Structure,
    /// `None` for the members of a collection.
    pub format: Option<Format>,
    pub pointer: String,
    pub resized: &'a mut Resized,
}

impl Merge<'_> {
    /// The node to store for the edited node `new`, which replaces or resembles `old`.
    pub fn value(&mut self, old: Option<Id>, new: Id) -> Result<Id> {
        let edited = &self.edited.tree;
        if let Some(old) = old {
            if compact(self.old, old) == compact(self.edited, new) {
                return Ok(old);
            }
            if self.keeps_encoding(old, new)
                && let Some(inner) = self.old.nested.get_mut(&old)
            {
                let bytes = rewrite(inner, self.edited, new, &self.pointer, self.resized)?;
                return self.string(Some(old), &bytes);
            }
        }
        let stored = old.and_then(|old| self.old.tree.type_of(old));
        let old_node = old.map(|old| &self.old.tree[old]);
        let is_float = |stored| matches!(stored, Type::Float | Type::Float32);
        let number_type = match old_node {
            Some(Node::Float(_)) => Some(Type::Float),
            _ => {
                stored.filter(|&stored| is_float(stored) || matches!(stored, Type::WideInteger(_)))
            }
        };
        let (node, stored) = match &edited[new] {
            Node::Null => return Ok(Id::NULL),
            _ if let Some(Type::StandsFor(target)) = stored
                && matches!(old_node, Some(Node::Reference(_))) =>
            {
                return self.value(Some(target), new);
            }
            _ if let Some(old) = old
                && let Some(value) = PythonValue::of(&self.old.tree, old) =>
            {
                let old = self.old.tree.key_name(old).unwrap_or_default().into_owned();
                let new = edited.key_name(new).unwrap_or_default();
                let id = value.replace(&mut self.old.tree, &old, &new)?;
                return id.ok_or_else(|| {
                    self.refusal(format!("must keep its type and any time zone, as in {old}"))
                });
            }
            _ if matches!(stored, Some(Type::StandsFor(_) | Type::Global(_))) => {
                return Err(self.refusal(
                    "has a type that cachectl cannot write; it can be kept, removed or set to null",
                ));
            }
            Node::Text(span)
                if number_type.is_some_and(is_float)
                    && let text @ ("inf" | "-inf" | "nan") = edited.text_at(*span) =>
            {
                return self.old.tree.typed_string(text.as_bytes(), number_type);
            }
            Node::Text(span) => return self.string(old, edited.text_at(*span).as_bytes()),
            Node::Number(span) => {
                (Node::Number(self.old.tree.store(edited.text_at(*span))?), number_type)
            }
            Node::List(items) => match (old_node, pairs(edited, items)) {
                (Some(Node::Map(entries)), Some(pairs))
                    if !self.old.tree.has_json_keys(entries) =>
                {
                    (Node::Map(self.pairs(&entries.clone(), &pairs)?), stored)
                }
                (Some(Node::List(old)), _) => {
                    (Node::List(self.items(&old.clone(), items)?), stored)
                }
                _ => (Node::List(self.items(&[], items)?), None),
            },
            Node::Map(entries) => match old_node {
                Some(Node::Map(old)) => {
                    let entries = self.entries(&old.clone(), entries, stored)?;
                    let stored = object_type(&mut self.old.tree, &entries, stored)?;
                    (Node::Map(entries), stored)
                }
                _ if let Some(bytes) = self.base64(entries)? => {
                    let stored =
                        stored.filter(|&stored| stored == Type::ByteArray).or(Some(Type::Binary));
                    return self.old.tree.typed_string(&bytes, stored);
                }
                _ => (Node::Map(self.entries(&[], entries, None)?), None),
            },
            other => (other.clone(), None),
        };
        self.old.tree.add_typed(node, stored)
    }

    /// Whether `new` goes inside the encoding of the string `old`. If not, it takes its place.
    fn keeps_encoding(&self, old: Id, new: Id) -> bool {
        let Some(inner) = self.old.nested.get(&old) else { return false };
        let is_whole_value =
            self.format.is_none() || wrapper(&self.old.tree, self.old.root) == Some(old);
        // JSON in a string is also just text, which other text may replace.
        let is_bare_json = matches!(&inner.layers[..], [only] if only.format == Format::Json);
        match self.edited.tree[new] {
            Node::List(_) | Node::Map(_) => true,
            Node::Null => is_whole_value,
            _ => is_whole_value || !is_bare_json,
        }
    }

    fn string(&mut self, old: Option<Id>, bytes: &[u8]) -> Result<Id> {
        let stored = old.and_then(|old| self.old.tree.type_of(old)).filter(|stored| {
            matches!(stored, Type::Binary | Type::ByteArray | Type::Ascii | Type::Symbol)
        });
        let takes_bytes =
            matches!(self.format, None | Some(Format::Php | Format::PhpSession | Format::Igbinary))
                || stored.is_some()
                || old.is_some_and(|old| matches!(self.old.tree[old], Node::Bytes(_)));
        if !takes_bytes && str::from_utf8(bytes).is_err() {
            return Err(self.refusal("is stored as text, and would become binary data"));
        }
        self.old.tree.typed_string(bytes, stored)
    }

    /// The bytes that `{"base64":"..."}` stands for, in a format that has binary strings.
    fn base64(&self, entries: &[Entry]) -> Result<Option<Vec<u8>>> {
        let encoded =
            base64_in(&self.edited.tree, entries).filter(|_| self.format != Some(Format::Json));
        let bytes = encoded.map(|encoded| BASE64_STANDARD.decode(encoded)).transpose();
        bytes.map_err(|error| self.refusal(format_args!("is not base64: {error}")))
    }

    fn items(&mut self, old: &[Id], new: &[Id]) -> Result<Vec<Id>> {
        let (origins, sibling) = (self.align(old, new), self.typical(old));
        let merge = |(index, (&item, origin)): (usize, (&Id, Option<usize>))| {
            self.inside(&index.to_string(), origin.map(|at| old[at]).or(sibling), item)
        };
        new.iter().zip(origins).enumerate().map(merge).collect()
    }

    /// The entries of a map that JSON shows as a list of pairs.
    fn pairs(&mut self, old: &[Entry], new: &[Entry]) -> Result<Vec<Entry>> {
        let (old_keys, new_keys) = (column(old, 0), column(new, 0));
        let siblings = [self.typical(&old_keys), self.typical(&column(old, 1))];
        let origins = self.align(&old_keys, &new_keys);
        let merge = |(index, (entry, origin)): (usize, (&Entry, Option<usize>))| {
            let mut side = |side: usize| {
                let old = origin.map(|at| old[at][side]).or(siblings[side]);
                self.inside(&index.to_string(), old, entry[side])
            };
            Ok([side(0)?, side(1)?])
        };
        new.iter().zip(origins).enumerate().map(merge).collect()
    }

    fn entries(
        &mut self,
        old: &[Entry],
        new: &[Entry],
        stored: Option<Type>,
    ) -> Result<Vec<Entry>> {
        let (tree, edited) = (&self.old.tree, &self.edited.tree);
        let name_of = |key| edited.as_text(key).unwrap_or_default();
        let by_name: HashMap<_, _> = old
            .iter()
            .filter_map(|&entry| Some((tree.key_name(entry[0])?.into_owned(), entry)))
            .collect();
        let names: HashSet<_> = new.iter().map(|&[key, _]| name_of(key)).collect();

        // A key that was renamed is found by its value, which then keeps its types.
        let is_removed =
            |&&[key, _]: &&Entry| tree.key_name(key).is_none_or(|name| !names.contains(&*name));
        let removed: Vec<_> = old.iter().filter(is_removed).map(|&[_, value]| value).collect();
        let added = new.iter().filter(|&&[key, _]| !by_name.contains_key(name_of(key)));
        let added: Vec<_> = added.map(|&[_, value]| value).collect();
        let mut renamed =
            self.align(&removed, &added).into_iter().map(|origin| origin.map(|at| removed[at]));
        let own: Vec<_> = old.iter().copied().filter(|[key, _]| !key.is_added_key()).collect();
        let sibling_key = self.typical(&column(&own, 0));
        let sibling = self.typical(&column(&own, 1));

        let mut entries = Vec::new();
        for &[key, value] in new {
            let name = name_of(key);
            entries.push(match by_name.get(name) {
                Some(&[key, old]) => [key, self.inside(name, Some(old), value)?],
                None => {
                    let is_model = |&old: &Id| self.is_model_for(old, value);
                    let is_same = |&old: &Id| {
                        is_model(&old) || compact(self.old, old) == compact(self.edited, value)
                    };
                    let origin =
                        renamed.next().flatten().filter(is_same).or(sibling.filter(is_model));
                    [self.new_key(name, sibling_key, stored)?, self.inside(name, origin, value)?]
                }
            });
        }
        self.check_object(old, &mut entries, stored)?;
        Ok(entries)
    }

    fn new_key(&mut self, name: &str, sibling: Option<Id>, map: Option<Type>) -> Result<Id> {
        if self.format.is_some_and(|format| format != Format::Json)
            && matches!(name, "$class" | "$ref")
        {
            return Err(
                self.refusal(format!("cannot be given a {name}: only existing objects have one"))
            );
        }
        if map == Some(Type::RubyObject(marshal::OBJECT)) && !name.starts_with('@') {
            return Err(
                self.refusal("is a Ruby object, so the names of its variables start with @")
            );
        }
        let is_php_array =
            matches!(self.format, Some(Format::Php | Format::Igbinary)) && sibling.is_none();
        let has_integer_keys = sibling.is_some_and(|key| self.old.tree.as_int(key).is_some());
        match name.parse::<i64>() {
            Ok(number) if (is_php_array || has_integer_keys) && number.to_string() == name => {
                self.old.tree.integer(number)
            }
            _ => self.string(sibling, name.as_bytes()),
        }
    }

    /// An object keeps its class, as its first entry, and its arguments. A Ruby struct also keeps its members.
    fn check_object(&self, old: &[Entry], new: &mut [Entry], stored: Option<Type>) -> Result<()> {
        let [class @ [Id::CLASS, _], ..] = old else { return Ok(()) };
        let position = new.iter().position(|entry| entry == class);
        new[..=position.ok_or_else(|| self.refusal("must keep its $class"))?].rotate_right(1);
        if column(old, 0).contains(&Id::ARGS) && !column(new, 0).contains(&Id::ARGS) {
            return Err(self.refusal("must keep its $args"));
        }
        if stored == Some(Type::RubyObject(marshal::STRUCT)) && column(old, 0) != column(new, 0) {
            return Err(
                self.refusal("is a Ruby struct, so it must keep its members in their order")
            );
        }
        Ok(())
    }

    fn align(&self, old: &[Id], new: &[Id]) -> Vec<Option<usize>> {
        let lines = |structure, ids: &[Id]| {
            ids.iter().map(|&id| compact(structure, id)).collect::<Vec<_>>()
        };
        align(&lines(self.old, old), &lines(self.edited, new))
    }

    /// One of the nodes, if they all have the same type.
    fn typical(&self, nodes: &[Id]) -> Option<Id> {
        let tree = &self.old.tree;
        let kind = |&id: &Id| {
            let node = tree.as_bytes(id).is_none().then(|| discriminant(&tree[id]));
            let layers = self.old.nested.get(&id).map(Decoded::layer_names);
            (node, tree.type_of(id).as_ref().map(discriminant), layers)
        };
        let (last, others) = nodes.split_last()?;
        let wanted = kind(last);
        others.iter().all(|other| kind(other) == wanted).then_some(*last)
    }

    /// Whether `new`, under a new key, takes the types of `old`. The fields of a hash share an
    /// encoding, but one encoded string in a value says nothing about a scalar beside it.
    fn is_model_for(&self, old: Id, new: Id) -> bool {
        let is_container = |node: &Node| matches!(node, Node::List(_) | Node::Map(_));
        is_container(&self.old.tree[old])
            || self.old.nested.contains_key(&old)
                && (self.format.is_none() || is_container(&self.edited.tree[new]))
    }

    fn inside(&mut self, step: &str, old: Option<Id>, new: Id) -> Result<Id> {
        let length = self.pointer.len();
        push_step(&mut self.pointer, step);
        let merged = self.value(old, new);
        self.pointer.truncate(length);
        if let (Some(old), &Ok(merged)) = (old, &merged)
            && old != merged
        {
            self.resized.note(step, new, &self.old.tree, old, merged);
        }
        merged
    }

    fn refusal(&self, problem: impl Display) -> Fault {
        let place = if self.pointer.is_empty() { "the value" } else { &self.pointer };
        Fault::invalid(format_args!("{place} {problem}"))
    }
}

/// The bytes of an edited string, which JSON shows as `{"base64":"..."}` unless they are UTF-8.
fn string_at(tree: &Tree, id: Id) -> Option<Vec<u8>> {
    let Some(entries) = tree.as_map(id) else { return tree.as_bytes(id).map(Vec::from) };
    let bytes = BASE64_STANDARD.decode(base64_in(tree, entries)?).ok()?;
    str::from_utf8(&bytes).is_err().then_some(bytes)
}

fn base64_in<'a>(tree: &'a Tree, entries: &[Entry]) -> Option<&'a str> {
    let &[[key, value]] = entries else { return None };
    tree.as_text(value).filter(|_| tree.as_text(key) == Some("base64"))
}

fn pairs(tree: &Tree, items: &[Id]) -> Option<Vec<Entry>> {
    items.iter().map(|&item| tree.as_list(item)?.try_into().ok()).collect()
}

/// The keys (0) or the values (1).
fn column(entries: &[Entry], side: usize) -> Vec<Id> {
    entries.iter().map(|entry| entry[side]).collect()
}

//! The common tree that every parser builds.
//!
//! Nodes lie in one arena and name each other by [`Id`], so sharing costs nothing, a cycle is
//! harmless, and dropping a deep tree does not recurse.

use std::borrow::Cow;
use std::fmt::{Display, Write};
use std::ops::{Index, IndexMut, Range};

use foldhash::HashMap;

use super::error::{Fault, Result};
use super::limits::{Limit, MAX_VALUES, check_size};

/// With fewer nodes than this, sharing keys saves nothing.
const SMALL_TREE: usize = 100;
const LONGEST_SHARED_KEY: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Id(u32);

impl Id {
    pub const NULL: Self = Self(0);
    /// The key `$class`. A map that starts with it is an object of that class.
    pub const CLASS: Self = Self(1);
    /// The key `$value`, for what an object holds besides its fields.
    pub const VALUE: Self = Self(2);
    /// The key `$data`, for what a class wrote in a form of its own.
    pub const DATA: Self = Self(3);
    /// The key `$args`, for the arguments that a pickled object is made from.
    pub const ARGS: Self = Self(4);
    /// The key `$state`, for a pickled object's state that is not a dict.
    pub const STATE: Self = Self(5);

    /// Whether this is one of the keys above, which are not in the stored value.
    pub fn is_added_key(self) -> bool {
        (Self::CLASS.0..=Self::STATE.0).contains(&self.0)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A key and its value.
pub type Entry = [Id; 2];

/// A place in one of the tree's two buffers.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    fn new(range: Range<usize>) -> Result<Self> {
        check_size(range.end)?;
        Ok(Self { start: range.start as u32, end: range.end as u32 })
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Debug)]
pub enum Node {
    Null,
    Bool(bool),
    Int(i64),
    /// Always finite.
    Float(f64),
    /// Digits in JSON's syntax.
    Number(Span),
    Text(Span),
    /// Never valid UTF-8.
    Bytes(Span),
    List(Vec<Id>),
    Map(Vec<Entry>),
    /// The JSON pointer of a value that is shown elsewhere.
    Reference(Span),
}

/// The part of a node's stored type that JSON does not show. Writers need it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A string of bytes, in a format that also has strings of text.
    Binary,
    ByteArray,
    /// Ruby's US-ASCII string, or Python 2's `str`.
    Ascii,
    Symbol,
    /// A float that is held as digits, or as the text `inf`, `-inf` or `nan`.
    Float,
    Float32,
    /// An integer with this MessagePack marker, where a shorter one would do. Go and C# tell
    /// integer types apart by it.
    WideInteger(u8),
    Tuple,
    Set,
    FrozenSet,
    /// A PHP array that igbinary wrote once for several places, in each of which it is a copy.
    CopiedArray,
    /// The node is the readable form of this other one, as a date is. It cannot be changed.
    StandsFor(Id),
    /// The node's bytes are a whole serialized value.
    Serialized,
    /// A CBOR tag, shown as `$tag` and `$value`.
    Tag,
    /// A PHP enum: `$class`, and the case as `$data`.
    Enum,
    /// A Python class or function, whose module takes this many bytes of its name.
    Global(u32),
    /// A callable and its arguments, which this pickle opcode applies.
    Call(u8),
    /// A Python object that this call makes, and that is then filled.
    MadeBy(Id),
    /// A Ruby object, with the byte that Marshal starts it with.
    RubyObject(u8),
    /// A Ruby hash with this default.
    HashWithDefault(Id),
}

#[derive(Debug)]
pub struct Tree {
    nodes: Vec<Node>,
    text: String,
    bytes: Vec<u8>,
    /// The nodes, and each further use of one.
    values: usize,
    types: HashMap<Id, Type>,
    /// The latest key of a map for each hash of a name.
    recent_keys: Vec<Id>,
    /// Something in the value that no writer could store again as it was.
    unwritable: Option<&'static str>,
}

impl Default for Tree {
    /// It starts with the nodes that the constants of [`Id`] name.
    fn default() -> Self {
        let (mut nodes, mut text) = (Vec::with_capacity(30), String::with_capacity(256));
        nodes.push(Node::Null);
        for key in ["$class", "$value", "$data", "$args", "$state"] {
            let start = text.len() as u32;
            text.push_str(key);
            nodes.push(Node::Text(Span { start, end: text.len() as u32 }));
        }
        let (bytes, types, recent_keys) = Default::default();
        Self { values: nodes.len(), nodes, text, bytes, types, recent_keys, unwritable: None }
    }
}

impl Tree {
    pub fn type_of(&self, id: Id) -> Option<Type> {
        self.types.get(&id).copied()
    }

    /// Records the node's stored type, and returns the node.
    pub fn typed(&mut self, id: Id, stored: impl Into<Option<Type>>) -> Id {
        if let Some(stored) = stored.into() {
            self.types.insert(id, stored);
        }
        id
    }

    pub fn add_typed(&mut self, node: Node, stored: impl Into<Option<Type>>) -> Result<Id> {
        self.add(node).map(|id| self.typed(id, stored))
    }

    pub fn typed_string(&mut self, bytes: &[u8], stored: impl Into<Option<Type>>) -> Result<Id> {
        self.string(bytes).map(|id| self.typed(id, stored))
    }

    /// Makes `id` stand for a value that is stored as exactly these bytes.
    pub fn keep_serialized(&mut self, id: Id, bytes: &[u8]) -> Result<Id> {
        let stored = self.typed_string(bytes, Type::Serialized)?;
        Ok(self.typed(id, Type::StandsFor(stored)))
    }

    /// Moves a node and its type to a new id, so that a wrapper or a readable form can take its place.
    pub fn relocate(&mut self, id: Id) -> Result<Id> {
        let (node, stored) = (std::mem::replace(&mut self[id], Node::Null), self.types.remove(&id));
        self.add_typed(node, stored)
    }

    /// Notes why the value cannot be edited. `what` completes "it holds".
    pub fn mark_unwritable(&mut self, what: &'static str) {
        self.unwritable.get_or_insert(what);
    }

    pub fn unwritable(&self) -> Option<&'static str> {
        self.unwritable
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn add(&mut self, node: Node) -> Result<Id> {
        self.count_value()?;
        self.nodes.push(node);
        Ok(Id(self.nodes.len() as u32 - 1))
    }

    /// Counts against the limit a value that takes memory without adding a node, such as a shared one.
    pub fn count_value(&mut self) -> Result<()> {
        self.values += 1;
        if self.values <= MAX_VALUES { Ok(()) } else { Err(Limit::Values.into()) }
    }

    /// Uses an earlier node once more.
    pub fn share(&mut self, id: Id) -> Result<Id> {
        self.count_value().map(|()| id)
    }

    pub fn store(&mut self, text: &str) -> Result<Span> {
        let span = Span::new(self.text.len()..self.text.len() + text.len())?;
        self.text.push_str(text);
        Ok(span)
    }

    #[inline]
    pub fn text(&mut self, text: &str) -> Result<Id> {
        let span = self.store(text)?;
        self.add(Node::Text(span))
    }

    /// Adds text if the bytes are UTF-8, and binary data if not.
    pub fn string(&mut self, bytes: &[u8]) -> Result<Id> {
        if let Ok(text) = str::from_utf8(bytes) {
            return self.text(text);
        }
        let span = Span::new(self.bytes.len()..self.bytes.len() + bytes.len())?;
        self.bytes.extend_from_slice(bytes);
        self.add(Node::Bytes(span))
    }

    /// As [`Self::string`], for the key of a map. The records of a large value repeat their keys,
    /// which then share a node.
    pub fn key(&mut self, name: &[u8]) -> Result<Id> {
        if self.nodes.len() < SMALL_TREE || name.len() > LONGEST_SHARED_KEY {
            return self.string(name);
        }
        self.recent_keys.resize(256, Id::NULL);
        let hash = name.iter().fold(0_u8, |hash, &byte| hash.wrapping_mul(31).wrapping_add(byte));
        let recent = self.recent_keys[usize::from(hash)];
        if self.as_bytes(recent) == Some(name) {
            return self.share(recent);
        }
        self.string(name).inspect(|&id| self.recent_keys[usize::from(hash)] = id)
    }

    /// Adds a number that prints in JSON's syntax.
    pub fn number(&mut self, digits: impl Display) -> Result<Id> {
        let start = self.text.len();
        write!(self.text, "{digits}").map_err(Fault::invalid)?;
        self.add(Node::Number(Span::new(start..self.text.len())?))
    }

    pub fn integer(&mut self, value: impl Into<i128>) -> Result<Id> {
        let value = value.into();
        match i64::try_from(value) {
            Ok(value) => self.add(Node::Int(value)),
            Err(_) => self.number(value),
        }
    }

    /// Adds a float. The ones that JSON lacks become the texts `inf`, `-inf` and `nan`.
    pub fn float(&mut self, value: f64) -> Result<Id> {
        if value.is_finite() {
            self.add(Node::Float(value))
        } else {
            self.typed_string(value.to_string().to_lowercase().as_bytes(), Type::Float)
        }
    }

    /// Adds a 32-bit float, without the false digits that widening it would show.
    pub fn float32(&mut self, value: f32) -> Result<Id> {
        let id = if value.is_finite() {
            self.number(format_args!("{value:?}"))
        } else {
            self.float(value.into())
        }?;
        Ok(self.typed(id, Type::Float32))
    }

    /// Adds a map with fixed keys.
    pub fn record(&mut self, class: Option<Id>, fields: &[(&str, Id)]) -> Result<Id> {
        let mut entries = Vec::from_iter(class.map(|class| [Id::CLASS, class]));
        for &(key, value) in fields {
            entries.push([self.text(key)?, value]);
        }
        self.add(Node::Map(entries))
    }

    pub fn text_at(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    pub fn bytes_at(&self, span: Span) -> &[u8] {
        &self.bytes[span.range()]
    }

    pub fn as_text(&self, id: Id) -> Option<&str> {
        match self[id] {
            Node::Text(span) => Some(self.text_at(span)),
            _ => None,
        }
    }

    /// The bytes of a node that [`Self::string`] added.
    pub fn as_bytes(&self, id: Id) -> Option<&[u8]> {
        match self[id] {
            Node::Bytes(span) => Some(self.bytes_at(span)),
            _ => self.as_text(id).map(str::as_bytes),
        }
    }

    pub fn as_int(&self, id: Id) -> Option<i64> {
        match self[id] {
            Node::Int(value) => Some(value),
            _ => None,
        }
    }

    /// The digits of an integer or of a stored number.
    pub fn as_digits(&self, id: Id) -> Option<Cow<'_, str>> {
        match self[id] {
            Node::Number(span) => Some(self.text_at(span).into()),
            _ => self.as_int(id).map(|value| value.to_string().into()),
        }
    }

    pub fn as_list(&self, id: Id) -> Option<&[Id]> {
        match &self[id] {
            Node::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self, id: Id) -> Option<&[Entry]> {
        match &self[id] {
            Node::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// The items of a list, or the keys and values of a map in turn.
    pub fn children(&self, id: Id) -> &[Id] {
        self.as_list(id).or(self.as_map(id).map(<[Entry]>::as_flattened)).unwrap_or_default()
    }

    /// Whether the node is a map that starts with `$class`.
    pub fn is_object(&self, id: Id) -> bool {
        matches!(self.as_map(id), Some([[Id::CLASS, _], ..]))
    }

    /// The name of a map's key in JSON, unless it is one that makes the map a list of pairs.
    pub fn key_name(&self, key: Id) -> Option<Cow<'_, str>> {
        match self[key] {
            Node::Text(span) => Some(self.text_at(span).into()),
            Node::Null => Some("null".into()),
            Node::Bool(key) => Some(key.to_string().into()),
            Node::Float(key) => Some(format!("{key:?}").into()),
            _ => self.as_digits(key),
        }
    }

    /// Whether JSON can show these entries as an object; if not, they are a list of pairs.
    pub fn has_json_keys(&self, entries: &[Entry]) -> bool {
        use Node::{Bytes, List, Map, Reference};
        let is_nameless = |key| matches!(self[key], Bytes(_) | List(_) | Map(_) | Reference(_));
        !entries.iter().any(|&[key, _]| is_nameless(key))
    }
}

impl Index<Id> for Tree {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl IndexMut<Id> for Tree {
    fn index_mut(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id.index()]
    }
}

/// Reads `key, value, key, value...` as entries, unless a key is left over.
pub fn pair_up(items: &[Id]) -> Option<&[Entry]> {
    let (entries, left_over) = items.as_chunks();
    left_over.is_empty().then_some(entries)
}

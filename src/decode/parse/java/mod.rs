//! Java's serialization stream. Classes are read as descriptions, and never loaded.

mod jdk;
mod time;

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::decode::error::{Fault, Result};
use crate::decode::limits::deeper;
use crate::decode::link::link;
use crate::decode::reader::Reader;
use crate::decode::tree::{Document, Entry, Id, Node, Tree};

const MAGIC: &[u8] = b"\xac\xed\x00\x05";
const FIRST_HANDLE: u64 = 0x7e_0000;
/// A class and its superclasses. Each object walks them all, even where they have no fields.
const MAX_LINEAGE: usize = 64;

const NULL: u8 = 0x70;
const REFERENCE: u8 = 0x71;
const CLASS_DESCRIPTION: u8 = 0x72;
const OBJECT: u8 = 0x73;
const STRING: u8 = 0x74;
const ARRAY: u8 = 0x75;
const CLASS: u8 = 0x76;
const BLOCK: u8 = 0x77;
const END_OF_BLOCKS: u8 = 0x78;
const RESET: u8 = 0x79;
const LONG_BLOCK: u8 = 0x7a;
const LONG_STRING: u8 = 0x7c;
const PROXY_DESCRIPTION: u8 = 0x7d;
const ENUM: u8 = 0x7e;

const HAS_WRITE_METHOD: u8 = 0x01;
const EXTERNALIZABLE: u8 = 0x04;

pub fn is_announced(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

pub fn parse(bytes: &[u8]) -> Result<Document> {
    let mut parser = Parser {
        input: Reader::new(bytes),
        tree: Tree::new()?,
        handles: Vec::new(),
        names: HashMap::default(),
    };
    parser.input.expect(MAGIC)?;
    let mut contents = vec![parser.content(0)?];
    while !parser.input.is_empty() {
        if parser.input.skip(&[RESET]) {
            parser.handles.clear();
        } else {
            contents.push(parser.content(0)?);
        }
    }
    let root = parser.contents_node(&contents)?;
    link(parser.tree, root)
}

struct Class {
    name: String,
    name_id: Id,
    flags: u8,
    fields: Vec<Field>,
    /// The superclasses, topmost first.
    ancestors: Vec<Rc<Class>>,
}

impl Class {
    fn has_custom_data(&self) -> bool {
        self.flags & (HAS_WRITE_METHOD | EXTERNALIZABLE) != 0
    }
}

struct Field {
    name: Id,
    /// `Class.name`, for when a subclass has a field of the same name.
    qualified_name: Id,
    type_code: u8,
}

/// What a class's own `writeObject` or `writeExternal` wrote.
enum Content<'a> {
    Block(&'a [u8]),
    Value(Id),
}

/// The part of an object that one class of its lineage wrote.
struct Part<'a> {
    class: Rc<Class>,
    values: Vec<Id>,
    custom: Vec<Content<'a>>,
}

enum Handle {
    Value(Id),
    Class(Rc<Class>),
}

struct Parser<'a> {
    input: Reader<'a>,
    tree: Tree,
    handles: Vec<Handle>,
    /// One node for each field name, so that names compare by their ids.
    names: HashMap<String, Id>,
}

impl<'a> Parser<'a> {
    fn content(&mut self, depth: usize) -> Result<Content<'a>> {
        let Some(kind @ (BLOCK | LONG_BLOCK)) = self.input.peek() else {
            return self.value(depth).map(Content::Value);
        };
        self.input.byte()?;
        self.tree.count_value()?;
        self.input.sized(if kind == BLOCK { 1 } else { 4 }).map(Content::Block)
    }

    fn custom_data(&mut self, depth: usize) -> Result<Vec<Content<'a>>> {
        let mut contents = Vec::new();
        while !self.input.skip(&[END_OF_BLOCKS]) {
            contents.push(self.content(depth)?);
        }
        Ok(contents)
    }

    fn value(&mut self, depth: usize) -> Result<Id> {
        match self.input.peek() {
            Some(OBJECT) => self.object(deeper(depth)?),
            Some(ARRAY) => self.array(deeper(depth)?),
            _ => self.leaf(depth),
        }
    }

    fn leaf(&mut self, depth: usize) -> Result<Id> {
        if let Some(CLASS_DESCRIPTION | PROXY_DESCRIPTION) = self.input.peek() {
            return Ok(self.class(depth)?.name_id);
        }
        let id = match self.input.byte()? {
            NULL => return self.tree.share(Id::NULL),
            REFERENCE => {
                let id = match self.handle()? {
                    Handle::Value(id) => *id,
                    Handle::Class(class) => class.name_id,
                };
                return self.tree.share(id);
            }
            STRING => self.tree.text(&read_text(&mut self.input, 2)?)?,
            LONG_STRING => self.tree.text(&read_text(&mut self.input, 8)?)?,
            CLASS => self.class(depth).and_then(|class| self.tree.share(class.name_id))?,
            ENUM => return self.enum_constant(deeper(depth)?),
            _ => return Err(self.input.fault("an unknown type")),
        };
        self.handles.push(Handle::Value(id));
        Ok(id)
    }

    fn handle(&mut self) -> Result<&Handle> {
        let index = self.input.big_endian(4)?.wrapping_sub(FIRST_HANDLE);
        self.handles.get(index as usize).ok_or_else(|| self.input.fault("a reference to nothing"))
    }

    /// Takes the next handle, for something whose parts come first and may point back to it.
    fn reserve(&mut self, id: Id) -> usize {
        self.handles.push(Handle::Value(id));
        self.handles.len() - 1
    }

    fn enum_constant(&mut self, depth: usize) -> Result<Id> {
        self.class(depth)?;
        let handle = self.reserve(Id::NULL);
        let name = self.leaf(depth)?;
        self.handles[handle] = Handle::Value(name);
        Ok(name)
    }

    fn class(&mut self, depth: usize) -> Result<Rc<Class>> {
        let not_a_class = self.input.fault("no class description");
        match self.input.byte()? {
            REFERENCE => match self.handle()? {
                Handle::Class(class) => Ok(Rc::clone(class)),
                Handle::Value(_) => Err(not_a_class),
            },
            kind @ (CLASS_DESCRIPTION | PROXY_DESCRIPTION) => {
                // Counted as several levels, since reading a description takes more of the stack.
                let depth = deeper(deeper(depth)?)?;
                let handle = self.reserve(Id::NULL);
                let mut class = if kind == CLASS_DESCRIPTION {
                    self.named_class(depth)
                } else {
                    self.proxy_class()
                }?;
                self.custom_data(depth)?;
                class.ancestors = self.ancestors(depth)?;
                let class = Rc::new(class);
                self.handles[handle] = Handle::Class(Rc::clone(&class));
                Ok(class)
            }
            _ => Err(not_a_class),
        }
    }

    fn ancestors(&mut self, depth: usize) -> Result<Vec<Rc<Class>>> {
        if self.input.skip(&[NULL]) {
            return Ok(Vec::new());
        }
        let parent = self.class(depth)?;
        if parent.ancestors.len() + 1 >= MAX_LINEAGE {
            return Err(Fault::invalid(format_args!(
                "a lineage of more than {MAX_LINEAGE} classes"
            )));
        }
        Ok(parent.ancestors.iter().chain([&parent]).cloned().collect())
    }

    fn named_class(&mut self, depth: usize) -> Result<Class> {
        let name = read_text(&mut self.input, 2)?;
        let _serial_version = self.input.take(8)?;
        let flags = self.input.byte()?;
        let simple_name = name.rsplit(['.', '$']).next().unwrap_or(&name);
        let mut fields = Vec::new();
        for _ in 0..self.input.big_endian(2)? {
            let type_code = self.input.byte()?;
            let name = read_text(&mut self.input, 2)?;
            if matches!(type_code, b'L' | b'[') {
                let _type_name = self.leaf(depth)?;
            }
            let qualified_name = self.tree.text(&format!("{simple_name:.64}.{name}"))?;
            fields.push(Field { name: self.field_name(name)?, qualified_name, type_code });
        }
        Ok(Class { name_id: self.tree.text(&name)?, name, flags, fields, ancestors: Vec::new() })
    }

    fn proxy_class(&mut self) -> Result<Class> {
        let count = self.input.big_endian(4)?;
        let interfaces =
            (0..count).map(|_| read_text(&mut self.input, 2)).collect::<Result<Vec<_>>>()?;
        let name = format!("Proxy({})", interfaces.join(", "));
        Ok(Class {
            name_id: self.tree.text(&name)?,
            name,
            flags: 0,
            fields: Vec::new(),
            ancestors: Vec::new(),
        })
    }

    fn field_name(&mut self, name: String) -> Result<Id> {
        if let Some(&id) = self.names.get(&name) {
            return Ok(id);
        }
        let id = self.tree.text(&name)?;
        self.names.insert(name, id);
        Ok(id)
    }

    fn typed_value(&mut self, type_code: u8, depth: usize) -> Result<Id> {
        if matches!(type_code, b'L' | b'[') { self.value(depth) } else { self.primitive(type_code) }
    }

    fn primitive(&mut self, type_code: u8) -> Result<Id> {
        let (input, tree) = (&mut self.input, &mut self.tree);
        match type_code {
            b'B' => tree.integer(input.signed(1)?),
            b'S' => tree.integer(input.signed(2)?),
            b'I' => tree.integer(input.signed(4)?),
            b'J' => tree.integer(input.signed(8)?),
            b'F' => tree.float32(f32::from_bits(input.big_endian(4)? as u32)),
            b'D' => tree.float(f64::from_bits(input.big_endian(8)?)),
            b'Z' => tree.add(Node::Bool(input.byte()? != 0)),
            b'C' => tree.text(&utf16(input.take(2)?)),
            _ => Err(input.fault("an unknown field type")),
        }
    }

    fn array(&mut self, depth: usize) -> Result<Id> {
        self.input.byte()?;
        let type_code = self.class(depth)?.name.as_bytes().get(1).copied().unwrap_or_default();
        let length = self.input.big_endian(4)? as usize;
        let id = match type_code {
            b'B' => self.tree.string(self.input.take(length)?),
            b'C' => self.tree.text(&utf16(self.input.take(2 * length)?)),
            _ => self.tree.add(Node::Null),
        }?;
        self.reserve(id);
        if !matches!(type_code, b'B' | b'C') {
            let mut items = Vec::new();
            for _ in 0..length {
                items.push(self.typed_value(type_code, depth)?);
            }
            self.tree[id] = Node::List(items);
        }
        Ok(id)
    }

    fn object(&mut self, depth: usize) -> Result<Id> {
        self.input.byte()?;
        let class = self.class(depth)?;
        let id = self.tree.add(Node::Null)?;
        let handle = self.reserve(id);
        let mut parts = Vec::new();
        // `writeExternal` speaks for the superclasses too.
        let ancestors = if class.flags & EXTERNALIZABLE == 0 { &class.ancestors[..] } else { &[] };
        for class in ancestors.iter().chain([&class]) {
            if class.has_custom_data() || !class.fields.is_empty() {
                parts.push(self.part(class, depth)?);
            }
        }
        let shown = self.assemble(id, &class, &parts)?;
        self.handles[handle] = Handle::Value(shown);
        Ok(shown)
    }

    fn part(&mut self, class: &Rc<Class>, depth: usize) -> Result<Part<'a>> {
        let mut values = Vec::new();
        for field in &class.fields {
            values.push(self.typed_value(field.type_code, depth)?);
        }
        let custom = if class.has_custom_data() { self.custom_data(depth)? } else { Vec::new() };
        Ok(Part { class: Rc::clone(class), values, custom })
    }

    /// Fills in the object `id`, and returns the node to show for it: that one, or what it wraps.
    fn assemble(&mut self, id: Id, class: &Class, parts: &[Part]) -> Result<Id> {
        let plain = jdk::plain_value(&mut self.tree, class, parts)?;
        let own_parts = parts.iter().filter(|part| plain.is_none() || !jdk::is_jdk(&part.class));
        let mut entries = self.entries(own_parts.collect())?;
        match plain {
            Some(jdk::Plain::New(node)) if entries.is_empty() => self.tree[id] = node,
            Some(jdk::Plain::Wrapped(inner)) if entries.is_empty() => {
                // A cycle may already point to the wrapper.
                self.tree[id] = Node::Map(vec![[Id::CLASS, class.name_id], [Id::VALUE, inner]]);
                return Ok(inner);
            }
            _ => {
                entries.insert(0, [Id::CLASS, class.name_id]);
                match plain {
                    Some(jdk::Plain::New(node)) => entries.push([Id::VALUE, self.tree.add(node)?]),
                    Some(jdk::Plain::Wrapped(inner)) => entries.push([Id::VALUE, inner]),
                    None => {}
                }
                self.tree[id] = Node::Map(entries);
            }
        }
        Ok(id)
    }

    /// The fields of all parts, inherited ones first, then their custom data.
    fn entries(&mut self, parts: Vec<&Part>) -> Result<Vec<Entry>> {
        let (mut entries, mut taken) = (Vec::new(), HashSet::default());
        for part in parts.iter().rev() {
            for (field, &value) in part.class.fields.iter().zip(&part.values).rev() {
                let is_hidden = parts.len() > 1 && !taken.insert(field.name);
                entries.push([if is_hidden { field.qualified_name } else { field.name }, value]);
            }
        }
        entries.reverse();
        if parts.iter().any(|part| !part.custom.is_empty()) {
            entries
                .push([Id::DATA, self.contents_node(parts.iter().flat_map(|part| &part.custom))?]);
        }
        Ok(entries)
    }

    /// One content as itself, and several as a list.
    fn contents_node<'c>(
        &mut self,
        contents: impl IntoIterator<Item = &'c Content<'c>>,
    ) -> Result<Id> {
        let items = contents.into_iter().map(|content| match *content {
            Content::Block(bytes) => self.tree.string(bytes),
            Content::Value(id) => Ok(id),
        });
        match items.collect::<Result<Vec<_>>>()? {
            items if items.len() == 1 => Ok(items[0]),
            items => self.tree.add(Node::List(items)),
        }
    }
}

/// Java's modified UTF-8, which spells NUL and each half of a surrogate pair on their own.
fn read_text(input: &mut Reader, length_width: usize) -> Result<String> {
    let bytes = input.sized(length_width)?;
    if let Ok(text) = str::from_utf8(bytes) {
        return Ok(text.to_owned());
    }
    let units = bytes.chunk_by(|_, next| next & 0xc0 == 0x80).map(|sequence| {
        let bits = |index: usize, mask: u8| u16::from(sequence[index] & mask);
        match sequence {
            [..0x80] => Some(bits(0, 0x7f)),
            [0xc0..0xe0, _] => Some(bits(0, 0x1f) << 6 | bits(1, 0x3f)),
            [0xe0..0xf0, _, _] => Some(bits(0, 0x0f) << 12 | bits(1, 0x3f) << 6 | bits(2, 0x3f)),
            _ => None,
        }
    });
    let units: Vec<u16> =
        units.collect::<Option<_>>().ok_or_else(|| input.fault("a bad string"))?;
    Ok(String::from_utf16_lossy(&units))
}

fn utf16(bytes: &[u8]) -> String {
    let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect();
    String::from_utf16_lossy(&units)
}

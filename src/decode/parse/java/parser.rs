//! Reads the stream: values, objects and the descriptions of their classes.

use std::rc::Rc;

use foldhash::HashMap;
use itertools::Itertools;

use super::class::{Class, CustomData, Field, Part};
use super::object::{assemble, contents_node};
use super::text::{read_text, utf16};
use crate::decode::cursor::ByteCursor;
use crate::decode::decoded::Structure;
use crate::decode::error::{Fault, Result};
use crate::decode::limits::deeper;
use crate::decode::link::link;
use crate::decode::tree::{Id, Node, Tree};

pub const MAGIC: &[u8] = b"\xac\xed\x00\x05";
/// A class and its superclasses. Each object walks them all, even where they have no fields.
const MAX_INHERITANCE: usize = 64;
const FIRST_HANDLE: u64 = 0x7e_0000;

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

pub fn parse(bytes: &[u8]) -> Result<Structure> {
    let mut parser = Parser { input: ByteCursor::new(bytes), ..Parser::default() };
    parser.input.expect(MAGIC)?;
    let mut contents = vec![parser.content(0)?];
    while !parser.input.is_empty() {
        if parser.input.skip(&[RESET]) {
            parser.handles.clear();
        } else {
            contents.push(parser.content(0)?);
        }
    }
    let root = contents_node(&mut parser.tree, &contents)?;
    link(parser.tree, root)
}

enum Handle {
    Value(Id),
    Class(Rc<Class>),
}

#[derive(Default)]
struct Parser<'a> {
    input: ByteCursor<'a>,
    tree: Tree,
    handles: Vec<Handle>,
    /// One node for each field name, so that names compare by their ids.
    names: HashMap<String, Id>,
}

impl<'a> Parser<'a> {
    fn content(&mut self, depth: usize) -> Result<CustomData<'a>> {
        let Some(kind @ (BLOCK | LONG_BLOCK)) = self.input.peek() else {
            return self.value(depth).map(CustomData::Value);
        };
        self.input.byte()?;
        self.tree.count_value()?;
        self.input.sized(if kind == BLOCK { 1 } else { 4 }).map(CustomData::Block)
    }

    fn custom_data(&mut self, depth: usize) -> Result<Vec<CustomData<'a>>> {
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
        self.input.referent(&self.handles, index as usize)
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
        for writer in class.writers() {
            parts.push(self.part(writer, depth)?);
        }
        let shown = assemble(&mut self.tree, id, &class, &parts)?;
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

    fn class(&mut self, depth: usize) -> Result<Rc<Class>> {
        let not_a_class = self.input.fault("no class description");
        match self.input.byte()? {
            REFERENCE => match self.handle()? {
                Handle::Class(class) => Ok(Rc::clone(class)),
                Handle::Value(_) => Err(not_a_class),
            },
            kind @ (CLASS_DESCRIPTION | PROXY_DESCRIPTION) => {
                // Counted as two levels, since reading a description takes more of the stack.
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
        if parent.ancestors.len() + 1 >= MAX_INHERITANCE {
            return Err(Fault::invalid(format_args!(
                "more than {MAX_INHERITANCE} levels of inheritance"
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
        Ok(Class { name_id: self.tree.text(&name)?, name, flags, fields, ..Class::default() })
    }

    fn proxy_class(&mut self) -> Result<Class> {
        let count = self.input.big_endian(4)?;
        let interfaces: Vec<_> = (0..count).map(|_| read_text(&mut self.input, 2)).try_collect()?;
        let name = format!("Proxy({})", interfaces.join(", "));
        Ok(Class { name_id: self.tree.text(&name)?, name, ..Class::default() })
    }

    fn field_name(&mut self, name: String) -> Result<Id> {
        if let Some(&id) = self.names.get(&name) {
            return Ok(id);
        }
        let id = self.tree.text(&name)?;
        self.names.insert(name, id);
        Ok(id)
    }
}

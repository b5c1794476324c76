//! Java's serialization stream. Classes are read as descriptions, and never loaded.

mod class;
mod jdk;
mod object;
mod text;
mod time;

use std::rc::Rc;

use class::Class;
use foldhash::HashMap;
use text::{read_text, utf16};

use crate::decode::error::Result;
use crate::decode::limits::deeper;
use crate::decode::link::link;
use crate::decode::reader::Reader;
use crate::decode::tree::{Document, Id, Node, Tree};

const MAGIC: &[u8] = b"\xac\xed\x00\x05";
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

/// What a class's own `writeObject` or `writeExternal` wrote.
enum Content<'a> {
    Block(&'a [u8]),
    Value(Id),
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

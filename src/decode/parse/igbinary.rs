//! igbinary, PHP's binary serializer.

use super::php;
use crate::decode::cursor::ByteCursor;
use crate::decode::decoded::Structure;
use crate::decode::error::Result;
use crate::decode::limits::deeper;
use crate::decode::link::link;
use crate::decode::tree::{Entry, Id, Node, Tree, Type};

pub const NULL: u8 = 0x00;
pub const FALSE: u8 = 0x04;
pub const TRUE: u8 = 0x05;
pub const DOUBLE: u8 = 0x0c;
pub const EMPTY_STRING: u8 = 0x0d;
/// Marks the next value as a PHP reference, which later ones may point to.
pub const BY_REFERENCE: u8 = 0x25;
pub const ENUM_CASE: u8 = 0x27;

/// The first type of each family of three, whose number or length takes 1, 2 and 4 bytes.
pub const REFERENCE: u8 = 0x01;
pub const STRING_ID: u8 = 0x0e;
pub const STRING: u8 = 0x11;
pub const ARRAY: u8 = 0x14;
pub const OBJECT: u8 = 0x17;
pub const OBJECT_ID: u8 = 0x1a;
pub const CUSTOM_DATA: u8 = 0x1d;
pub const OBJECT_REFERENCE: u8 = 0x22;

/// The version alone is a common big-endian number, so the start of the value must fit too.
pub fn has_signature(bytes: &[u8]) -> bool {
    let [0, 0, 0, 1 | 2, value @ ..] = bytes else { return false };
    match value {
        [ARRAY, 0] | [ARRAY, 1..=0xff, 0x06..=0x0b | EMPTY_STRING | STRING, _, ..] => true,
        [0x15, 1..=0xff, _, _, _, ..] | [0x16, 0, _, _, _, 0x06..=STRING, ..] => true,
        [OBJECT, 1..=0xff, b'A'..=0xff, ..] | [BY_REFERENCE, ARRAY..=OBJECT, _, ..] => true,
        [kind @ STRING..ARRAY, rest @ ..] => {
            let mut input = ByteCursor::new(rest);
            input.sized(1 << (kind - STRING)).is_ok() && input.is_empty()
        }
        [..ARRAY | 0x20 | 0x21, ..] => bytes[3] == 2 && value.len() <= 9,
        _ => false,
    }
}

pub fn parse(bytes: &[u8]) -> Result<Structure> {
    let mut parser = Parser { input: ByteCursor::new(bytes), ..Parser::default() };
    if !matches!(parser.input.big_endian(4)?, 1 | 2) {
        return Err(parser.input.fault("an unknown version"));
    }
    let root = parser.value(0)?;
    parser.input.finish()?;
    link(parser.tree, root)
}

#[derive(Default)]
struct Parser<'a> {
    input: ByteCursor<'a>,
    tree: Tree,
    strings: Vec<Id>,
    /// The arrays, objects and references so far.
    slots: Vec<Id>,
}

impl Parser<'_> {
    /// Reads the next type and its number, if the type is of `family`.
    fn number_of(&mut self, family: u8) -> Result<Option<usize>> {
        let Some(step @ 0..3) = self.input.peek().map(|kind| kind.wrapping_sub(family)) else {
            return Ok(None);
        };
        self.input.byte()?;
        Ok(Some(self.input.big_endian(1 << step)? as usize))
    }

    fn value(&mut self, depth: usize) -> Result<Id> {
        let is_by_reference = self.input.skip(&[BY_REFERENCE]);
        if is_by_reference {
            self.tree.mark_unwritable("a PHP reference");
        }
        if let Some(id) = self.slot()? {
            let is_array =
                matches!(self.tree[id], Node::List(_) | Node::Map(_)) && !self.tree.is_object(id);
            self.tree.typed(id, is_array.then_some(Type::CopiedArray));
            return self.tree.share(id);
        }
        if let Some(count) = self.number_of(ARRAY)? {
            let id = self.new_slot()?;
            let entries = self.entries(count, depth)?;
            self.tree[id] = php::array(&self.tree, entries);
            return Ok(id);
        }
        if let Some(class) = self.string(OBJECT, OBJECT_ID)? {
            return self.object(class, depth);
        }
        let id = self.scalar()?;
        if is_by_reference {
            self.slots.push(id);
        }
        Ok(id)
    }

    fn slot(&mut self) -> Result<Option<Id>> {
        let index = match self.number_of(REFERENCE)? {
            None => self.number_of(OBJECT_REFERENCE)?,
            index => index,
        };
        index.map(|index| self.input.referent(&self.slots, index).copied()).transpose()
    }

    fn new_slot(&mut self) -> Result<Id> {
        let id = self.tree.add(Node::Null)?;
        self.slots.push(id);
        Ok(id)
    }

    /// Reads a string that is either spelled out or named by its number.
    fn string(&mut self, spelled: u8, numbered: u8) -> Result<Option<Id>> {
        if let Some(length) = self.number_of(spelled)? {
            let id = self.tree.string(self.input.take(length)?)?;
            self.strings.push(id);
            return Ok(Some(id));
        }
        let Some(index) = self.number_of(numbered)? else { return Ok(None) };
        self.tree.share(*self.input.referent(&self.strings, index)?).map(Some)
    }

    fn scalar(&mut self) -> Result<Id> {
        if let Some(id) = self.string(STRING, STRING_ID)? {
            return Ok(id);
        }
        let kind = self.input.byte()?;
        // Integers come in pairs of types: positive, then negative.
        let width = match kind {
            NULL => return self.tree.share(Id::NULL),
            FALSE | TRUE => return self.tree.add(Node::Bool(kind == TRUE)),
            DOUBLE => return self.tree.float(f64::from_bits(self.input.big_endian(8)?)),
            EMPTY_STRING => return self.tree.text(""),
            0x06 | 0x07 => 1,
            0x08 | 0x09 => 2,
            0x0a | 0x0b => 4,
            0x20 | 0x21 => 8,
            _ => return Err(self.input.fault("an unknown type")),
        };
        let magnitude = i128::from(self.input.big_endian(width)?);
        self.tree.integer(if kind % 2 == 0 { magnitude } else { -magnitude })
    }

    fn entries(&mut self, count: usize, depth: usize) -> Result<Vec<Entry>> {
        let (depth, mut entries) = (deeper(depth)?, Vec::new());
        for _ in 0..count {
            // A null key stands for a property that was left out.
            if !self.input.skip(&[NULL]) {
                entries.push([self.scalar()?, self.value(depth)?]);
            }
        }
        Ok(entries)
    }

    fn object(&mut self, class: Id, depth: usize) -> Result<Id> {
        let id = self.new_slot()?;
        let properties = match self.number_of(ARRAY)? {
            Some(count) => self.entries(count, depth)?,
            None if self.input.skip(&[ENUM_CASE]) => return self.enum_case(id, class),
            None => vec![[Id::DATA, self.custom_data()?]],
        };
        self.tree[id] = php::object(&mut self.tree, class, properties)?;
        Ok(id)
    }

    fn enum_case(&mut self, id: Id, class: Id) -> Result<Id> {
        let case = self.scalar()?;
        let stored = Node::Map(vec![[Id::CLASS, class], [Id::DATA, case]]);
        let stored = self.tree.add_typed(stored, Type::Enum)?;
        self.tree.typed(id, Type::StandsFor(stored));
        let [class, case] = [class, case].map(|name| self.tree.as_text(name).unwrap_or("?"));
        let name = format!("{class:.256}::{case:.256}");
        self.tree[id] = Node::Text(self.tree.store(&name)?);
        Ok(id)
    }

    fn custom_data(&mut self) -> Result<Id> {
        let length = self.number_of(CUSTOM_DATA)?;
        let length = length.ok_or_else(|| self.input.fault("an object without properties"))?;
        self.tree.string(self.input.take(length)?)
    }
}

//! Recognises a pickle, and runs its opcodes on a stack of tree nodes.

use foldhash::HashMap;

use super::literal;
use super::objects::{NOT_PLAIN, Objects};
use super::opcode::*;
use crate::decode::cursor::ByteCursor;
use crate::decode::decoded::Structure;
use crate::decode::error::{Fault, Result};
use crate::decode::limits::{Limit, MAX_VALUES};
use crate::decode::link::link;
use crate::decode::parse::scalar;
use crate::decode::tree::{Id, Node, Type, pair_up};

pub fn has_signature(bytes: &[u8]) -> bool {
    match bytes {
        [PROTO, 4 | 5, FRAME, ..] | [PROTO, 2..=5, .., STOP] => true,
        [PROTO, 2 | 3, EMPTY_DICT | EMPTY_LIST, BINPUT, ..] => true,
        _ => bytes.starts_with(b"\x80\x02c") || bytes.starts_with(b"\x80\x03c"),
    }
}

/// Protocol 0 is text, and a word such as `Mrs.` is a valid pickle too. Real ones hold a number,
/// or put their first value in the memo.
pub fn resembles_text_protocol(bytes: &[u8]) -> bool {
    let has = |opcode: &[u8]| memchr::memmem::find(bytes, opcode).is_some();
    match bytes {
        [INT | LONG | FLOAT, b'-' | b'0'..=b'9', .., b'\n', STOP] => true,
        [MARK | GLOBAL | STRING | UNICODE, .., STOP] => has(b"p0\n") || has(b"p1\n"),
        _ => false,
    }
}

/// Protocol 1 has no header, but also uses the memo.
pub fn resembles_binary_protocol(bytes: &[u8]) -> bool {
    let has_memo = || bytes.windows(2).any(|pair| matches!(pair, [BINPUT, 0 | 1]));
    resembles_text_protocol(bytes) || bytes.ends_with(&[STOP]) && has_memo()
}

pub fn parse(bytes: &[u8]) -> Result<Structure> {
    let mut machine = Machine { input: ByteCursor::new(bytes), ..Machine::default() };
    while !machine.input.skip(&[STOP]) {
        machine.step()?;
        if machine.marks.len() + machine.memo_length() > MAX_VALUES {
            return Err(Limit::Values.into());
        }
    }
    machine.input.finish()?;
    match (&machine.stack[..], &machine.marks[..]) {
        (&[root], []) => link(machine.objects.tree, root),
        _ => Err(machine.input.fault("no single value")),
    }
}

#[derive(Default)]
struct Machine<'a> {
    input: ByteCursor<'a>,
    objects: Objects,
    stack: Vec<Id>,
    /// The height of the stack at each open mark.
    marks: Vec<usize>,
    /// The memo's entries 0, 1, 2..., as Python 3 numbers them, and any others.
    memo: Vec<Id>,
    sparse_memo: HashMap<usize, Id>,
}

impl Machine<'_> {
    fn step(&mut self) -> Result<()> {
        let opcode = self.input.byte()?;
        if matches!(opcode, NEWOBJ_EX | INST | OBJ | PERSID | BINPERSID | EXT1..=EXT4) {
            self.objects.tree.mark_unwritable(NOT_PLAIN);
        }
        match opcode {
            PROTO => drop(self.input.byte()?),
            FRAME => drop(self.input.take(8)?),
            MARK => self.marks.push(self.stack.len()),
            POP if self.marks.last() == Some(&self.stack.len()) => drop(self.marks.pop()),
            POP => drop(self.pop()?),
            POP_MARK => drop(self.pop_marked()?),
            PUT | BINPUT | LONG_BINPUT | MEMOIZE => {
                let (key, id) = (self.memo_key(opcode)?, self.top()?);
                if let Some(entry) = self.memo.get_mut(key) {
                    *entry = id;
                } else if key == self.memo.len() && self.sparse_memo.is_empty() {
                    self.memo.push(id);
                } else {
                    self.sparse_memo.insert(key, id);
                }
            }
            APPEND | APPENDS | ADDITEMS => {
                let items = if opcode == APPEND { self.pop_last(1) } else { self.pop_marked() }?;
                self.objects.append(self.top()?, &items)?;
            }
            SETITEM | SETITEMS => {
                let items = if opcode == SETITEM { self.pop_last(2) } else { self.pop_marked() }?;
                self.set_items(self.top()?, &items)?;
            }
            BUILD => {
                let state = self.pop()?;
                self.objects.build(self.top()?, state)?;
            }
            _ => {
                let value = self.value(opcode)?;
                self.stack.push(value);
            }
        }
        Ok(())
    }

    /// Runs an opcode that makes a value out of earlier ones.
    fn value(&mut self, opcode: u8) -> Result<Id> {
        match opcode {
            DUP => self.objects.tree.share(self.top()?),
            GET | BINGET | LONG_BINGET => {
                let key = self.memo_key(opcode)?;
                let id = self.memo.get(key).or_else(|| self.sparse_memo.get(&key)).copied();
                let id = id.ok_or_else(|| self.input.fault("a reference to nothing"))?;
                self.objects.tree.share(id)
            }
            TUPLE1..=TUPLE3 => {
                let items = self.pop_last(usize::from(opcode - TUPLE1) + 1)?;
                self.objects.tree.add_typed(Node::List(items), Type::Tuple)
            }
            LIST => self.marked_list(None),
            TUPLE => self.marked_list(Some(Type::Tuple)),
            FROZENSET => self.marked_list(Some(Type::FrozenSet)),
            EMPTY_LIST => self.objects.tree.add(Node::List(Vec::new())),
            EMPTY_TUPLE => self.objects.tree.add_typed(Node::List(Vec::new()), Type::Tuple),
            EMPTY_SET => self.objects.tree.add_typed(Node::List(Vec::new()), Type::Set),
            DICT => {
                let (items, dict) =
                    (self.pop_marked()?, self.objects.tree.add(Node::Map(Vec::new()))?);
                self.set_items(dict, &items).map(|()| dict)
            }
            GLOBAL => self.global(),
            STACK_GLOBAL => {
                let (name, module) = (self.pop()?, self.pop()?);
                let global = self.objects.global(module, name)?;
                global.ok_or_else(|| self.input.fault("a bad class name"))
            }
            REDUCE | NEWOBJ => {
                let (arguments, callable) = (self.pop()?, self.pop()?);
                self.objects.call(opcode, callable, arguments)
            }
            NEWOBJ_EX => {
                let (keywords, arguments, class) = (self.pop()?, self.pop()?, self.pop()?);
                let object = self.objects.instance(class, arguments)?;
                self.objects.build(object, keywords).map(|()| object)
            }
            INST => {
                let (class, arguments) = (self.global()?, self.marked_list(None)?);
                self.objects.call(opcode, class, arguments)
            }
            OBJ => {
                let items = self.pop_marked()?;
                let (&class, arguments) = items.split_first().ok_or_else(|| self.missing())?;
                let arguments = self.objects.tree.add(Node::List(arguments.to_vec()))?;
                self.objects.call(opcode, class, arguments)
            }
            PERSID | BINPERSID => {
                let id = match opcode {
                    PERSID => self.objects.tree.string(self.input.until(b'\n')?),
                    _ => self.pop(),
                }?;
                self.objects.tree.record(None, &[("$persistent", id)])
            }
            _ => self.literal(opcode),
        }
    }

    /// Runs an opcode that spells out its value.
    fn literal(&mut self, opcode: u8) -> Result<Id> {
        let (input, tree) = (&mut self.input, &mut self.objects.tree);
        match opcode {
            NONE => tree.add(Node::Null),
            NEWTRUE | NEWFALSE => tree.add(Node::Bool(opcode == NEWTRUE)),
            EMPTY_DICT => tree.add(Node::Map(Vec::new())),
            INT | LONG => literal::decimal_integer(tree, input.until(b'\n')?),
            BININT1 => tree.integer(input.byte()?),
            BININT2 => tree.integer(input.little_endian(2)?),
            BININT => tree.integer(input.little_endian_i32()?),
            LONG1 => literal::binary_integer(tree, sized(input, 1)?),
            LONG4 => literal::binary_integer(tree, sized(input, 4)?),
            FLOAT => scalar::float(tree, input.until(b'\n')?),
            BINFLOAT => tree.float(f64::from_bits(input.big_endian(8)?)),
            STRING => {
                let bytes = literal::quoted_bytes(input.until(b'\n')?);
                tree.typed_string(&bytes.ok_or_else(|| input.fault("a bad string"))?, Type::Ascii)
            }
            UNICODE => {
                let text = literal::escaped_text(input.until(b'\n')?)
                    .ok_or_else(|| input.fault("a bad escape"))?;
                if text.contains(char::REPLACEMENT_CHARACTER) {
                    tree.mark_unwritable("half of a surrogate pair");
                }
                tree.text(&text)
            }
            SHORT_BINUNICODE => tree.string(sized(input, 1)?),
            BINUNICODE => tree.string(sized(input, 4)?),
            BINUNICODE8 => tree.string(sized(input, 8)?),
            SHORT_BINSTRING => tree.typed_string(sized(input, 1)?, Type::Ascii),
            BINSTRING => tree.typed_string(sized(input, 4)?, Type::Ascii),
            SHORT_BINBYTES => tree.typed_string(sized(input, 1)?, Type::Binary),
            BINBYTES => tree.typed_string(sized(input, 4)?, Type::Binary),
            BINBYTES8 => tree.typed_string(sized(input, 8)?, Type::Binary),
            BYTEARRAY8 => tree.typed_string(sized(input, 8)?, Type::ByteArray),
            EXT1..=EXT4 => {
                tree.text(&format!("extension {}", input.little_endian(1 << (opcode - EXT1))?))
            }
            NEXT_BUFFER => Err(input.fault("a buffer that is stored elsewhere")),
            _ => Err(input.fault("an unknown opcode")),
        }
    }

    fn global(&mut self) -> Result<Id> {
        let (module, name) = (self.input.until(b'\n')?, self.input.until(b'\n')?);
        let stored = Type::Global(module.len() as u32);
        self.objects.tree.typed_string(&[module, b".", name].concat(), stored)
    }

    fn memo_length(&self) -> usize {
        self.memo.len() + self.sparse_memo.len()
    }

    fn memo_key(&mut self, opcode: u8) -> Result<usize> {
        Ok(match opcode {
            PUT | GET => self.input.number_until(b'\n')?,
            BINPUT | BINGET => self.input.byte()?.into(),
            LONG_BINPUT | LONG_BINGET => self.input.little_endian(4)? as usize,
            _ => self.memo_length(),
        })
    }

    fn set_items(&mut self, target: Id, items: &[Id]) -> Result<()> {
        let entries = pair_up(items).ok_or_else(|| self.missing())?;
        if self.objects.tree.is_object(target) {
            self.objects.tree.mark_unwritable(NOT_PLAIN);
        }
        self.objects.entries(target)?.extend(entries);
        Ok(())
    }

    fn missing(&self) -> Fault {
        self.input.fault("a missing value")
    }

    fn top(&self) -> Result<Id> {
        self.stack.last().copied().ok_or_else(|| self.missing())
    }

    fn pop(&mut self) -> Result<Id> {
        self.stack.pop().ok_or_else(|| self.missing())
    }

    fn pop_last(&mut self, count: usize) -> Result<Vec<Id>> {
        let start = self.stack.len().checked_sub(count).ok_or_else(|| self.missing())?;
        Ok(self.stack.split_off(start))
    }

    fn pop_marked(&mut self) -> Result<Vec<Id>> {
        let count = self.marks.pop().and_then(|start| self.stack.len().checked_sub(start));
        self.pop_last(count.ok_or_else(|| self.missing())?)
    }

    fn marked_list(&mut self, stored: Option<Type>) -> Result<Id> {
        let items = self.pop_marked()?;
        self.objects.tree.add_typed(Node::List(items), stored)
    }
}

/// Bytes that follow their little-endian length.
fn sized<'a>(input: &mut ByteCursor<'a>, width: usize) -> Result<&'a [u8]> {
    let length = input.little_endian(width)?;
    input.take(length as usize)
}

//! Ruby's Marshal, version 4.8. Classes are only names here, and nothing is loaded.

use num_bigint::{BigInt, Sign};

use super::scalar;
use crate::decode::cursor::ByteCursor;
use crate::decode::decoded::Structure;
use crate::decode::error::Result;
use crate::decode::limits::deeper;
use crate::decode::link::link;
use crate::decode::tree::{Entry, Id, Node, Tree, Type};

pub const VERSION: &[u8] = b"\x04\x08";

pub const OBJECT: u8 = b'o';
pub const STRUCT: u8 = b'S';
/// What `_dump` returned: a string.
pub const USER_DUMP: u8 = b'u';
/// What `marshal_dump` returned: any value.
pub const USER_MARSHAL: u8 = b'U';
/// An instance of a subclass of String, Array or Hash.
pub const SUBCLASS: u8 = b'C';
/// The next value is followed by instance variables, which is where a string has its encoding.
pub const WITH_VARIABLES: u8 = b'I';

/// Whether the version is followed by a type, and by as many bytes as that type can have.
pub fn has_signature(bytes: &[u8]) -> bool {
    match bytes.strip_prefix(VERSION) {
        Some([b'0' | b'T' | b'F'] | [b'[' | b'{', 0]) => true,
        Some([b'i', _, ..]) => bytes.len() <= 8,
        Some([kind, _, _, ..]) => b"Ilf:\"[{}oSuUCe".contains(kind),
        _ => false,
    }
}

pub fn parse(bytes: &[u8]) -> Result<Structure> {
    let mut parser = Parser { input: ByteCursor::new(bytes), ..Parser::default() };
    parser.input.expect(VERSION)?;
    let root = parser.value(0)?;
    parser.input.finish()?;
    link(parser.tree, root)
}

#[derive(Default)]
struct Parser<'a> {
    input: ByteCursor<'a>,
    tree: Tree,
    /// What `;` links count.
    symbols: Vec<Id>,
    /// What `@` links count.
    objects: Vec<Id>,
}

impl<'a> Parser<'a> {
    fn value(&mut self, depth: usize) -> Result<Id> {
        let has_variables = self.input.skip(&[WITH_VARIABLES]);
        self.value_with(has_variables, depth)
    }

    fn value_with(&mut self, has_variables: bool, depth: usize) -> Result<Id> {
        let id = match self.input.byte()? {
            b':' => return self.new_symbol(has_variables, depth),
            b'"' => return self.string(has_variables, depth),
            USER_DUMP => return self.user_dump(has_variables, deeper(depth)?),
            kind @ (SUBCLASS | b'e') => return self.wrapped(kind, has_variables, deeper(depth)?),
            kind @ (b'[' | b'{' | b'}') => self.collection(kind, deeper(depth)?),
            kind @ (OBJECT | STRUCT | USER_MARSHAL | b'd') => self.object(kind, deeper(depth)?),
            kind => self.scalar(kind),
        }?;
        if has_variables {
            self.tree.mark_unwritable("instance variables on a value that is not a plain object");
            self.fields(deeper(depth)?)?;
        }
        Ok(id)
    }

    fn scalar(&mut self, kind: u8) -> Result<Id> {
        let id = match kind {
            b'0' => return self.tree.share(Id::NULL),
            b'T' | b'F' => return self.tree.add(Node::Bool(kind == b'T')),
            b'i' => return self.number().and_then(|number| self.tree.integer(number)),
            b';' | b'@' => {
                let index = self.length()?;
                let table = if kind == b';' { &self.symbols } else { &self.objects };
                return self.tree.share(*self.input.referent(table, index)?);
            }
            b'f' => {
                // Ruby 1.8 put further bits after a NUL.
                let digits = self.bytes()?.split(|&byte| byte == 0).next().unwrap_or_default();
                scalar::float(&mut self.tree, digits)
            }
            b'l' => {
                let sign = if self.input.byte()? == b'-' { Sign::Minus } else { Sign::Plus };
                let words = self.length()?;
                let value = BigInt::from_bytes_le(sign, self.input.take(2 * words)?);
                scalar::big_integer(&mut self.tree, &value)
            }
            b'c' | b'm' | b'M' | b'/' => {
                self.tree.mark_unwritable("a class, a module or a regular expression");
                let text = self.bytes()?;
                let _options = self.input.take(usize::from(kind == b'/'))?;
                self.tree.string(text)
            }
            _ => Err(self.input.fault("an unknown type")),
        }?;
        self.objects.push(id);
        Ok(id)
    }

    /// One byte for -123 to 122, or else a signed count of little-endian bytes.
    fn number(&mut self) -> Result<i64> {
        Ok(match i64::from(self.input.byte()?.cast_signed()) {
            0 => 0,
            width @ 1..=4 => self.input.little_endian(width as usize)?.cast_signed(),
            width @ -4..=-1 => {
                self.input.little_endian(-width as usize)?.cast_signed() - (1 << (-8 * width))
            }
            small => small - 5 * small.signum(),
        })
    }

    fn length(&mut self) -> Result<usize> {
        self.number()?.try_into().map_err(|_| self.input.fault("a negative length"))
    }

    fn bytes(&mut self) -> Result<&'a [u8]> {
        self.length().and_then(|length| self.input.take(length))
    }

    fn new_object(&mut self) -> Result<Id> {
        let id = self.tree.add(Node::Null)?;
        self.objects.push(id);
        Ok(id)
    }

    fn new_symbol(&mut self, has_variables: bool, depth: usize) -> Result<Id> {
        let name = self.bytes()?;
        let id = self.tree.typed_string(name, Type::Symbol)?;
        self.symbols.push(id);
        if has_variables && self.encoding(id, depth)?.is_some() {
            self.tree.mark_unwritable("a symbol that is not UTF-8");
        }
        Ok(id)
    }

    fn symbol(&mut self, depth: usize) -> Result<Id> {
        match self.input.rest() {
            [b':' | b';', ..] | [WITH_VARIABLES, b':', ..] | [] => self.value(depth),
            _ => Err(self.input.fault("a name that is not a symbol")),
        }
    }

    fn string(&mut self, has_variables: bool, depth: usize) -> Result<Id> {
        let bytes = self.bytes()?;
        let id = self.tree.string(bytes)?;
        self.objects.push(id);
        let stored = if has_variables { self.encoding(id, depth)? } else { Some(Type::Binary) };
        Ok(self.tree.typed(id, stored))
    }

    /// Reads a string's variables: `E` is true for UTF-8 and false for US-ASCII, and `encoding`
    /// names any other, from which the string is converted.
    fn encoding(&mut self, string: Id, depth: usize) -> Result<Option<Type>> {
        let mut stored = Some(Type::Binary);
        // They are not shown as a level, but reading them recurses.
        for [name, value] in self.fields(deeper(depth)?)? {
            match (self.tree.as_text(name), &self.tree[value]) {
                (Some("E"), Node::Bool(is_utf8)) => stored = (!is_utf8).then_some(Type::Ascii),
                (Some("encoding"), _) if stored == Some(Type::Binary) => {
                    self.tree
                        .mark_unwritable("a string that is neither UTF-8, US-ASCII nor binary");
                    self.convert(string, value)?;
                    stored = None;
                }
                _ => self.tree.mark_unwritable("a string with instance variables"),
            }
        }
        Ok(stored)
    }

    fn convert(&mut self, string: Id, encoding: Id) -> Result<()> {
        let name = self.tree.as_bytes(encoding).filter(|name| name.len() < 64);
        if let Some(encoding) = name.and_then(encoding_rs::Encoding::for_label_no_replacement)
            && let Some(bytes) = self.tree.as_bytes(string)
            && let Some(text) = encoding.decode_without_bom_handling_and_without_replacement(bytes)
        {
            let text = text.into_owned();
            self.tree[string] = Node::Text(self.tree.store(&text)?);
        }
        Ok(())
    }

    fn collection(&mut self, kind: u8, depth: usize) -> Result<Id> {
        let (id, count) = (self.new_object()?, self.length()?);
        let mut items = Vec::new();
        for _ in 0..if kind == b'[' { count } else { 2 * count } {
            items.push(self.value(depth)?);
        }
        self.tree[id] =
            if kind == b'[' { Node::List(items) } else { Node::Map(items.as_chunks().0.to_vec()) };
        let default = (kind == b'}').then(|| self.value(depth)).transpose()?;
        Ok(self.tree.typed(id, default.map(Type::HashWithDefault)))
    }

    fn fields(&mut self, depth: usize) -> Result<Vec<Entry>> {
        let mut fields = Vec::new();
        for _ in 0..self.length()? {
            fields.push([self.symbol(depth)?, self.value(depth)?]);
        }
        Ok(fields)
    }

    fn object(&mut self, kind: u8, depth: usize) -> Result<Id> {
        let (class, id) = (self.symbol(depth)?, self.new_object()?);
        let mut entries = vec![[Id::CLASS, class]];
        match kind {
            OBJECT | STRUCT => entries.extend(self.fields(depth)?),
            _ => entries.push([Id::DATA, self.value(depth)?]),
        }
        let (node, stored) = match self.set_members(&entries) {
            Some(members) if kind == OBJECT => (Node::List(members), Type::Set),
            _ => (Node::Map(entries), Type::RubyObject(kind)),
        };
        self.tree[id] = node;
        Ok(self.tree.typed(id, stored))
    }

    /// A `Set` keeps its members as the keys of a hash.
    fn set_members(&mut self, object: &[Entry]) -> Option<Vec<Id>> {
        let &[[_, class], [name, hash]] = object else { return None };
        let is_set =
            self.tree.as_text(class) == Some("Set") && self.tree.as_text(name) == Some("@hash");
        let entries = self.tree.as_map(hash).filter(|entries| {
            is_set && entries.iter().all(|&[_, value]| matches!(self.tree[value], Node::Bool(true)))
        })?;
        let members: Vec<_> = entries.iter().map(|&[member, _]| member).collect();
        members.into_iter().map(|member| self.tree.share(member).ok()).collect()
    }

    /// Links point to the inner value's id, so the wrapper takes that over.
    fn wrapped(&mut self, kind: u8, has_variables: bool, depth: usize) -> Result<Id> {
        let class = self.symbol(depth)?;
        if matches!(self.input.peek(), Some(b'0' | b'@' | b';' | b':')) {
            return Err(self.input.fault("a class on a value that cannot have one"));
        }
        let id = self.value_with(has_variables, depth)?;
        if kind != SUBCLASS {
            self.tree.mark_unwritable("an object that is extended with a module");
            return Ok(id);
        }
        let inner = self.tree.relocate(id)?;
        self.tree[id] = Node::Map(vec![[Id::CLASS, class], [Id::VALUE, inner]]);
        Ok(self.tree.typed(id, Type::RubyObject(SUBCLASS)))
    }

    fn user_dump(&mut self, has_variables: bool, depth: usize) -> Result<Id> {
        let (class, data) = (self.symbol(depth)?, self.bytes()?);
        let mut entries =
            vec![[Id::CLASS, class], [Id::DATA, self.tree.typed_string(data, Type::Binary)?]];
        if has_variables {
            entries.extend(self.fields(depth)?);
        }
        let stored = self.tree.add_typed(Node::Map(entries), Type::RubyObject(USER_DUMP))?;
        let time = (self.tree.as_text(class) == Some("Time")).then(|| time(data)).flatten();
        let id = match time {
            Some(time) => self.tree.typed_string(time.as_bytes(), Type::StandsFor(stored))?,
            None => stored,
        };
        self.objects.push(id);
        Ok(id)
    }
}

/// `Time#_dump`: two little-endian words with the date and the time of day in UTC.
fn time(data: &[u8]) -> Option<String> {
    let bits = u64::from_le_bytes(data.try_into().ok()?);
    let part = |shift: u32, width: u32| bits >> shift & ((1 << width) - 1);
    let date =
        scalar::date(1900 + part(14, 16).cast_signed(), part(10, 4) as u8 + 1, part(5, 5) as u8);
    let clock = [part(0, 5), part(58, 6), part(52, 6)].map(|part| part as u8);
    (part(31, 1) == 1).then(|| format!("{date}T{}Z", scalar::time(clock, part(32, 20) * 1000)))
}

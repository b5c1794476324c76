//! PHP's `serialize`, and the sessions that are made of it.

use foldhash::HashSet;

use super::scalar;
use crate::decode::cursor::ByteCursor;
use crate::decode::decoded::Structure;
use crate::decode::error::Result;
use crate::decode::format::Format;
use crate::decode::limits::deeper;
use crate::decode::link::link;
use crate::decode::tree::{Entry, Id, Node, Tree, Type};

/// Longer property and session variable names are not looked into.
const MAX_NAME: usize = 256;
const REFERENCE: &str = "a PHP reference, or one object in two places";

/// The format, if the bytes start as only a serialized array, object or string does.
pub fn by_signature(bytes: &[u8]) -> Option<Format> {
    let (format, value) = split_session_name(bytes);
    let [kind, b':', rest @ ..] = value else {
        return None;
    };
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let opens = matches!(
        (kind, &rest[digits..]),
        (b'a', [b':', b'{', ..]) | (b'O' | b'C' | b'E' | b's', [b':', b'"', ..])
    );
    (digits > 0 && opens).then_some(format)
}

/// The format, if the bytes start and end as any serialized value does.
pub fn resembles(bytes: &[u8]) -> Option<Format> {
    if !matches!(bytes.last(), Some(b';' | b'}')) {
        return None;
    }
    let (format, value) = split_session_name(bytes);
    matches!(value, [b'N', b';', ..] | [_, b':', ..]).then_some(format)
}

fn split_session_name(bytes: &[u8]) -> (Format, &[u8]) {
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    match bytes.split_at(bytes.iter().take(MAX_NAME).take_while(is_name).count()) {
        ([_, ..], [b'|', value @ ..]) => (Format::PhpSession, value),
        _ => (Format::Php, bytes),
    }
}

pub fn parse(bytes: &[u8]) -> Result<Structure> {
    let mut parser = Parser { input: ByteCursor::new(bytes), ..Parser::default() };
    let root = parser.value(0)?;

    parser.finish(root)
}

/// Reads `name|value` pairs.
pub fn parse_session(bytes: &[u8]) -> Result<Structure> {
    let mut parser = Parser { input: ByteCursor::new(bytes), ..Parser::default() };
    let mut entries = Vec::new();
    while !parser.input.is_empty() {
        entries.push([parser.tree.string(parser.input.until(b'|')?)?, parser.value(1)?]);
    }
    let root = parser.tree.add(Node::Map(entries))?;
    parser.finish(root)
}

/// An array as `json_encode` would show it: a list if its keys count up from 0.
pub fn array(tree: &Tree, entries: Vec<Entry>) -> Node {
    if entries.iter().zip(0..).all(|(&[key, _], index)| tree.as_int(key) == Some(index)) {
        Node::List(entries.iter().map(|&[_, value]| value).collect())
    } else {
        Node::Map(entries)
    }
}

pub fn object(tree: &mut Tree, class: Id, mut properties: Vec<Entry>) -> Result<Node> {
    name_properties(tree, &mut properties)?;
    properties.insert(0, [Id::CLASS, class]);
    Ok(Node::Map(properties))
}

/// Takes `\0*\0` off protected names and `\0Class\0` off private ones. A private name that is
/// already taken becomes `Class::name`.
pub fn name_properties(tree: &mut Tree, properties: &mut [Entry]) -> Result<()> {
    let name_of = |key| tree.as_text(key).filter(|name| name.len() <= MAX_NAME);
    let names = || {
        properties.iter().enumerate().filter_map(|(index, &[key, _])| Some((index, name_of(key)?)))
    };
    let hidden: Vec<_> = names()
        .filter_map(|(index, name)| Some((index, name.strip_prefix('\0')?.split_once('\0')?)))
        .collect();
    if hidden.is_empty() {
        return Ok(());
    }
    let mut taken: HashSet<_> = names().map(|(_, name)| name).collect();
    let renamed = hidden.into_iter().rev().map(|(index, (class, name))| {
        (index, if taken.insert(name) { name.to_owned() } else { format!("{class}::{name}") })
    });
    for (index, name) in renamed.collect::<Vec<_>>() {
        let stored = Type::StandsFor(properties[index][0]);
        properties[index][0] = tree.typed_string(name.as_bytes(), stored)?;
    }
    Ok(())
}

#[derive(Default)]
struct Parser<'a> {
    input: ByteCursor<'a>,
    tree: Tree,
    /// Every value so far, which `r:` and `R:` count from 1.
    slots: Vec<Id>,
    has_references: bool,
    is_in_custom_data: bool,
}

impl<'a> Parser<'a> {
    fn finish(self, root: Id) -> Result<Structure> {
        self.input.finish()?;
        if self.has_references {
            link(self.tree, root)
        } else {
            Ok(Structure::new(self.tree, root))
        }
    }

    fn value(&mut self, depth: usize) -> Result<Id> {
        if self.input.skip(b"R:") {
            return self.slot();
        }
        let Some(kind @ (b'a' | b'O' | b'C')) = self.input.peek() else {
            let id = self.scalar()?;
            self.slots.push(id);
            return Ok(id);
        };
        let (id, depth) = (self.tree.add(Node::Null)?, deeper(depth)?);
        self.slots.push(id);
        self.input.expect(&[kind, b':'])?;
        self.tree[id] = if kind == b'a' {
            let entries = self.entries(depth)?;
            array(&self.tree, entries)
        } else {
            let class = self.string(b':')?;
            if kind == b'C' {
                return self.custom_object(id, class, depth);
            }
            let properties = self.entries(depth)?;
            object(&mut self.tree, class, properties)?
        };
        Ok(id)
    }

    fn scalar(&mut self) -> Result<Id> {
        let (unknown, start) = (self.input.fault("an unknown type"), self.input.rest());
        match self.input.take(2)? {
            b"N;" => self.tree.share(Id::NULL),
            b"b:" => self.tree.add(Node::Bool(self.input.number_until::<u8>(b';')? != 0)),
            b"i:" => self.tree.integer(self.input.number_until::<i128>(b';')?),
            b"d:" => scalar::float(&mut self.tree, self.input.until(b';')?),
            b"s:" => self.string(b';'),
            b"E:" => {
                let case = String::from_utf8_lossy(self.quoted(b';')?).replacen(':', "::", 1);
                let id = self.tree.text(&case)?;
                self.tree.keep_serialized(id, self.input.since(start))
            }
            b"r:" => self.slot(),
            _ => Err(unknown),
        }
    }

    fn slot(&mut self) -> Result<Id> {
        self.tree.mark_unwritable(REFERENCE);
        let number: usize = self.input.number_until(b';')?;
        self.has_references = true;
        self.tree.share(*self.input.referent(&self.slots, number.wrapping_sub(1))?)
    }

    fn string(&mut self, end: u8) -> Result<Id> {
        let bytes = self.quoted(end)?;
        self.tree.string(bytes)
    }

    fn quoted(&mut self, end: u8) -> Result<&'a [u8]> {
        self.enclosed(b"\"", &[b'"', end])
    }

    /// Reads a length, then that many bytes between `open` and `close`.
    #[inline]
    fn enclosed(&mut self, open: &[u8], close: &[u8]) -> Result<&'a [u8]> {
        let length = self.input.number_until(b':')?;
        self.input.expect(open)?;
        let bytes = self.input.take(length)?;
        self.input.expect(close)?;
        Ok(bytes)
    }

    fn entries(&mut self, depth: usize) -> Result<Vec<Entry>> {
        let count: usize = self.input.number_until(b':')?;
        self.input.expect(b"{")?;
        let mut entries = Vec::new();
        for _ in 0..count {
            let key = match self.input.peek() {
                _ if self.input.skip(b"s:") => {
                    self.quoted(b';').and_then(|name| self.tree.key(name))
                }
                None | Some(b'i' | b's') => self.scalar(),
                _ => Err(self.input.fault("a bad key")),
            };
            entries.push([key?, self.value(depth)?]);
        }
        self.input.expect(b"}")?;
        Ok(entries)
    }

    /// What a `Serializable` class wrote: mostly one more serialized value, whose slots count too.
    /// Only one level is tried, since each failure reads the data again.
    fn custom_object(&mut self, id: Id, class: Id, depth: usize) -> Result<Id> {
        let data = self.enclosed(b"{", b"}")?;
        let mut parsed = None;
        if !self.is_in_custom_data {
            let outer = std::mem::replace(&mut self.input, ByteCursor::new(data));
            self.is_in_custom_data = true;
            parsed = self.value(depth).ok().filter(|_| self.input.is_empty());
            self.is_in_custom_data = false;
            self.input = outer;
        }
        if [b";r:", b";R:"].iter().any(|reference| memchr::memmem::find(data, *reference).is_some())
        {
            // An edit before it would change the number of the value that it points to.
            self.tree.mark_unwritable(REFERENCE);
        }
        let data = self.tree.string(data)?;
        let stored = self.tree.add(Node::Map(vec![[Id::CLASS, class], [Id::DATA, data]]))?;
        self.tree[id] = Node::Map(vec![[Id::CLASS, class], [Id::DATA, parsed.unwrap_or(data)]]);
        Ok(self.tree.typed(id, Type::StandsFor(stored)))
    }
}

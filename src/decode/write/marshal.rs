//! Ruby's Marshal. Symbols are linked as Ruby links them; any other value is written in full.

use foldhash::HashMap;
use num_bigint::Sign;

use super::item::{Item, Output, big_integer, unwritable};
use crate::decode::error::{Fault, Result};
use crate::decode::parse::marshal::{
    OBJECT, STRUCT, SUBCLASS, USER_DUMP, USER_MARSHAL, VERSION, WITH_VARIABLES,
};
use crate::decode::tree::{Entry, Id, Type};

/// Marshal writes larger integers as bignums, whatever the machine.
const FIXNUMS: std::ops::Range<i64> = -(1 << 30)..1 << 30;

pub fn write(out: &mut Output, root: Id) -> Result<()> {
    out.put(&[VERSION]);
    Writer { out, symbols: HashMap::default() }.value(root, 0)
}

struct Writer<'a, 'o> {
    out: &'o mut Output<'a>,
    symbols: HashMap<&'a [u8], usize>,
}

impl<'a> Writer<'a, '_> {
    fn value(&mut self, id: Id, depth: usize) -> Result<()> {
        let (item, stored, depth) = self.out.item(id, depth)?;
        match item {
            Item::Null => self.byte(b'0'),
            Item::Bool(value) => self.byte(if value { b'T' } else { b'F' }),
            Item::Integer(digits) => self.integer(&digits)?,
            Item::Float(value) => {
                self.byte(b'f');
                self.bytes(format!("{value:?}").to_lowercase().as_bytes());
            }
            Item::String(name) if stored == Some(Type::Symbol) => self.symbol(name),
            Item::String(bytes) => self.string(None, bytes, stored),
            Item::List(members) if stored == Some(Type::Set) => self.set(members, depth)?,
            Item::List(items) => self.collection(b'[', items.len(), items, depth)?,
            Item::Map([[Id::CLASS, class], fields @ ..]) => {
                self.object(self.out.string(*class)?, fields, stored, depth)?;
            }
            Item::Map(entries) => {
                let kind = if let Some(Type::HashWithDefault(_)) = stored { b'}' } else { b'{' };
                self.collection(kind, entries.len(), entries.as_flattened(), depth)?;
                if let Some(Type::HashWithDefault(default)) = stored {
                    self.value(default, depth)?;
                }
            }
        }
        Ok(())
    }

    fn collection(&mut self, kind: u8, count: usize, items: &[Id], depth: usize) -> Result<()> {
        self.byte(kind);
        self.number(count as i64);
        items.iter().try_for_each(|&item| self.value(item, depth))
    }

    /// An object whose `@hash` has each member as a key, with `false` as its default.
    fn set(&mut self, members: &[Id], depth: usize) -> Result<()> {
        self.class(OBJECT, b"Set");
        self.number(1);
        self.symbol(b"@hash");
        self.collection(b'}', members.len(), &[], depth)?;
        for &member in members {
            self.value(member, depth)?;
            self.byte(b'T');
        }
        self.byte(b'F');
        Ok(())
    }

    fn object(
        &mut self,
        class: &'a [u8],
        fields: &[Entry],
        stored: Option<Type>,
        depth: usize,
    ) -> Result<()> {
        let Some(Type::RubyObject(kind)) = stored else {
            return Err(unwritable("an unknown kind of object"));
        };
        match (kind, fields) {
            (OBJECT | STRUCT, _) => {
                self.class(kind, class);
                self.fields(fields, depth)
            }
            (USER_MARSHAL, &[[Id::DATA, data]]) => {
                self.class(kind, class);
                self.value(data, depth)
            }
            (USER_DUMP, [[Id::DATA, data], variables @ ..]) => {
                self.out.bytes.extend((!variables.is_empty()).then_some(WITH_VARIABLES));
                self.class(kind, class);
                self.bytes(self.out.string(*data)?);
                if variables.is_empty() { Ok(()) } else { self.fields(variables, depth) }
            }
            (SUBCLASS, &[[Id::VALUE, inner]]) => match self.out.item(inner, depth)? {
                (Item::String(bytes), stored, _) => {
                    self.string(Some(class), bytes, stored);
                    Ok(())
                }
                (Item::List(_) | Item::Map(_), ..) => {
                    self.class(kind, class);
                    self.value(inner, depth)
                }
                _ => Err(Fault::invalid("this object's $value must stay a string, list or map")),
            },
            _ => Err(unwritable("an object without just its $data or $value")),
        }
    }

    fn fields(&mut self, fields: &[Entry], depth: usize) -> Result<()> {
        self.number(fields.len() as i64);
        for &[name, value] in fields {
            self.symbol(self.out.string(name)?);
            self.value(value, depth)?;
        }
        Ok(())
    }

    fn class(&mut self, kind: u8, name: &'a [u8]) {
        self.byte(kind);
        self.symbol(name);
    }

    fn string(&mut self, class: Option<&'a [u8]>, bytes: &[u8], stored: Option<Type>) {
        let has_encoding = stored != Some(Type::Binary);
        self.out.bytes.extend(has_encoding.then_some(WITH_VARIABLES));
        class.into_iter().for_each(|class| self.class(SUBCLASS, class));
        self.byte(b'"');
        self.bytes(bytes);
        if has_encoding {
            self.encoding(stored != Some(Type::Ascii) || !bytes.is_ascii());
        }
    }

    fn encoding(&mut self, is_utf8: bool) {
        self.number(1);
        self.symbol(b"E");
        self.byte(if is_utf8 { b'T' } else { b'F' });
    }

    fn symbol(&mut self, name: &'a [u8]) {
        if let Some(&index) = self.symbols.get(name) {
            self.byte(b';');
            return self.number(index as i64);
        }
        self.symbols.insert(name, self.symbols.len());
        let is_utf8 = !name.is_ascii() && str::from_utf8(name).is_ok();
        self.out.bytes.extend(is_utf8.then_some(WITH_VARIABLES));
        self.byte(b':');
        self.bytes(name);
        if is_utf8 {
            self.encoding(true);
        }
    }

    fn integer(&mut self, digits: &str) -> Result<()> {
        if let Some(small) = digits.parse().ok().filter(|small| FIXNUMS.contains(small)) {
            self.byte(b'i');
            self.number(small);
            return Ok(());
        }
        let (sign, mut magnitude) = big_integer(digits)?.to_bytes_le();
        magnitude.resize(magnitude.len().next_multiple_of(2), 0);
        self.out.put(&[if sign == Sign::Minus { b"l-" } else { b"l+" }]);
        self.number(magnitude.len() as i64 / 2);
        self.out.put(&[&magnitude]);
        Ok(())
    }

    fn number(&mut self, value: i64) {
        if (-123..=122).contains(&value) {
            return self.byte((value + 5 * value.signum()) as u8);
        }
        let width = (1..4).find(|width| matches!(value >> (8 * width), 0 | -1)).unwrap_or(4);
        self.out.put(&[&[(width * value.signum()) as u8], &value.to_le_bytes()[..width as usize]]);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as i64);
        self.out.put(&[bytes]);
    }

    fn byte(&mut self, byte: u8) {
        self.out.bytes.push(byte);
    }
}

//! The descriptions of classes, which say how to read their objects.

use std::rc::Rc;

use super::text::read_text;
use super::{CLASS_DESCRIPTION, Handle, NULL, PROXY_DESCRIPTION, Parser, REFERENCE};
use crate::decode::error::{Fault, Result};
use crate::decode::limits::deeper;
use crate::decode::tree::Id;

/// A class and its superclasses. Each object walks them all, even where they have no fields.
const MAX_LINEAGE: usize = 64;

const HAS_WRITE_METHOD: u8 = 0x01;
const EXTERNALIZABLE: u8 = 0x04;

pub struct Class {
    pub name: String,
    pub name_id: Id,
    flags: u8,
    pub fields: Vec<Field>,
    /// The superclasses, topmost first.
    ancestors: Vec<Rc<Class>>,
}

impl Class {
    pub fn has_custom_data(&self) -> bool {
        self.flags & (HAS_WRITE_METHOD | EXTERNALIZABLE) != 0
    }

    /// The classes that wrote a part of its objects, topmost first.
    pub fn writers(self: &Rc<Self>) -> impl Iterator<Item = &Rc<Self>> {
        // `writeExternal` speaks for the superclasses too.
        let ancestors = if self.flags & EXTERNALIZABLE == 0 { &self.ancestors[..] } else { &[] };
        let lineage = ancestors.iter().chain([self]);
        lineage.filter(|class| class.has_custom_data() || !class.fields.is_empty())
    }
}

pub struct Field {
    pub name: Id,
    /// `Class.name`, for when a subclass has a field of the same name.
    pub qualified_name: Id,
    pub type_code: u8,
}

impl Parser<'_> {
    pub fn class(&mut self, depth: usize) -> Result<Rc<Class>> {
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
}

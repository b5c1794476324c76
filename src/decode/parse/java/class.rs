//! The descriptions of classes, which say how to read their objects.

use std::rc::Rc;

use crate::decode::tree::Id;

const HAS_WRITE_METHOD: u8 = 0x01;
const EXTERNALIZABLE: u8 = 0x04;

#[derive(Default)]
pub struct Class {
    pub name: String,
    pub name_id: Id,
    pub flags: u8,
    pub fields: Vec<Field>,
    /// The superclasses, topmost first.
    pub ancestors: Vec<Rc<Class>>,
}

impl Class {
    pub fn has_custom_data(&self) -> bool {
        self.flags & (HAS_WRITE_METHOD | EXTERNALIZABLE) != 0
    }

    /// The classes that wrote a part of its objects, topmost first.
    pub fn writers(self: &Rc<Self>) -> impl Iterator<Item = &Rc<Self>> {
        // `writeExternal` also writes the superclasses' part.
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

/// The part of an object that its class or one superclass wrote.
pub struct Part<'a> {
    pub class: Rc<Class>,
    pub values: Vec<Id>,
    pub custom: Vec<CustomData<'a>>,
}

/// What a class's own `writeObject` or `writeExternal` wrote.
pub enum CustomData<'a> {
    Block(&'a [u8]),
    Value(Id),
}

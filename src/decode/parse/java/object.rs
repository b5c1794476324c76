//! An object, put together from the parts that its class and superclasses wrote.

use std::rc::Rc;

use foldhash::HashSet;

use super::class::Class;
use super::{Content, Handle, Parser, jdk};
use crate::decode::error::Result;
use crate::decode::tree::{Entry, Id, Node};

/// The part of an object that one class of its lineage wrote.
pub struct Part<'a> {
    pub class: Rc<Class>,
    pub values: Vec<Id>,
    pub(super) custom: Vec<Content<'a>>,
}

impl<'a> Parser<'a> {
    pub fn object(&mut self, depth: usize) -> Result<Id> {
        self.input.byte()?;
        let class = self.class(depth)?;
        let id = self.tree.add(Node::Null)?;
        let handle = self.reserve(id);
        let mut parts = Vec::new();
        for writer in class.writers() {
            parts.push(self.part(writer, depth)?);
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
}

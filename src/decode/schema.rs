//! Protobuf schemas, from a `.proto` file or a descriptor set.

use std::fs;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use itertools::Itertools;
use prost_reflect::{DescriptorPool, MessageDescriptor};

use super::text::as_clean_text;

#[derive(Debug)]
pub struct Schema {
    source: Vec<u8>,
    pool: DescriptorPool,
}

/// Kept until the process ends, so that a script which names one file on each line compiles it once.
static LOADED: Mutex<Vec<&'static Schema>> = Mutex::new(Vec::new());

impl Schema {
    /// Imports are looked for in the file's folder and each one above it.
    pub fn load(path: &Path) -> Result<&'static Self, String> {
        let unreadable = |error| format!("cannot read {}: {error}", path.display());
        let source = fs::read(path).map_err(unreadable)?;
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(schema) = loaded.iter().find(|schema| schema.source == source) {
            return Ok(schema);
        }
        let pool = if as_clean_text(&source).is_some() {
            compile(&path.canonicalize().map_err(unreadable)?).map_err(|error| format!("{error:?}"))
        } else {
            DescriptorPool::decode(&source[..]).map_err(|error| {
                format!("{} is neither a .proto file nor a descriptor set: {error}", path.display())
            })
        }?;
        let schema = Box::leak(Box::new(Self { source, pool }));
        loaded.push(schema);
        Ok(schema)
    }

    /// The type with this full name, or the only one whose name ends so. A schema of one type needs no name.
    pub(super) fn message(&self, name: Option<&str>) -> Result<MessageDescriptor, String> {
        if let Some(message) = name.and_then(|name| self.pool.get_message_by_name(name)) {
            return Ok(message);
        }
        let is_own = |message: &MessageDescriptor| {
            !message.is_map_entry() && message.package_name() != "google.protobuf"
        };
        let all: Vec<_> = self.pool.all_messages().filter(is_own).collect();
        let named = all.iter().filter(|message| name.is_none_or(|name| message.name() == name));
        named.exactly_one().cloned().map_err(|_| {
            let names = all.iter().take(20).map(MessageDescriptor::full_name).join(", ");
            format!("--message must name one of the schema's types: {names}")
        })
    }
}

fn compile(path: &Path) -> Result<DescriptorPool, protox::Error> {
    let mut compiler = protox::Compiler::new(path.ancestors().skip(1))?;
    Ok(compiler.open_file(path)?.descriptor_pool())
}

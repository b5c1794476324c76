//! A decoded value: its layers and its content.

use foldhash::HashMap;
use itertools::Itertools;

use super::tree::{Id, Tree};
use super::wrap::layer::Layer;
use crate::syntax::format_size;

/// What a stored value holds, and the layers it was wrapped in.
#[derive(Debug)]
pub struct Decoded {
    /// Outermost first. The last one of a structure is its serialization.
    pub(super) layers: Vec<Layer>,
    pub(super) stored_size: usize,
    pub(super) unpacked_size: usize,
    pub(super) content: Content,
}

#[derive(Debug)]
pub enum Content {
    /// Text that may also spell a JSON scalar, such as `42`.
    Text(String),
    /// Text that the client or the user declared to be a string.
    String(String),
    Binary(Vec<u8>),
    Structure(Structure),
    /// A picture's format and dimensions, as a name and as data.
    Picture(String, Structure),
}

/// A finished tree: without cycles, and within the limit on depth.
#[derive(Debug)]
pub struct Structure {
    pub tree: Tree,
    pub root: Id,
    /// The first bytes of the serialized form, which hold its version.
    pub header: [u8; 4],
    /// What was before and after JSON: a byte order mark and white space.
    pub margins: Option<Box<[String; 2]>>,
    /// What is shown in the place of the strings that hold encoded values themselves.
    pub nested: HashMap<Id, Decoded>,
}

impl Structure {
    pub fn new(tree: Tree, root: Id) -> Self {
        Self { tree, root, header: [0; 4], margins: None, nested: HashMap::default() }
    }
}

impl Decoded {
    /// Whether the stored bytes are text that is best shown as it is.
    pub fn is_plain_text(&self) -> bool {
        self.layers.is_empty() && matches!(self.content, Content::Text(_) | Content::String(_))
    }

    /// Whether the stored bytes are binary data in no known format.
    pub fn is_opaque(&self) -> bool {
        self.layers.is_empty() && matches!(self.content, Content::Binary(_))
    }

    /// The layers from the outside in, such as `zlib → PHP serialize`.
    pub fn layer_names(&self) -> String {
        let innermost = match &self.content {
            Content::Text(_) | Content::String(_) => Some("text".into()),
            Content::Binary(_) => Some("binary data".into()),
            Content::Picture(name, _) => Some(name.clone()),
            Content::Structure(_) => self.unwrapped().map(Self::layer_names),
        };
        let layers = self.layers.iter().map(|layer| layer.label().to_owned());
        layers.chain(innermost).join(" → ")
    }

    /// The layers and sizes, such as `zlib → PHP serialize, 1.2 kB → 6.0 kB`.
    pub fn headline(&self) -> String {
        let size = |bytes: usize| format_size(bytes as u64);
        let (names, stored) = (self.layer_names(), size(self.stored_size));
        if self.layers.iter().any(|layer| layer.format.is_compression()) {
            format!("{names}, {stored} → {}", size(self.unpacked_size))
        } else {
            format!("{names}, {stored}")
        }
    }

    /// The value inside, if this one is nothing but a string that holds it.
    pub(super) fn unwrapped(&self) -> Option<&Self> {
        let Content::Structure(structure) = &self.content else { return None };
        structure.nested.get(&structure.root)
    }
}

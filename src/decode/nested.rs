//! Decodes the strings inside a value. They share the limits of the value as a whole.

use super::decoded::{Content, Decoded, Structure};
use super::error::{DecodeError, Result};
use super::guess::{Guesser, OnDamage};
use super::limits::{Limit, MAX_LAYERS, MAX_VALUES, deeper};
use super::parse::{json, php};
use super::text::as_clean_text;
use super::tree::{Id, Node, Tree};
use super::wrap::base64;

const RAILS_ENTRY: &str = "ActiveSupport::Cache::Entry";

/// Which strings are decoded. With `--charset`, so is every string that is not UTF-8.
#[derive(Clone, Copy, PartialEq)]
pub enum Strings {
    None,
    /// A string that is the whole value, and the compressed value of a Rails cache entry.
    Wrappers,
    All,
}

pub fn open(decoded: &mut Decoded, strings: Strings, guesser: Guesser) -> Result<(), DecodeError> {
    let guesser = Guesser { flags: None, message: None, on_damage: OnDamage::KeepBytes, ..guesser };
    Opener { guesser, strings, values: 0 }.open(decoded, 0, 0).map_err(|fault| DecodeError {
        layers: decoded.layers.iter().map(|layer| layer.format).collect(),
        fault,
    })
}

/// A quick test that rules out most ordinary text: false only if nothing would be decoded.
pub fn may_be_encoded(text: &str) -> bool {
    let bytes = text.as_bytes();
    matches!(bytes, [..b' ' | b'"', ..])
        || json::starts_container(text)
        || php::by_signature(bytes).or_else(|| php::resembles(bytes)).is_some()
        || bytes.ends_with(b".") && bytes.contains(&b'\n')
        || base64::resembles(bytes)
}

struct Opener<'a> {
    guesser: Guesser<'a>,
    strings: Strings,
    /// In all trees so far.
    values: usize,
}

impl Opener<'_> {
    /// `depth` is that of the value's root, and `level` counts the strings around it.
    fn open(&mut self, decoded: &mut Decoded, depth: usize, level: usize) -> Result<()> {
        let Content::Structure(Structure { tree, root, nested, .. }) = &mut decoded.content else {
            return Ok(());
        };
        self.values += tree.node_count();
        if self.values > MAX_VALUES {
            return Err(Limit::Values.into());
        }
        let wrapper = (self.strings != Strings::None).then(|| wrapper(tree, *root)).flatten();
        if self.strings != Strings::All
            && self.guesser.charset.is_none()
            && wrapper.is_none()
            && level == 0
        {
            return Ok(());
        }
        let mut found = Vec::new();
        let is_wanted = |id: Id| match tree[id] {
            Node::Bytes(_) if self.guesser.charset.is_some() => true,
            _ if self.strings != Strings::All && wrapper != Some(id) => false,
            _ => tree
                .as_bytes(id)
                .is_some_and(|bytes| as_clean_text(bytes).is_none_or(may_be_encoded)),
        };
        collect(tree, *root, depth, &is_wanted, &mut found)?;
        for (id, depth) in found {
            let bytes = tree.as_bytes(id).unwrap_or_default();
            let before = self.guesser.budget.left();
            // A shared string is decoded for each place, so that each counts against the limits.
            let mut inner = self.guesser.decode(bytes, None).map_err(|error| error.fault)?;
            if inner.layers.is_empty() {
                continue;
            }
            if level >= MAX_LAYERS {
                return Err(Limit::Layers.into());
            }
            if before == self.guesser.budget.left() {
                self.guesser.budget.spend(bytes.len())?;
            }
            self.open(&mut inner, depth, level + 1)?;
            nested.insert(id, inner);
        }
        Ok(())
    }
}

/// The string that holds the whole of a value, if there is one.
pub fn wrapper(tree: &Tree, root: Id) -> Option<Id> {
    let Some([[Id::CLASS, class], fields @ ..]) = tree.as_map(root) else {
        return tree.as_bytes(root).map(|_| root);
    };
    let field = |name| fields.iter().find(|&&[key, _]| tree.as_text(key) == Some(name));
    let is_compressed = tree.as_text(*class) == Some(RAILS_ENTRY) && field("@compressed").is_some();
    field("@value").filter(|_| is_compressed).map(|&[_, value]| value)
}

/// Lists the wanted strings with their depths. Keys that are text stay as they are.
fn collect(
    tree: &Tree,
    id: Id,
    depth: usize,
    is_wanted: &impl Fn(Id) -> bool,
    found: &mut Vec<(Id, usize)>,
) -> Result<()> {
    if is_wanted(id) {
        found.push((id, depth));
    }
    let is_map = tree.as_map(id).is_some();
    for (position, &child) in tree.children(id).iter().enumerate() {
        if !(is_map && position % 2 == 0 && tree.as_text(child).is_some()) {
            collect(tree, child, deeper(depth)?, is_wanted, found)?;
        }
    }
    Ok(())
}

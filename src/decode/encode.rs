//! JSON into the formats that applications read. What would not survive is refused.

use std::str::FromStr;

use foldhash::HashSet;

use super::decoded::{Content, Structure};
use super::decoding::decode;
use super::error::{Fault, Result};
use super::format::{Format, position_of};
use super::parse::json;
use super::tree::{Id, Tree};
use super::write::serialize;

/// What `--encode` accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Json,
    Msgpack,
    Php,
}

impl Encoding {
    pub const NAMES: &[&str] = &["json", "msgpack", "php"];

    fn format(self) -> Format {
        match self {
            Self::Json => Format::Json,
            Self::Msgpack => Format::Msgpack,
            Self::Php => Format::Php,
        }
    }

    /// What a stored value is, if its application would not expect this encoding in its place.
    pub fn conflict_with(self, stored: &[u8], flags: Option<u32>) -> Option<String> {
        let Ok(decoded) = decode(stored, flags, None) else {
            return Some("a value that cannot be decoded".into());
        };
        let is_compatible = match decoded.layers[..] {
            // A short value has too little evidence for a guess, but may still be in this format.
            [] if matches!(decoded.content, Content::Binary(_)) => {
                decode(stored, flags, Some(self.format()))
                    .is_ok_and(|named| named.layers.len() == 1)
            }
            [] => decoded.is_plain_text(),
            [ref only] => only.format == self.format() && decoded.unwrapped().is_none(),
            _ => false,
        };
        (!is_compatible).then(|| decoded.layer_names())
    }
}

impl FromStr for Encoding {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        position_of(name, Self::NAMES)
            .map(|position| [Self::Json, Self::Msgpack, Self::Php][position])
    }
}

/// Checks `json` and returns it in `encoding`, with its keys in their order.
pub fn encode(json: &[u8], encoding: Encoding) -> Result<Vec<u8>> {
    let text = as_utf8(json)?;
    if encoding == Encoding::Json {
        return json::check(text).map(Vec::from).map_err(bad_json);
    }
    let structure = parse_json(text)?;
    serialize(encoding.format(), &structure, structure.root)
}

pub(super) fn as_utf8(text: &[u8]) -> Result<&str> {
    str::from_utf8(text).map_err(|_| Fault::invalid("the value is not UTF-8; save it as UTF-8"))
}

fn bad_json(fault: Fault) -> Fault {
    let problem =
        if fault.is_limit() { "the JSON is past a limit" } else { "the value is not JSON" };
    Fault::invalid(format_args!("{problem}: {fault}"))
}

/// Reads JSON that is to be stored. It refuses an object that has a key twice.
pub(super) fn parse_json(text: &str) -> Result<Structure> {
    let structure = json::parse_exactly(text).map_err(bad_json)?;
    check_keys(&structure.tree, structure.root).map(|()| structure)
}

fn check_keys(tree: &Tree, id: Id) -> Result<()> {
    let mut seen = HashSet::default();
    let mut keys = tree.as_map(id).into_iter().flatten().filter_map(|&[key, _]| tree.as_text(key));
    if let Some(key) = keys.find(|&key| !seen.insert(key)) {
        let problem = format!("the key {key:?} appears twice in one object; remove one");
        return Err(Fault::invalid(problem));
    }
    tree.children(id).iter().try_for_each(|&child| check_keys(tree, child))
}

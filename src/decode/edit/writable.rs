//! Decides, before anything is edited, whether a value can be stored again.

use crate::decode::decoded::{Content, Decoded, Structure};
use crate::decode::error::{Fault, Result};
use crate::decode::nested::wrapper;
use crate::decode::parse::parse;
use crate::decode::tree::Id;
use crate::decode::wrap::layer::Layer;
use crate::decode::wrap::wrap;
use crate::decode::write::serialize;

/// Writes the unchanged value as a trial. A string inside it is checked only when it is changed,
/// unless it holds the whole value.
pub fn check(decoded: &Decoded) -> Result<()> {
    let structure = match &decoded.content {
        Content::Text(text) | Content::String(text) => {
            return wrap(&decoded.layers, text.clone().into()).map(drop);
        }
        Content::Binary(_) => return Ok(()),
        Content::Picture(..) => return Err(Fault::invalid("it is a picture")),
        Content::Structure(structure) => structure,
    };
    let whole = wrapper(&structure.tree, structure.root).and_then(|id| structure.nested.get(&id));
    whole.map_or(Ok(()), check)?;
    wrap(&decoded.layers, serialize_checked(&decoded.layers, structure, structure.root)?).map(drop)
}

/// Serializes a node in the format of the innermost layer, and checks that it can be read back.
pub fn serialize_checked(layers: &[Layer], structure: &Structure, root: Id) -> Result<Vec<u8>> {
    let format = layers.last().ok_or_else(|| Fault::invalid("it has no serialization"))?.format;
    let bytes = serialize(format, structure, root)?;
    let invalid = |fault| format!("the result would not be valid as {}: {fault}", format.label());
    parse(format, &bytes, None).map_err(|fault| Fault::invalid(invalid(fault)))?;
    Ok(bytes)
}

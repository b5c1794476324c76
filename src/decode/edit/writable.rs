//! Decides, before anything is edited, whether a value can be stored again.

use crate::decode::decoded::{Content, Decoded, Structure};
use crate::decode::error::{Fault, Result};
use crate::decode::parse::parse;
use crate::decode::tree::Id;
use crate::decode::wrap::layer::Layer;
use crate::decode::wrap::wrap;
use crate::decode::write::serialize;

/// Writes the unchanged value as a trial. A nested string that cannot be written is left closed
/// if `may_close`, and is otherwise a reason to refuse.
pub fn check(decoded: &mut Decoded, may_close: bool) -> Result<()> {
    let inner = match &mut decoded.content {
        Content::Text(text) | Content::String(text) => text.clone().into_bytes(),
        Content::Binary(_) => return Err(Fault::invalid("it is binary data in no known format")),
        Content::Picture(..) => return Err(Fault::invalid("it is a picture")),
        Content::Structure(structure) => {
            if may_close {
                structure.nested.retain(|_, inner| check(inner, true).is_ok());
            } else {
                structure.nested.values_mut().try_for_each(|inner| check(inner, false))?;
            }
            serialize_checked(&decoded.layers, structure, structure.root)?
        }
    };
    wrap(&decoded.layers, inner).map(drop)
}

/// Serializes a node in the format of the innermost layer, and checks that it can be read back.
pub fn serialize_checked(layers: &[Layer], structure: &Structure, root: Id) -> Result<Vec<u8>> {
    let format = layers.last().ok_or_else(|| Fault::invalid("it has no serialization"))?.format;
    let bytes = serialize(format, structure, root)?;
    let invalid = |fault| format!("the result would not be valid as {}: {fault}", format.label());
    parse(format, &bytes, None).map_err(|fault| Fault::invalid(invalid(fault)))?;
    Ok(bytes)
}

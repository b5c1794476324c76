//! Pictures, named with their dimensions.

use crate::decode::decoded::{Content, Structure};
use crate::decode::error::{Fault, Result};
use crate::decode::tree::Tree;

/// Goes by the whole signature: `imagesize` alone would take any text that starts with `GIF8`.
pub fn kind(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("PNG"),
        [0xff, 0xd8, 0xff, 0xc0..=0xfe, ..] => Some("JPEG"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("GIF"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("WebP"),
        _ => None,
    }
}

pub fn parse(bytes: &[u8]) -> Result<Content> {
    let kind = kind(bytes).ok_or_else(|| Fault::invalid("it is not PNG, JPEG, GIF or WebP"))?;
    let size = imagesize::blob_size(bytes)
        .map_err(|_| Fault::invalid(format_args!("the {kind} header is damaged")))?;
    let mut tree = Tree::default();
    let fields = [
        ("format", tree.text(kind)?),
        ("width", tree.integer(size.width as u64)?),
        ("height", tree.integer(size.height as u64)?),
    ];
    let root = tree.record(None, &fields)?;
    let name = format!("{kind} picture {}×{}", size.width, size.height);
    Ok(Content::Picture(name, Structure::new(tree, root)))
}

//! Stored values as data: compression is peeled off, then one parser builds the common tree.
//!
//! `guess` chooses the layers, `compression` and `parse` read them, and `show` writes the tree.
//! Values are untrusted: nothing is executed, and `limits` bounds the work that one can cause.

mod compression;
mod encode;
mod error;
mod flags;
mod format;
mod guess;
mod limits;
mod link;
mod lzf;
mod parse;
mod reader;
mod show;
mod tree;

use std::io::{self, BufWriter, Write};

pub use encode::{EncodeError, Encoding, encode};
pub use error::DecodeError;
pub use format::Format;
pub use guess::decode;
pub use show::hex::write_hex_dump;

use tree::Document;

/// How stored values are shown, where the user says.
#[derive(Clone, Copy, Debug)]
pub enum ValueView {
    Hex,
    /// In the given format, or else the one that the bytes suggest.
    Decoded(Option<Format>),
}

/// What a stored value holds, and the layers it was wrapped in.
#[derive(Debug)]
pub struct Decoded {
    /// Outermost first.
    layers: Vec<Format>,
    stored_size: usize,
    unpacked_size: usize,
    content: Content,
}

#[derive(Debug)]
enum Content {
    /// Text that may also spell a JSON scalar, such as `42`.
    Text(String),
    /// Text that the client or the user declared to be a string.
    String(String),
    Binary(Vec<u8>),
    Document(Document),
    /// A picture's format and dimensions, as a name and as data.
    Picture(String, Document),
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

    /// The layers and sizes, such as `zlib → PHP serialize, 1.2 kB → 6.0 kB`.
    pub fn headline(&self) -> String {
        let innermost = match self.content {
            Content::Text(_) | Content::String(_) => Some("text"),
            Content::Binary(_) => Some("binary data"),
            Content::Picture(ref name, _) => Some(name.as_str()),
            Content::Document(_) => None,
        };
        let layers = self.layers.iter().map(|layer| layer.label());
        let names = layers.chain(innermost).collect::<Vec<_>>().join(" → ");
        let [stored, unpacked] = [self.stored_size, self.unpacked_size].map(show::size);
        if self.layers.iter().any(|layer| layer.is_compression()) {
            format!("{names}, {stored} → {unpacked}")
        } else {
            format!("{names}, {stored}")
        }
    }

    /// Writes one line of valid JSON, without a newline.
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        buffered(out, |out| show::json::write(&self.content, out))
    }

    /// Writes the indented, coloured view as whole lines, and returns whether `max_lines` cut it.
    pub fn write_tree(&self, out: &mut impl Write, max_lines: usize) -> io::Result<bool> {
        buffered(out, |out| show::write_tree(&self.content, out, max_lines))
    }

    /// A terminal-safe summary of at most `max_chars` characters, which ends in `…` when cut.
    pub fn one_line(&self, max_chars: usize) -> String {
        show::one_line(&self.content, max_chars)
    }
}

/// Gathers the renderers' many small writes, and leaves flushing `out` to its owner.
fn buffered<W: Write, T>(
    out: W,
    write: impl FnOnce(&mut BufWriter<W>) -> io::Result<T>,
) -> io::Result<T> {
    let mut out = BufWriter::with_capacity(64 * 1024, out);
    let result = write(&mut out)?;
    out.into_inner()?;
    Ok(result)
}

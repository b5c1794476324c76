//! One layer of a stored value, with all that is needed to write it again.

use crate::decode::format::Format;

#[derive(Debug)]
pub struct Layer {
    pub format: Format,
    pub framing: Framing,
}

/// A wrapper's framing, and the bytes inside it.
pub type Unwrapped = (Framing, Vec<u8>);

/// Which of a format's variants a value uses.
#[derive(Clone, Debug, PartialEq)]
pub enum Framing {
    None,
    /// The decompressed size in 4 bytes, then the data.
    LittleEndianSize,
    BigEndianSize,
    /// A checksum of the size, the size, then the data.
    Phpredis,
    /// The stream format of LZ4 or snappy.
    Frame,
    /// MessagePack-CSharp's `Lz4Block`.
    CsharpBlock,
    /// MessagePack-CSharp's `Lz4BlockArray`.
    CsharpBlockArray,
    /// These bytes, then the data.
    Header(Vec<u8>),
    Charset {
        encoding: &'static encoding_rs::Encoding,
        has_bom: bool,
    },
    Base64 {
        is_url_safe: bool,
        is_padded: bool,
    },
}

impl Layer {
    pub fn label(&self) -> &'static str {
        match self.framing {
            Framing::Charset { encoding, .. } => encoding.name(),
            _ => self.format.label(),
        }
    }
}

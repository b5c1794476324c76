//! Stored values as data: the wrappers come off, then one parser builds the common tree.
//!
//! `guess` chooses the layers, `wrap` and `parse` read them, `show` prints the tree and `write`
//! serializes it. Values are untrusted: nothing is executed, and `limits` bounds the work.

mod cursor;
mod decoded;
mod decoding;
mod edit;
mod encode;
mod error;
mod flags;
mod format;
mod guess;
mod limits;
mod link;
mod nested;
mod parse;
mod pointer;
mod schema;
mod search;
mod show;
mod text;
mod tree;
mod wrap;
mod write;

pub use decoded::Decoded;
pub use decoding::{Decoding, ValueView, decode, decode_name, decode_preview};
pub use edit::{Assigned, Editable, is_body_name};
pub use encode::{Encoding, encode};
pub use error::{DecodeError, Fault as EncodeError};
pub use format::Format;
pub use schema::Schema;
pub use search::Piece;
pub use show::hex::write_hex_dump;
pub use show::json::JsonAllowance;
pub use wrap::charset::Charset;

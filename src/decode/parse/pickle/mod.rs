//! Python's pickle, protocols 0 to 5. The opcodes build tree nodes, and never call anything.

mod literal;
mod machine;
mod objects;
pub mod opcode;

pub use machine::{has_signature, parse, resembles_binary_protocol, resembles_text_protocol};

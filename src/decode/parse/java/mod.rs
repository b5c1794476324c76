//! Java's serialization stream. Classes are read as descriptions, and never loaded.

mod class;
mod jdk;
mod object;
mod parser;
mod text;
mod time;

pub use parser::{MAGIC, parse};

//! A stored value as text to edit, and the edited text as a value of the same serialization.
//!
//! The edited JSON is merged into the tree that was read. What is unchanged keeps its node, and
//! with it the type that JSON does not show.

mod align;
mod assign;
mod collection;
mod content_length;
mod editable;
mod indent;
mod merge;
mod open;
mod python;
mod writable;

pub use content_length::is_body_name;
pub use editable::{Assigned, Editable};

//! Tools that look inside a cache, and change keys in bulk.

use super::Group;

pub const GROUP: Group = Group { title: "Inspecting", tools: &[] };

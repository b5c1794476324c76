//! Tools that move and compare data.

use super::Group;

pub const GROUP: Group = Group { title: "Moving data", tools: &[] };

//! Caching patterns for the shell, and the load test.

use super::Group;

pub const GROUP: Group = Group { title: "Caching and load", tools: &[] };

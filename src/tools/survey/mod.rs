//! Tools that look inside a cache, and change keys in bulk.

mod cells;
mod findings;
mod keys;
mod selection;
mod stats;

use super::{Group, Tool};

pub const GROUP: Group = Group {
    title: "Inspecting",
    tools: &[
        Tool::new::<keys::Keys>("keys", &["keys session:*", "keys --long --sort size --limit 5"]),
        Tool::new::<stats::Stats>("stats", &["stats", "stats all"]),
    ],
};

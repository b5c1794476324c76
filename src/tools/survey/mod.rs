//! Tools that look inside a cache, and change keys in bulk.

mod analyze;
mod bulk;
mod cells;
mod census;
mod dashboard;
mod drawing;
mod filters;
mod findings;
mod hot;
mod inspect;
mod keys;
mod monitor;
mod prefixes;
mod report;
mod rows;
mod sampler;
mod screen;
mod section;
mod seen;
mod segments;
mod stats;
mod top;
mod traffic;
mod walk;
mod withheld;

use super::{Group, Tool};

pub const GROUP: Group = Group {
    title: "Inspecting",
    tools: &[
        Tool::new::<keys::Keys>("keys", &["keys 'session:*'", "keys --long --sort size --limit 5"]),
        Tool::new::<inspect::Inspect>("inspect", &["inspect profile:1"]),
        Tool::new::<analyze::Analyze>("analyze", &["analyze", "analyze 'session:*' --top 3"]),
        Tool::new::<bulk::Delete>("delete", &["delete --match 'session:*' --dry-run"])
            .triggered_by("--match")
            .writing(),
        Tool::new::<bulk::Expire>("expire", &["expire --match 'stock:*' --no-ttl 1d --yes"])
            .triggered_by("--match")
            .writing(),
        Tool::new::<stats::Stats>("stats", &["stats", "stats all"]),
        Tool::new::<top::Top>("top", &["top --interval 200ms --count 2 --json"])
            .timing_out_after(top::TIMEOUT),
        Tool::new::<monitor::Monitor>("monitor", &["monitor --match 'session:*' --for 1s"]),
        Tool::new::<hot::Hot>("hot", &["hot --for 1s"]),
    ],
};

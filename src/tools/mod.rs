//! Jobs of many requests, each written once for every store. A tool is a file or folder under its
//! own name, and a row in `GROUPS`.

mod analyze;
mod bench;
mod bulk;
pub mod cells;
pub mod clients;
mod config_diff;
mod context;
mod decode;
mod delete_near;
mod diff;
pub mod doctor;
pub mod each_node;
mod edit;
mod export;
mod fetch;
mod findings;
pub mod grep;
pub mod hot;
mod import;
mod inspect;
mod key_set;
mod keys;
mod listing;
mod locate;
mod metrics;
mod monitor;
mod near_cache;
pub mod nodes;
mod pace;
pub mod prefixes;
mod profiles;
mod records;
mod rename;
mod selection;
pub mod slow;
mod snapshot;
mod stats;
mod tool;
pub mod top;
mod traffic;
mod transfer;

use std::time::Duration;

pub use crate::render::Progress;
pub use context::{Context, Stdin, confirm};
pub use pace::Pace;
pub use tool::{Job, Tool};

/// Short, so that a probe reports a node that hangs before it is itself timed out.
const NODE_TIMEOUT: Duration = Duration::from_secs(5);

/// In the order that help lists them.
pub const GROUPS: &[Group] = &[
    Group {
        title: "What is stored?",
        tools: &[
            Tool::new::<keys::Keys>("keys", &["keys 'session:*'", "keys --long --sort size --limit 5"]),
            Tool::new::<inspect::Inspect>("inspect", &["inspect profile:1"]).printing_a_value(),
            Tool::new::<grep::Grep>("grep", &["grep -F user-2@example.org", "grep -il pro --match 'user:*'"]),
            Tool::new::<analyze::Analyze>("analyze", &["analyze", "analyze 'session:*' --top 3"]),
            Tool::new::<decode::Decode>("decode", &[]).printing_a_value().offline(),
        ],
    },
    Group {
        title: "What is wrong?",
        tools: &[
            Tool::new::<doctor::Doctor>(
                "doctor",
                &["doctor", "doctor --for 200ms --fail-on critical --require 'memory_bytes<1gb'"],
            )
            .timing_out_after(NODE_TIMEOUT),
            Tool::new::<slow::Slow>("slow", &["slow", "slow --since 10m --limit 5"]),
            Tool::new::<clients::Clients>("clients", &["clients --sort idle", "clients --by host"]),
        ],
    },
    Group {
        title: "What is it doing?",
        tools: &[
            Tool::new::<stats::Stats>("stats", &["stats", "stats all"]),
            Tool::new::<top::Top>("top", &["top --interval 200ms --count 2 --json"])
                .timing_out_after(top::TIMEOUT),
            Tool::new::<monitor::Monitor>("monitor", &["monitor --match 'session:*' --for 1s"]),
            Tool::new::<hot::Hot>("hot", &["hot --for 1s"]),
            Tool::new::<metrics::Metrics>("metrics", &["metrics", "metrics --out cache.prom"])
                .timing_out_after(NODE_TIMEOUT),
        ],
    },
    Group {
        title: "How is it set up?",
        tools: &[
            Tool::new::<nodes::Nodes>("nodes", &["nodes"]),
            Tool::new::<locate::Locate>("locate", &["locate greeting"]),
            Tool::new::<config_diff::ConfigDiff>("config diff", &["config diff @staging"]),
            Tool::new::<profiles::Profiles>("profiles", &["profiles"]).offline(),
        ],
    },
    Group {
        title: "How do I change keys?",
        tools: &[
            Tool::new::<edit::Edit>("edit", &["edit cart:1 --set /items/0/price=35", r#"edit profile:1 --set '/plan="team"'"#]).writing(),
            Tool::new::<bulk::Delete>("delete", &["delete --match 'session:*' --dry-run"])
                .triggered_by(&["--match", "--keys-from"])
                .writing(),
            Tool::new::<bulk::Expire>("expire", &["expire --match 'stock:*' --no-ttl 1d --yes"])
                .triggered_by(&["--match", "--keys-from"])
                .writing(),
            Tool::new::<rename::Rename>(
                "rename",
                &["rename --match 'session:*' 'sess:*' --dry-run", "rename --match 'stock:*' 'v2:stock:*' --yes"],
            )
            .triggered_by(&["--match", "--keys-from"])
            .writing(),
        ],
    },
    Group {
        title: "How do I move data?",
        tools: &[
            Tool::new::<export::Export>(
                "export",
                &["export snapshot.jsonl.gz", "export - --match 'session:*'"],
            ),
            Tool::new::<import::Import>(
                "import",
                &["export snapshot.jsonl.gz\nimport snapshot.jsonl.gz --replace --fresh-ttl"],
            )
            .writing(),
            Tool::new::<transfer::Transfer>(
                "transfer",
                &["transfer @staging --dry-run", "transfer @staging --match 'session:*'"],
            )
            .writing(),
            Tool::new::<diff::Diff>(
                "diff",
                &[
                    "export before.jsonl.zst\nset greeting changed\ndiff before.jsonl.zst",
                    "diff @staging --match 'session:*'",
                ],
            ),
        ],
    },
    Group {
        title: "How do I cache output?",
        tools: &[
            Tool::new::<fetch::Fetch>(
                "fetch",
                &["fetch today --ttl 10m -- date", "fetch host --ttl 1h --refresh-before 5m -- uname"],
            ).printing_a_value()
            .writing()
            // Running the command beats a long wait for a cache that hangs.
            .timing_out_after(Duration::from_secs(2)),
            Tool::new::<delete_near::DeleteNear>("delete", &[]).triggered_by(&["--near"]).writing(),
        ],
    },
    Group {
        title: "How fast is it?",
        tools: &[
            Tool::new::<bench::Bench>(
                "bench",
                &[
                    "bench --requests 2000 --keys 500",
                    "bench --duration 300ms --clients 8 --ratio 4:1 --popularity zipf --value-size 100-2kb --keys 500",
                ],
            )
            .writing()
            .timing_out_after(Duration::from_secs(10)),
        ],
    },
];

pub struct Group {
    /// The question that its tools answer, in at most 22 characters.
    pub title: &'static str,
    pub tools: &'static [Tool],
}

pub fn all() -> impl Iterator<Item = &'static Tool> {
    GROUPS.iter().flat_map(|group| group.tools)
}

/// The tool of this name, leaving aside the forms of registry commands.
pub fn find(name: &[u8]) -> Option<&'static Tool> {
    all().find(|tool| name.eq_ignore_ascii_case(tool.name.as_bytes()) && tool.triggers.is_empty())
}

/// The tool that has two words as its name, such as `config diff`.
pub fn find_subcommand(first: &[u8], second: &[u8]) -> Option<&'static Tool> {
    all().find(|tool| {
        tool.subcommand().is_some_and(|own| {
            second.eq_ignore_ascii_case(own.as_bytes())
                && first.eq_ignore_ascii_case(tool.first_word().as_bytes())
        })
    })
}

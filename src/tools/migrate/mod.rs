//! Tools that move and compare data. Each connects a `Source` of key records to what uses them.

mod comparison;
mod copy;
mod diff;
mod export;
mod fingerprint;
mod report;
mod sorter;
mod source;

use super::{Group, Tool};

pub const GROUP: Group = Group {
    title: "Moving data",
    tools: &[
        Tool::new::<export::Export>(
            "export",
            &["export snapshot.jsonl.gz", "export - --match 'session:*'"],
        ),
        Tool::new::<copy::Import>(
            "import",
            &["export snapshot.jsonl.gz\nimport snapshot.jsonl.gz --replace --fresh-ttl"],
        )
        .writing(),
        Tool::new::<copy::Transfer>(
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
};

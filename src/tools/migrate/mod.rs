//! Tools that move and compare data. Each connects a `Source` of key records to what uses them.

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
        Tool::new::<copy::Import>("import", &[]).writing(),
        Tool::new::<copy::Transfer>("transfer", &[]).writing(),
        Tool::new::<diff::Diff>("diff", &[]),
    ],
};

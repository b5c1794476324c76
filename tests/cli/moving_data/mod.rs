//! `export`, `import`, `transfer` and `diff`.

mod archives;
mod databases;
mod destinations;
mod diff;
mod failures;
mod replication;
mod round_trip;
mod transfer;

use std::fmt::Write;

use crate::support::{Outcome, Server};

const HEADER: &str = r#"{"format":"cachectl-archive","version":1,"created_at":1700000000000}"#;

/// A complete archive of these record lines.
fn archive(records: &[&str]) -> String {
    format!("{HEADER}\n{}\n{{\"end\":true}}\n", records.join("\n"))
}

fn import(server: &Server, options: &str, archive: impl Into<Vec<u8>>) -> Outcome {
    server.cachectl().line(&format!("import - {options}")).stdin(archive).run()
}

/// One count of a summary in plain format.
#[track_caller]
fn counted(outcome: &Outcome, name: &str) -> u64 {
    let text = outcome.text();
    let count = text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
    count.unwrap_or_else(|| panic!("no `{name}` in {outcome:?}"))
}

/// Runs a line for each number below `count`, with the number in place of `#`.
fn fill(server: &Server, count: usize, line: &str) {
    let mut script = String::new();
    for number in 0..count {
        writeln!(script, "{}", line.replace('#', &number.to_string())).unwrap();
    }
    server.script(script).ok();
}

#[track_caller]
fn number(server: &Server, line: &str) -> i64 {
    server.run(line).text().trim().parse().unwrap()
}

#[track_caller]
fn assert_equal(one: &Server, other: &Server) {
    assert_eq!(one.run(&format!("diff {}", other.url())).ok(), "");
}

//! `keys`, `inspect`, `analyze`, `stats`, `top`, `monitor` and bulk changes.

mod analyze;
mod bulk;
mod deployments;
mod inspect;
mod keys;
mod stats;
mod top;
mod traffic;

use crate::support::{Cachectl, Outcome, Server};

/// Stores `count` keys whose names are `template` with a number for `#`.
fn fill(server: &Server, template: &str, count: usize) {
    let line = |number: usize| format!("set {} v\n", template.replace('#', &number.to_string()));
    server.script((0..count).map(line).collect::<String>()).ok();
}

#[track_caller]
fn sorted_lines(outcome: Outcome) -> Vec<String> {
    let mut lines: Vec<_> = outcome.ok().lines().map(String::from).collect();
    lines.sort();
    lines
}

#[track_caller]
fn key_count(server: &Server) -> usize {
    server.run("keys --count").ok().trim().parse().unwrap()
}

/// The program, logged in as a new Redis user with these permissions.
fn as_user(server: &Server, permissions: &str) -> Cachectl {
    assert_eq!(
        server.raw(format!("acl setuser limited reset on >secret {permissions}\r\n")),
        "+OK\r\n"
    );
    server.cachectl().line("--user limited").env("CACHECTL_PASSWORD", "secret")
}

/// The object in `rows` whose `column` is `name`.
#[track_caller]
fn row<'a>(rows: &'a serde_json::Value, column: &str, name: &str) -> &'a serde_json::Value {
    let found = rows.as_array().unwrap().iter().find(|row| row[column] == name);
    found.unwrap_or_else(|| panic!("no {name} in {rows}"))
}

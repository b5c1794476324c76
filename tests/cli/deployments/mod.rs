//! Caches as they run in production: behind TLS, profiles and proxies, and across many nodes.

mod addresses;
mod bastion;
pub mod certificates;
mod cluster;
mod cluster_faults;
mod cluster_transactions;
mod cuts;
mod old_files;
mod pools;
mod profiles;
mod resharding;
pub mod sentinel;
mod ssh;
pub mod tls;
mod tokens;
mod twemproxy;
mod urls;

use crate::support::{Server, Terminal};

/// A key on each node of a fresh cluster, in the order of the nodes.
const ON_NODE: [&str; 3] = ["b", "c", "a"];

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

/// One column of a JSON table.
fn column(rows: &[u8], name: &str) -> serde_json::Value {
    let rows: Vec<serde_json::Value> = serde_json::from_slice(rows).unwrap();
    rows.iter().map(|row| row[name].clone()).collect()
}

/// The string that a Redis holds, as read without the program.
fn held(server: &Server, key: &str) -> Option<String> {
    server.raw(format!("get {key}\r\n")).lines().nth(1).map(String::from)
}

/// Types a line at the REPL's prompt, and waits until the next one shows `expected` above it.
#[track_caller]
pub fn enter(terminal: &mut Terminal, line: &str, expected: &str) {
    let at_prompt = |screen: &str| screen.trim_end().ends_with('>');
    let before = terminal.wait_until(at_prompt).trim_end().len();
    terminal.send(&format!("{line}\r"));
    let screen = terminal.wait_until(|screen| {
        at_prompt(screen) && screen.get(before..).is_some_and(|new| new.contains('\n'))
    });
    let (_, answer) = screen[before..].split_once('\n').unwrap();
    assert!(answer.contains(expected), "expected {expected:?} after `{line}`:\n{screen}");
}

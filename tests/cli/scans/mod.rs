//! Scans and bulk changes on servers that are in use, changing or far away.

mod completeness;
mod distance;
mod filters;
mod harmless;
pub mod relay;

use crate::support::{Cachectl, Server};

/// Stores `prefix1` to `prefixN`, with no help from the program.
fn fill(server: &Server, prefix: &str, count: usize) {
    let line = |number| match server.is_redis() {
        true => format!("set {prefix}{number} v\r\n"),
        false => format!("set {prefix}{number} 0 0 1 noreply\r\nv\r\n"),
    };
    server.raw((1..=count).map(line).collect::<String>());
}

fn statistic(server: &Server, name: &str) -> u64 {
    let info = server.raw("info\r\n");
    info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.parse().ok()).unwrap()
}

/// Logs the program in as a new user with these permissions.
fn as_user(server: &Server, program: Cachectl, permissions: &str) -> Cachectl {
    let created = server.raw(format!("acl setuser limited reset on >secret ~* {permissions}\r\n"));
    assert_eq!(created, "+OK\r\n");
    program.line("--user limited").env("CACHECTL_PASSWORD", "secret")
}

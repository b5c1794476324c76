//! `fetch`, `--near` and `bench`.

mod bench;
mod fetch;
mod fetch_processes;
mod near_cache;

use std::fs;

use crate::support::{Running, Server, wait_until};

/// A command that leaves a mark each time it runs.
const COUNTED: &str = "-- sh -c 'echo >> runs; printf fresh'";
/// As `COUNTED`, but it does not end until `open_gate`, or until the server's folder is gone.
const GATED: &str = "-- sh -c 'echo >> runs; until [ -e gate ] || [ ! -e runs ]; do sleep 0.02; done; printf fresh'";

fn runs(server: &Server) -> usize {
    fs::read(server.path("runs")).map_or(0, |marks| marks.len())
}

fn open_gate(server: &Server) {
    fs::write(server.path("gate"), "").unwrap();
}

/// Starts `fetch` on the gated command, and waits until that runs.
fn holder(server: &Server, arguments: &str) -> Running {
    let running = server.cachectl().line(&format!("fetch {arguments} {GATED}")).spawn();
    wait_until("the command runs", || runs(server) > 0);
    running
}

fn ttl(server: &Server, key: &str) -> i64 {
    server.run(&format!("ttl {key}")).text().trim().parse().unwrap()
}

/// The number after `name` in the server's own figures; 0 where there is none.
fn figure(server: &Server, name: &str) -> u64 {
    let figures = server.raw(if server.is_redis() { "info everything\r\n" } else { "stats\r\n" });
    figures.split_once(name).map_or(0, |(_, rest)| {
        rest.split(|character: char| !character.is_ascii_digit()).next().unwrap().parse().unwrap()
    })
}

fn items(server: &Server) -> u64 {
    figure(server, if server.is_redis() { "db0:keys=" } else { "STAT curr_items " })
}

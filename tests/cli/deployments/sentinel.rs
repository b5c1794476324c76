//! The primary is whichever server the sentinels name, provided that it agrees.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::{column, enter, held};
use crate::support::{Cachectl, Server, cachectl, redis_program, wait_until};

/// A sentinel of the service `main`, with more lines for its configuration.
pub fn sentinel(primary: u16, settings: &str) -> Server {
    Server::start("redis", redis_program(), |command, port, folder| {
        let config = format!(
            "port {port}\nbind 127.0.0.1\nsentinel monitor main 127.0.0.1 {primary} 1\n{settings}\n"
        );
        fs::write(folder.join("sentinel.conf"), config).unwrap();
        command.args(["sentinel.conf", "--sentinel"]);
    })
}

fn by(sentinels: &[&Server]) -> Cachectl {
    let addresses: Vec<_> = sentinels.iter().map(|sentinel| sentinel.address()).collect();
    cachectl().arg(format!("redis+sentinel://{}/main/2", addresses.join(",")))
}

/// Not by `raw`, since a sentinel has no QUIT to end the reply.
fn ask(sentinel: &Server, question: &str) -> String {
    sentinel.run(&format!("--json call sentinel {question} main")).text()
}

/// A primary, its replica, and a sentinel that knows both.
pub fn service() -> [Server; 3] {
    let primary = Server::redis_with(&["--repl-diskless-sync-delay", "0"]);
    let replica = Server::redis_with(&["--replicaof", "127.0.0.1", &primary.port.to_string()]);
    wait_until("the replica is in step", || replica.raw("info\r\n").contains("link_status:up"));
    let sentinel = sentinel(primary.port, "");
    wait_until("the sentinel has heard from the replica", || {
        ask(&sentinel, "replicas").contains(r#""master-link-status","ok""#)
    });
    [primary, replica, sentinel]
}

pub fn fail_over(sentinel: &Server, heir: &Server) {
    wait_until("the failover starts", || ask(sentinel, "failover").contains("OK"));
    wait_until("the sentinel names the heir", || {
        ask(sentinel, "get-master-addr-by-name").contains(&heir.port.to_string())
    });
}

#[test]
fn the_primary_is_found_past_sentinels_that_are_dead_or_silent() {
    let primary = Server::redis();
    let [mut dead, silent, working] = [(); 3].map(|()| sentinel(primary.port, ""));
    dead.kill();
    silent.signal(Signal::STOP);
    by(&[&dead, &silent, &working]).line("--timeout 0 set k v").run().ok();
    assert_eq!(primary.raw("select 2\r\nget k\r\n"), "+OK\r\n$1\r\nv\r\n");
    let outcome = by(&[&dead, &silent]).line("--timeout 300ms get k").run();
    outcome.fails(4, &dead.address());
    outcome.fails(4, &silent.address());
}

#[test]
fn mistakes_are_named() {
    let mut primary = Server::redis();
    let sentinel = sentinel(primary.port, "");
    let url = format!("redis+sentinel://{}/mian", sentinel.address());
    cachectl().arg(url).line("get k").run().fails(4, "no service `mian`");
    by(&[&primary]).line("get k").run().fails(4, "does not answer as a sentinel");
    primary.kill();
    by(&[&sentinel]).line("get k").run().fails(4, &primary.address());
    let nodes = by(&[&sentinel]).line("nodes --json").run();
    nodes.fails(4, &primary.address());
    assert_eq!(column(&nodes.stdout, "health"), json!(["down", "ok"]));
}

#[test]
fn a_sentinel_that_names_a_replica_is_not_believed() {
    let [primary, replica, informed] = service();
    let mistaken = sentinel(replica.port, "");
    by(&[&mistaken]).line("get k").run().fails(4, "not a primary");
    by(&[&mistaken, &informed]).line("set k v").run().ok();
    let nodes = by(&[&informed]).line("nodes --json").run().ok().into_bytes();
    assert_eq!(column(&nodes, "role"), json!(["primary", "replica", "sentinel"]));
    assert_eq!(column(&nodes, "items")[0], 1);
    assert_eq!(
        by(&[&informed]).line("locate k --json").run().json()["belongs_on"],
        primary.address()
    );
}

#[test]
fn the_login_goes_to_a_sentinel_only_if_it_asks() {
    let primary = Server::redis_with(&["--requirepass", "sesame"]);
    for settings in ["", "requirepass sesame"] {
        let sentinel =
            sentinel(primary.port, &format!("sentinel auth-pass main sesame\n{settings}"));
        by(&[&sentinel]).line("-a sesame set k v").run().ok();
        by(&[&sentinel]).line("-a sesame nodes").run().ok();
        by(&[&sentinel]).line("-a wrong get k").run().fails(4, "WRONGPASS");
        by(&[&sentinel]).line("get k").run().fails(4, "requires a login");
    }
}

#[test]
fn the_repl_follows_a_failover_and_keeps_its_database() {
    let [_primary, replica, sentinel] = service();
    let mut repl = by(&[&sentinel]).on_terminal(200, 60);
    enter(&mut repl, "select 0", "OK");
    enter(&mut repl, "set before 1", "OK");
    fail_over(&sentinel, &replica);
    // The old primary still takes writes, and would lose them. This outlasts the sentinels' word.
    std::thread::sleep(std::time::Duration::from_millis(600));
    enter(&mut repl, "set after 2", "OK");
    assert_eq!(held(&replica, "after").unwrap(), "2");
}

#[test]
fn a_script_that_never_rests_follows_a_failover() {
    let [_primary, replica, sentinel] = service();
    let mut script = by(&[&sentinel]).spawn();
    script.send("select 0\nset k before\n");
    script.wait_for("OK\nOK");
    std::thread::scope(|scope| {
        let failover = scope.spawn(|| fail_over(&sentinel, &replica));
        wait_until("the script writes to the heir", || {
            script.send(if failover.is_finished() { "set k after\n" } else { "get k\n" });
            // Until then the promotion cuts the replica's connections.
            failover.is_finished() && held(&replica, "k").as_deref() == Some("after")
        });
    });
    script.finish().ok();
}

//! A scan that may have missed keys ends with exit code 4.

use std::fs;

use rustix::process::Signal;

use super::relay::{bulk_string, send, with_hook};
use super::{as_user, fill};
use crate::support::{
    Cachectl, Cluster, Outcome, Server, cachectl, free_port, redis_program, wait_until,
};

/// Does `work` while the program is in the middle of a listing.
fn during_a_listing(program: Cachectl, work: impl FnOnce()) -> Outcome {
    let running = program.line("keys --rate 20").spawn();
    running.wait_for("key:");
    running.signal(Signal::STOP);
    work();
    running.signal(Signal::CONT);
    running.finish()
}

/// Keys that all fall in the slot of `b`, which is the first node's.
fn cluster_with_keys() -> Cluster {
    let cluster = Cluster::start();
    fill(cluster.seed(), "{b}key:", 30);
    cluster
}

#[test]
fn keys_that_migrate_in_an_open_slot() {
    let cluster = cluster_with_keys();
    let migration = cluster.migration("b", 0, 1);
    assert_eq!(cluster.seed().run("keys --count").ok(), "30\n");
    during_a_listing(cluster.seed().cachectl(), || migration.move_key("{b}key:1"))
        .fails(4, "slots moved");
    // Without the statistics of MIGRATE, an open slot is reason enough.
    let mut programs: Vec<_> =
        cluster.nodes.iter().map(|node| as_user(node, node.cachectl(), "+@all -info")).collect();
    programs.pop().unwrap().line("keys").run().fails(4, "slots moved");
}

#[test]
fn a_slot_that_leaves_and_returns() {
    let cluster = cluster_with_keys();
    let outcome = during_a_listing(cluster.seed().cachectl(), || {
        cluster.migration("b", 0, 1).finish();
        cluster.migration("b", 1, 0).finish();
    });
    outcome.fails(4, "slots moved");
}

#[test]
fn a_primary_that_becomes_a_replica() {
    let server = Server::redis();
    fill(&server, "key:", 30);
    let other = Server::redis_with(&["--repl-diskless-sync-delay", "0"]);
    let outcome = during_a_listing(server.cachectl(), || {
        server.raw(format!("replicaof 127.0.0.1 {}\r\n", other.port));
        wait_until("it has synced", || server.raw("info\r\n").contains("link_status:up"));
    });
    outcome.fails(4, "the primary changed");
}

#[test]
fn sentinels_that_name_another_primary() {
    let [old, new] = [Server::redis(), Server::redis()];
    fill(&old, "key:", 30);
    let sentinel = Server::start("redis", redis_program(), |command, port, folder| {
        let monitor = format!("sentinel monitor main 127.0.0.1 {} 1", old.port);
        fs::write(folder.join("conf"), format!("port {port}\nbind 127.0.0.1\n{monitor}\n"))
            .unwrap();
        command.args(["conf", "--sentinel"]);
    });
    let program = cachectl().arg(format!("redis+sentinel://{}/main", sentinel.address()));
    let outcome = during_a_listing(program, || {
        send(&sentinel.address(), "sentinel remove main");
        send(&sentinel.address(), &format!("sentinel monitor main 127.0.0.1 {} 1", new.port));
    });
    outcome.fails(4, "the primary changed");
}

#[test]
fn a_replica_without_its_primarys_keys() {
    let never = Server::redis_with(&["--replicaof", "127.0.0.1", &free_port().to_string()]);
    for line in ["keys", "analyze"] {
        never.run(line).fails(4, "never synced");
    }
    never.run("export backup.jsonl").fails(4, "is a replica");
    as_user(&never, never.cachectl(), "+@read").line("keys").run().fails(4, "has no keys");

    let slow = ["--rdb-key-save-delay", "60000000", "--repl-diskless-sync", "no"];
    let primary = Server::redis_with(&slow);
    fill(&primary, "key:", 2);
    never.raw(format!("replicaof 127.0.0.1 {}\r\n", primary.port));
    wait_until("the sync starts", || never.raw("info\r\n").contains("sync_in_progress:1"));
    never.run("keys").fails(4, "still receiving");
    // This ends the child process too.
    primary.raw("flushall\r\n");
}

#[test]
fn a_replica_that_has_lost_its_primary_is_still_listed() {
    let mut primary = Server::redis_with(&["--repl-diskless-sync-delay", "0"]);
    fill(&primary, "key:", 2);
    let replica = Server::redis_with(&["--replicaof", "127.0.0.1", &primary.port.to_string()]);
    wait_until("it has synced", || replica.raw("info\r\n").contains("link_status:up"));
    primary.kill();
    wait_until("it notices", || replica.raw("info\r\n").contains("link_status:down"));
    assert_eq!(replica.run("keys --count").ok(), "2\n");
}

#[test]
fn cluster_nodes_without_a_bus_port_or_unreadable() {
    let cluster = cluster_with_keys();
    let with_nodes = |listing: String| {
        let hook =
            move |words: &[&str]| (words == ["CLUSTER", "NODES"]).then(|| bulk_string(&listing));
        with_hook(cluster.seed(), hook).line("keys --count").run()
    };
    let line = format!("id {} myself,master - 0 0 1 connected 0-16383\n", cluster.seed().address());
    assert_eq!(with_nodes(line.clone()).ok(), "30\n");
    with_nodes(format!("{line}id nowhere master\n")).fails(4, "cannot be read");
    with_nodes(String::new()).fails(4, "cannot be read");
}

#[test]
fn a_cursor_that_is_no_string() {
    let server = Server::redis();
    server.raw("hset h f v\r\n");
    for cursor in [":7\r\n", "$-1\r\n", "*0\r\n", "$0\r\n\r\n"] {
        for line in ["keys", "inspect h"] {
            let reply = move || format!("*2\r\n{cursor}*0\r\n");
            let program = with_hook(&server, move |words| words[0].ends_with("SCAN").then(reply));
            program.line(line).run().fails(4, "not a cursor");
        }
    }
}

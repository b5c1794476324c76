//! A node that is down spoils what touches it, and nothing else.

use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::json;

use super::{ON_NODE, column, enter, held, lines};
use crate::support::{Cluster, wait_until};

#[test]
fn a_dead_node_is_named_and_no_partial_answer_is_given() {
    let mut cluster = Cluster::start();
    cluster.seed().script("set a 1\nset b 2\nset c 3\n").ok();
    cluster.nodes[2].kill();
    let (seed, dead) = (cluster.seed(), cluster.nodes[2].address());
    assert_eq!(seed.run("get c").ok(), "3");
    for line in ["get a", "get a b c", "exists a b", "set a 2", "dbsize"] {
        let outcome = seed.run(line);
        outcome.fails(4, &dead);
        assert_eq!(outcome.text(), "", "{line}");
    }
    let outcome = seed.script("get b\nget a\nget c\n");
    outcome.fails(4, &dead);
    assert_eq!(outcome.text(), "2\n(error)\n3\n");
    seed.script("multi\nincr a\nincr b\nexec\n").fails(4, &dead);
    assert_eq!(held(seed, "b").unwrap(), "2");
    let nodes = seed.run("nodes --json");
    nodes.fails(4, &dead);
    assert_eq!(column(&nodes.stdout, "health"), json!(["ok", "ok", "down"]));
    seed.run("locate a").fails(4, &dead);
    seed.run("flush --yes").fails(4, &dead);
}

#[test]
fn a_stopped_node_costs_one_timeout_in_all() {
    let cluster = Cluster::start_with(&["--cluster-node-timeout", "600000"]);
    let stopped = &cluster.nodes[2];
    stopped.signal(Signal::STOP);
    // A timeout for each key would take far longer than the tests wait.
    let script = lines(3000, |n| format!("incr {{{}}}{n}", ON_NODE[n % 3]));
    let outcome = cluster.seed().cachectl().line("--timeout 3s").stdin(script).run();
    outcome.fails(4, &format!("{} timed out", stopped.address()));
    assert_eq!(outcome.text(), "1\n1\n(error)\n".repeat(1000));
    stopped.signal(Signal::CONT);
    let keys = lines(1000, |n| format!("get {{a}}{}", 3 * n + 2));
    assert!(!cluster.seed().script(keys).ok().contains('2'), "a write was sent twice");
}

#[test]
fn a_cluster_that_is_down_names_the_node_and_is_waited_for_once() {
    let options = ["--cluster-require-full-coverage", "yes", "--cluster-node-timeout", "1500"];
    let mut cluster = Cluster::start_with(&options);
    cluster.nodes[2].kill();
    let seed = cluster.seed();
    wait_until("the cluster is down", || seed.raw("get b\r\n").contains("CLUSTERDOWN"));
    let outcome = seed.script(lines(100, |n| format!("set {{b}}{n} 1")));
    outcome.fails(4, &format!("{} is down", cluster.nodes[2].address()));
    assert_eq!(outcome.text(), "(error)\n".repeat(100));
}

#[test]
fn the_repl_outlives_the_node_that_it_came_in_by() {
    let mut cluster = Cluster::start();
    cluster.add_replica(0, &[]);
    let mut repl = cluster.seed().cachectl().on_terminal(200, 60);
    enter(&mut repl, "set a first", "OK");
    enter(&mut repl, "set b second", "OK");
    enter(&mut repl, "dbsize", "2");
    wait_until("the replica has the key", || cluster.nodes[3].raw("dbsize\r\n") == ":1\r\n");
    cluster.nodes[0].kill();
    let dead = cluster.nodes[0].address();
    enter(&mut repl, "get b", &dead);
    enter(&mut repl, "get a", "first");
    cluster.nodes[3].raw("cluster failover takeover\r\n");
    let heir = format!(":{}\r\n", cluster.nodes[3].port);
    wait_until("the others know the heir", || {
        cluster.nodes[1..3].iter().all(|node| node.raw("get b\r\n").ends_with(&heir))
            && held(&cluster.nodes[3], "b").is_some()
    });
    enter(&mut repl, "get b", "second");
    // A command with no key was meant for the server that the user named.
    enter(&mut repl, "config set maxmemory 1gb", &dead);
}

#[test]
fn commands_that_were_refused_are_sent_again_without_pauses_once_the_cluster_is_back() {
    let cluster = Cluster::start();
    let seed = cluster.seed();
    // The slot of `b`.
    seed.raw("cluster delslots 3300\r\n");
    let mut running = seed.cachectl().spawn();
    running.send(&lines(1000, |n| format!("set {{b}}{n} 1")));
    wait_until("a write was refused", || seed.raw("client list\r\n").contains("cmd=set"));
    seed.raw("cluster addslots 3300\r\n");
    let start = Instant::now();
    assert_eq!(running.finish().ok(), "OK\n".repeat(1000));
    assert!(start.elapsed() < Duration::from_secs(9), "each command waited 10 ms");
}

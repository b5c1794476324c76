//! A transaction runs whole on the node of its keys, or not at all.

use super::held;
use crate::support::Cluster;

#[test]
fn it_runs_on_the_node_of_its_keys() {
    let cluster = Cluster::start();
    let script = "set a 1\nmulti\nincr a\nincr {a}2\nexec\nmulti\nincr c\nexec\nget a\n";
    let answers = cluster.seed().cachectl().arg("--json").stdin(script).run().ok();
    assert_eq!(
        answers.replace('"', "").lines().collect::<Vec<_>>(),
        ["OK", "OK", "QUEUED", "QUEUED", "[2,1]", "OK", "QUEUED", "[1]", "2"]
    );
    let script = "multi\nexec\nmulti\ndiscard\nmulti\nincr a\ndiscard\nget a\n";
    let answers = cluster.seed().cachectl().arg("--json").stdin(script).run().ok();
    assert_eq!(answers.replace('"', ""), "OK\n[]\nOK\nOK\nOK\nQUEUED\nOK\n2\n");
}

#[test]
fn it_runs_nothing_when_it_spans_slots() {
    let cluster = Cluster::start();
    let seed = cluster.seed();
    seed.script("multi\nincr a\nincr b\nexec\n").fails(3, "hash tag");
    seed.script("multi\nmset a 1 b 1\nincr a\nexec\n").fails(3, "EXECABORT");
    seed.script("multi\nincr a\ndbsize\nexec\n").fails(2, "one node");
    assert_eq!(seed.run("dbsize").ok(), "0\n");
}

#[test]
fn a_watch_sees_another_client_on_the_node_of_its_key() {
    let cluster = Cluster::start();
    let mut session = cluster.seed().cachectl().arg("--json").spawn();
    session.send("watch a\nincr c\necho watching\n");
    session.wait_for("watching");
    cluster.nodes[2].raw("set a theirs\r\n");
    session.send("multi\nset a ours\nexec\nget a\nwatch a\nmulti\nset a ours\nexec\n");
    assert!(session.finish().ok().contains("null\n\"theirs\"\n"));
    assert_eq!(held(&cluster.nodes[2], "a").unwrap(), "ours");
}

#[test]
fn it_follows_a_slot_that_has_moved_or_is_moving() {
    let cluster = Cluster::start();
    let mut session = cluster.seed().cachectl().arg("--json").spawn();
    session.send("set a 10\nset c 20\ndbsize\necho mapped\n");
    session.wait_for("mapped");
    cluster.migration("a", 2, 1).finish();
    session.send("multi\nincr a\nincr a\nexec\n");
    session.wait_for("[11,12]");
    let migration = cluster.migration("c", 1, 0);
    migration.move_key("c");
    session.send("multi\nincr c\nincr c\nexec\n");
    session.wait_for("[21,22]");
    migration.finish();
    session.send("watch c\nmulti\nincr c\nexec\nmulti\nincr a\nincr a\n");
    session.wait_for("[23]\n\"OK\"\n\"QUEUED\"\n\"QUEUED\"\n");
    cluster.migration("a", 1, 2).finish();
    session.send("exec\n");
    assert!(session.finish().ok().ends_with("[13,14]\n"));
}

#[test]
fn a_lost_connection_never_lets_its_commands_run_alone() {
    let cluster = Cluster::start();
    let mut session = cluster.seed().cachectl().spawn();
    session.send("multi\nincr a\n");
    session.wait_for("QUEUED");
    cluster.nodes[2].raw("client kill type normal\r\n");
    session.send("incr a\nexec\n");
    session.finish().exits(4);
    assert_eq!(held(&cluster.nodes[2], "a"), None);
}

#[test]
fn a_user_who_is_denied_multi_runs_none_of_it() {
    let cluster = Cluster::start();
    for node in &cluster.nodes {
        node.raw("acl setuser default -multi\r\n");
    }
    cluster.seed().script("multi\nincr a\nincr a\nexec\n").fails(3, "NOPERM");
    assert_eq!(held(&cluster.nodes[2], "a"), None);
}

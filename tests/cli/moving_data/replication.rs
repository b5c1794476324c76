//! Failovers and replicas at either end of a copy.

use rustix::process::Signal;

use super::{HEADER, counted, fill, number};
use crate::deployments::sentinel::{fail_over, service};
use crate::support::{Cachectl, Cluster, Running, Server, both, cachectl, free_port, wait_until};

const END: &str = "{\"end\":true}\n";

fn string(key: &str) -> String {
    format!("{{\"key\":\"{key}\",\"type\":\"string\",\"value\":\"1\"}}\n")
}

fn by_sentinel(sentinel: &Server) -> Cachectl {
    cachectl().arg(format!("redis+sentinel://{}/main", sentinel.address()))
}

/// An import that has stored `b` in `primary`, and waits for more.
fn import_under_way(target: Cachectl, primary: &Server) -> Running {
    let mut running = target.line("import -").spawn();
    running.send(&format!("{HEADER}\n{}", string("b")));
    wait_until("the first key is there", || primary.raw("dbsize\r\n") == ":1\r\n");
    running
}

/// An export that is stopped after its first key.
fn export_under_way(target: Cachectl) -> Running {
    let running = target.line("export - --rate 20").spawn();
    running.wait_for("\"key\"");
    running.signal(Signal::STOP);
    running
}

#[test]
fn a_replica_has_every_key_when_an_import_by_sentinel_ends() {
    let [primary, replica, sentinel] = service();
    let mut running = import_under_way(by_sentinel(&sentinel), &primary);
    running.send(&(string("c") + END));
    assert_eq!(counted(&running.finish(), "restored"), 2);
    assert_eq!(number(&replica, "dbsize"), 2);
}

#[test]
fn a_replica_that_is_promoted_before_the_sentinels_say_so_is_noticed() {
    let [primary, replica, sentinel] = service();
    let mut running = import_under_way(by_sentinel(&sentinel), &primary);
    replica.raw("replicaof no one\r\n");
    running.send(&(string("c") + END));
    running.finish().fails(4, "so keys may be missing");
    assert_eq!(replica.raw("exists c\r\n"), ":0\r\n");
}

#[test]
fn a_sentinel_failover_at_either_end_is_not_a_success() {
    let [primary, replica, sentinel] = service();
    let mut import = import_under_way(by_sentinel(&sentinel), &primary);
    fill(&primary, 30, "setrange key:# 100000 x");
    let export = export_under_way(by_sentinel(&sentinel));
    fail_over(&sentinel, &replica);
    import.send(&(string("c") + END));
    import.finish().exits(4);
    export.signal(Signal::CONT);
    assert!(!export.finish().exits(4).contains("\"end\""));
}

#[test]
fn a_cluster_failover_at_either_end_is_not_a_success() {
    let mut cluster = Cluster::start();
    cluster.add_replica(0, &[]);
    let (primary, replica) = (&cluster.nodes[0], &cluster.nodes[3]);
    let mut import = import_under_way(primary.cachectl(), primary);
    fill(primary, 30, "setrange key:# 100000 x");
    let export = export_under_way(primary.cachectl());
    replica.raw("cluster failover takeover\r\n");
    wait_until("the primary has stepped down", || primary.raw("role\r\n").contains("slave"));
    import.send(END);
    import.finish().fails(4, "so keys may be missing");
    export.signal(Signal::CONT);
    export.finish().exits(4);
}

#[test]
fn a_replica_without_a_link_is_no_source() {
    let replica = Server::redis_with(&["--replicaof", "127.0.0.1", &free_port().to_string()]);
    let copy = Server::redis();
    for line in
        ["export a.jsonl", &format!("transfer {}", copy.url()), &format!("diff {}", copy.url())]
    {
        replica.run(line).fails(4, "is a replica with no link to its primary");
    }
    assert!(!replica.path("a.jsonl").exists());
}

#[test]
fn a_replica_is_a_source_for_any_server_but_its_primary() {
    let ([mut primary, replica, _], copy) = (service(), Server::redis());
    fill(&primary, 30, "setrange key:# 100000 x");
    wait_until("the replica has the keys", || number(&replica, "dbsize") == 30);
    replica.run(&format!("transfer {} --replace", primary.url())).fails(2, "or replicas of it");
    assert_eq!(counted(&replica.run(&format!("transfer {}", copy.url())), "copied"), 30);

    let export = export_under_way(replica.cachectl());
    primary.kill();
    export.signal(Signal::CONT);
    export.finish().fails(4, "no link to its primary");
}

#[test]
fn a_destination_that_restarts_is_not_a_success() {
    for mut server in both() {
        let mut running = server.cachectl().line("import -").spawn();
        running.send(&format!("{HEADER}\n{}", string("b")));
        wait_until("the first key is there", || server.run("exists b").code == 0);
        // memcached tells its start time in whole seconds.
        std::thread::sleep(std::time::Duration::from_millis(1100));
        server.restart();
        running.send(END);
        running.finish().exits(4);
    }
}

#[test]
fn a_source_that_restarts_is_not_a_success() {
    for mut server in both() {
        let list = server.path("keys");
        std::fs::write(&list, (0..5000).map(|key| format!("{key}\n")).collect::<String>()).unwrap();
        for selection in [String::new(), format!("--keys-from {}", list.display())] {
            server.script((0..5000).map(|key| format!("set {key} v\n")).collect::<String>()).ok();
            let export =
                server.cachectl().line(&format!("export - --rate 2000 {selection}")).spawn();
            export.wait_for("\"key\"");
            export.signal(Signal::STOP);
            // memcached tells its start time in whole seconds.
            std::thread::sleep(std::time::Duration::from_millis(1100));
            server.restart();
            export.signal(Signal::CONT);
            assert!(!export.finish().exits(4).contains("\"end\""));
        }
    }
}

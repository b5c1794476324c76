//! What looking costs: round trips, and traces in the server's own records.

use super::*;
use crate::support::{Cluster, Mischief, Proxy};

#[track_caller]
fn assert_round_trips(server: &Server, expected: &[(&str, usize)]) {
    server.run("set k v").ok();
    for (line, trips) in expected {
        let proxy = Proxy::start(server, Mischief::None);
        proxy.cachectl().line(PATIENT).line(line).run().ok();
        assert_eq!(proxy.round_trips(), *trips, "{line}");
    }
}

#[test]
fn small_tools_take_few_round_trips() {
    let redis = Server::redis();
    redis.run("rpush list a b").ok();
    let tools = ["stats", "nodes", "metrics", "clients", "config diff", "slow"];
    assert_round_trips(&redis, &tools.map(|line| (line, 2)));
    // One of doctor's three is within its window.
    assert_round_trips(&redis, &[("doctor --for 1ms", 3), ("inspect k", 2), ("inspect list", 2)]);
    let memcached = Server::memcached();
    assert_round_trips(&memcached, &tools.map(|line| (line, 1))[..5]);
    assert_round_trips(&memcached, &[("doctor --for 1ms", 2)]);
}

#[test]
fn silent_nodes_cost_one_timeout_together() {
    let cluster = Cluster::start();
    cluster.nodes[1..].iter().for_each(|node| node.signal(rustix::process::Signal::STOP));
    let start = std::time::Instant::now();
    let outcome = cluster.seed().run("--timeout 3s doctor --for 1ms --json");
    assert!(start.elapsed() < Duration::from_secs(6));
    let report = parsed(&outcome);
    let kinds = report["findings"].as_array().unwrap().iter().map(|found| &found["kind"]);
    assert_eq!(kinds.filter(|kind| *kind == "node_down").count(), 2, "{report:#}");
}

#[test]
fn our_own_slow_commands_are_named_as_ours() {
    let server = Server::redis_with(&["--slowlog-log-slower-than", "0"]);
    server.raw(
        "eval \"for i = 1, 2000 do redis.call('set', string.rep('a', 500) .. i, 1) end\" 0\r\n",
    );
    // This pattern is slow to match.
    let scan = format!("keys *{}b", "a".repeat(100));
    let export = format!("export {}", server.path("keys.jsonl").display());
    for line in ["analyze", &export, &scan] {
        server.raw("slowlog reset\r\n");
        assert!(server.run(line).code <= 1);
        let slow = server.run("slow --json").json();
        let mut groups = slow.as_array().unwrap().iter();
        let read = groups.find(|group| group["command"] == "scan" || !group["pattern"].is_null());
        assert_eq!(read.unwrap()["clients"], "cachectl", "{line}: {slow}");
    }
    let report = doctor(&server);
    let found = find(&report["findings"], "kind", "slow_commands").unwrap();
    assert!(found["message"].as_str().unwrap().contains("cachectl itself sent"), "{found}");
}

#[test]
fn a_requirement_says_when_it_judged_hits_from_before_the_window() {
    let server = Server::redis();
    server.raw("set k v\r\nget absent\r\n");
    let check = || server.run(&format!("{PATIENT} doctor --for 20ms --require hit_ratio>0 --json"));
    finding(&parsed(&check()), "requirement", "critical", "since the server started");
    server.run("analyze").ok();
    finding(&check().json(), "requirement", "info", "hits of scans such as `analyze`");
}

#[test]
fn a_requirement_is_not_met_by_a_sum_that_leaves_out_a_primary() {
    let cluster = Cluster::start();
    cluster.nodes[2].raw("acl setuser default -info\r\n");
    let check = format!("{PATIENT} doctor --for 1ms --require memory_bytes<1gb");
    assert!(cluster.seed().run(&check).exits(1).contains("has no value"));
}

#[test]
fn the_questions_within_the_window_are_not_traffic() {
    let server = Server::redis();
    // Only the first INFO counts, as in `top`.
    server.run(&format!("{PATIENT} doctor --require ops_per_second<1.5")).ok();
}

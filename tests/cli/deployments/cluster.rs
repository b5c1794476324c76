//! A healthy Redis Cluster behaves as one server.

use serde_json::json;

use super::{ON_NODE, column, enter, held, lines};
use crate::support::{Cluster, Mischief, Proxy, Server, cachectl};

#[test]
fn every_key_reaches_its_node_from_any_node() {
    let cluster = Cluster::start();
    for seed in &cluster.nodes {
        for (owner, key) in cluster.nodes.iter().zip(ON_NODE) {
            seed.run(&format!("set {key} {}", seed.port)).ok();
            assert_eq!(held(owner, key), Some(seed.port.to_string()));
        }
    }
    let seed = cluster.seed();
    seed.script("set a 1\nset b 2\nset c 3\n").ok();
    assert_eq!(seed.run("get a b c --json").json(), json!({"a": "1", "b": "2", "c": "3"}));
    assert_eq!(seed.run("get c nope a").exits(1), "c\t3\nnope\t\na\t1\n");
    assert_eq!(seed.run("exists a b c a nope").ok(), "4\n");
    seed.run("mset a 1 b 2").fails(3, "hash tag");
    seed.run("mset {a}1 x {a}2 y").ok();
    assert_eq!(seed.run("delete a b c nope {a}1").ok(), "4\n");
    assert_eq!(seed.run("eval 'return redis.call(\"get\", KEYS[1])' 1 {a}2").ok(), "y");
}

#[test]
fn a_script_answers_as_it_would_on_one_server() {
    let (cluster, lone) = (Cluster::start(), Server::redis());
    let script = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut line = || {
            let [one, two] = [random.u8(..40), random.u8(..40)];
            match random.u8(..12) {
                0 => format!("get k{one} k{two} k0\n"),
                1 => format!("delete k{one} k{two}\n"),
                2 => format!("exists k{one} k{two}\n"),
                3 => format!("mset {{k{one}}}x 1 k{one} {two}\n"),
                4 => format!("call mget k{one} {{k{one}}}x\n"),
                5 if one == 0 => "dbsize\n".into(),
                6 => format!("echo {one}\n"),
                _ => format!("incr k{one}\n"),
            }
        };
        std::iter::repeat_with(&mut line).take(1500).collect::<String>()
    };
    for (seed, node) in (0..).zip(&cluster.nodes) {
        assert_eq!(node.script(script(seed)).ok(), lone.script(script(seed)).ok());
    }
}

#[test]
fn a_long_script_is_pipelined_straight_to_each_node() {
    let cluster = Cluster::start();
    cluster.seed().script(lines(20_000, |n| format!("set key:{n} {n}"))).ok();
    for node in &cluster.nodes {
        let info = node.raw("info all\r\n");
        let figure =
            |name| info.lines().find_map(|line| line.strip_prefix(name)?.parse::<u32>().ok());
        assert!(figure("total_reads_processed:").unwrap() < 2000, "{info}");
        assert!(figure("errorstat_MOVED:count=").unwrap_or(0) < 128, "{info}");
    }
    assert_eq!(cluster.seed().run("dbsize").ok(), "20000\n");
}

#[test]
fn a_lone_server_pays_no_round_trip_for_clusters() {
    let server = Server::redis();
    for line in ["get a", "get a b c", "delete a b", "set a 1"] {
        let proxy = Proxy::start(&server, Mischief::None);
        assert!(proxy.cachectl().line(line).run().code < 2);
        assert_eq!(proxy.round_trips(), 1, "{line}");
    }
}

#[test]
fn commands_on_the_whole_keyspace_cover_every_primary() {
    let mut cluster = Cluster::start();
    cluster.add_replica(2, &[]);
    let (seed, replica) = (cluster.seed(), &cluster.nodes[3]);
    replica.script(lines(90, |n| format!("set key:{n} {n}"))).ok();
    assert_eq!(replica.run("dbsize").ok(), "90\n");
    seed.run("scan 0").fails(2, "only one node");
    // Two of the shards have no replica.
    assert_eq!(cluster.nodes[2].script("set a 1\nwait 1 50\n").ok(), "OK\n0\n");
    let sha = seed.run("script load 'return 7'").ok();
    assert_eq!(seed.run(&format!("evalsha {} 1 a", sha.trim())).ok(), "7\n");
    replica.run("flush --yes").ok();
    assert!(cluster.nodes[..3].iter().all(|node| node.raw("dbsize\r\n") == ":0\r\n"));
}

#[test]
fn nodes_and_locate_describe_it_and_node_narrows_it() {
    let mut cluster = Cluster::start();
    cluster.add_replica(1, &[]);
    let seed = cluster.seed();
    let addresses: Vec<_> = cluster.nodes.iter().map(Server::address).collect();
    seed.script("set a 1\nset {a}2 1\nset b 1\n").ok();
    let nodes = seed.run("nodes --json").ok().into_bytes();
    assert_eq!(column(&nodes, "node"), json!(addresses));
    assert_eq!(column(&nodes, "role"), json!(["primary", "primary", "primary", "replica"]));
    assert_eq!(column(&nodes, "health"), json!(["ok", "ok", "ok", "ok"]));
    assert_eq!(column(&nodes, "items"), json!([1, 0, 2, 0]));
    assert_eq!(column(&nodes, "slots"), json!([5461, 5461, 5462, null]));
    assert!(column(&nodes, "latency_ms")[0].as_f64().unwrap() > 0.0);
    assert_eq!(
        seed.run("locate a --json").json(),
        json!({"key": "a", "slot": 15495, "belongs_on": addresses[2], "found_on": [addresses[2]]})
    );
    assert!(seed.run("locate c").exits(1).contains(&addresses[1]));
    assert_eq!(seed.run(&format!("dbsize --node {}", addresses[2])).ok(), "2\n");
    seed.run(&format!("get a --node {}", addresses[1])).fails(3, "without --node");
    seed.run(&format!("flush --yes --node {}", addresses[0])).ok();
    assert_eq!(seed.run("dbsize").ok(), "2\n");
}

#[test]
fn a_login_holds_on_every_node_and_a_reader_gets_no_partial_answer() {
    let cluster = Cluster::start();
    cluster.seed().script("set a 1\nset b 2\nset c 3\n").ok();
    let allow = |rules: &str| {
        for node in &cluster.nodes {
            assert_eq!(node.raw(format!("acl setuser reader {rules}\r\n")), "+OK\r\n");
        }
    };
    allow("on >sesame ~* +@read");
    let reader = || cachectl().arg(format!("redis://reader:sesame@{}", cluster.seed().address()));
    assert_eq!(reader().line("get a").run().ok(), "1");
    assert_eq!(
        reader().line("get a b c --json").run().json(),
        json!({"a": "1", "b": "2", "c": "3"})
    );
    let script = lines(600, |n| format!("get {}", ON_NODE[n % 3]));
    assert_eq!(reader().stdin(script).run().ok(), "2\n3\n1\n".repeat(200));
    reader().line("set a 9").run().fails(3, "NOPERM");
    for line in ["dbsize", "nodes", "keys", "analyze"] {
        let outcome = reader().line(line).run();
        outcome.fails(4, "+cluster|nodes");
        assert_eq!(outcome.text(), "");
    }
    enter(&mut reader().on_terminal(120, 40), "exists a b c", "3");
    allow("+cluster|nodes");
    assert_eq!(reader().line("dbsize").run().ok(), "3\n");
    assert_eq!(reader().line("keys").run().ok().lines().count(), 3);
    assert_eq!(column(reader().line("nodes --json").run().ok().as_bytes(), "health")[2], "unknown");

    // The connection to the key's node is older than the login.
    let outcome = cluster.seed().script("set a 5\nauth reader sesame\nset a 6\nget a\n");
    assert_eq!(outcome.exits(3), "OK\nOK\n(error)\n5\n");
}

#[test]
fn a_blocking_command_waits_on_the_node_of_its_key() {
    let cluster = Cluster::start();
    let mut waiting = cluster.seed().cachectl().spawn();
    waiting.send("blpop a 0\n");
    cluster.seed().run("rpush a job").ok();
    assert!(waiting.finish().ok().contains("job"));
}

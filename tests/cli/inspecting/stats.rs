use std::net::TcpStream;

use serde_json::json;

use super::{as_user, fill, row};
use crate::support::{Server, both};

#[test]
fn the_summary_has_the_same_words_on_both_backends() {
    for server in both() {
        fill(&server, "key:#", 3);
        server.script("get key:0\nget key:1\nget key:2\nget absent\n").ok();
        let stats = server.run("--read-only stats --json").json();
        for (name, value) in [
            ("hits", json!(3)),
            ("misses", json!(1)),
            ("hit_ratio", json!(0.75)),
            ("items", json!(3)),
            ("status", json!("ok")),
        ] {
            assert_eq!(stats[name], value, "{stats}");
        }
        assert!(stats["memory_bytes"].as_u64().unwrap() > 0);
        assert!(server.run("stats").ok().contains("\nitems\t3\n"));
        assert!(server.run("stats --format table").ok().contains("75.0% (hits 3, misses 1)"));
    }
}

#[test]
fn redis_findings_name_the_trouble() {
    let server = Server::redis_with(&["--maxmemory", "4mb"]);
    let findings = || server.run("stats --json").json()["findings"].clone();
    row(&findings(), "kind", "no_eviction");
    server.raw("config set maxmemory-policy allkeys-lru\r\n");
    let value = "x".repeat(2000);
    server
        .script((0..4000).map(|number| format!("set k{number} {value}\n")).collect::<String>())
        .ok();
    row(&findings(), "kind", "evicting");
    assert!(server.run("stats").ok().contains("\nfinding\tThe server is evicting"));
}

#[test]
fn a_starved_slab_class_is_found() {
    let server = Server::memcached_with(&["-m", "16", "-o", "slab_automove=0"]);
    let sets = |size: usize, count| {
        let value = "x".repeat(size);
        (0..count)
            .map(|number| format!("set {size}:{number} 0 0 {size} noreply\r\n{value}\r\n"))
            .collect::<String>()
    };
    server.raw(sets(100_000, 200));
    server.raw(sets(5000, 2000));
    row(&server.run("stats --json").json()["findings"], "kind", "starved_slab");
    row(
        &Server::memcached_with(&["-M"]).run("stats --json").json()["findings"],
        "kind",
        "no_eviction",
    );
}

#[test]
fn sections_are_the_servers_own() {
    let [redis, memcached] = both();
    assert!(redis.run("stats Memory --json").json()["used_memory"].is_u64());
    assert_eq!(redis.run("stats keyspace --json").json(), json!({}));
    redis.run("stats slabs").fails(2, "no section `slabs`");
    as_user(&redis, "~* +@read").line("stats").run().fails(3, "+info");
    memcached.script(format!("set small v\nset large {}\n", "x".repeat(5000))).ok();
    let slabs = memcached.run("stats slabs --json").json();
    assert_eq!(
        (slabs.as_array().unwrap().len(), &slabs[0]["class"], &slabs[0]["used_chunks"]),
        (2, &json!(1), &json!(1))
    );
    assert_eq!(memcached.run("stats items --json").json()[1]["number"], 1);
    assert_eq!(memcached.run("stats all --json").json()["curr_items"], 2);
    memcached.run("stats reset").fails(2, "no section `reset`");
}

#[test]
fn limits_that_are_near_are_found() {
    let server = Server::redis_with(&["--maxclients", "10", "--maxmemory", "100kb"]);
    let _clients: Vec<_> = (0..7).map(|_| TcpStream::connect(server.address()).unwrap()).collect();
    let findings = server.run("stats --json").json()["findings"].clone();
    row(&findings, "kind", "memory_limit");
    row(&findings, "kind", "connection_limit");
}

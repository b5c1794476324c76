use rustix::process::Signal;

use super::*;

#[test]
fn a_cache_that_evicts_has_no_warning() {
    let server = Server::memcached_with(&["-m", "4"]);
    assert_no_warning(&doctor(&server));
    assert_no_warning(&under_load(
        &server,
        |round| items(10_000, round * 50, 50),
        "evicting",
        "info",
    ));
}

#[test]
fn refused_writes_are_found() {
    let server = Server::memcached_with(&["-m", "2", "-M"]);
    let report =
        under_load(&server, |round| items(10_000, round * 50, 50), "writes_refused", "critical");
    finding(&report, "no_eviction", "info", "-M");
    finding(&doctor(&server), "writes_refused", "critical", "the server is full");
    server.run("doctor --for 1ms --fail-on critical --quiet").exits(1);
    server.raw("delete 10000:0\r\n");
    finding(&doctor(&server), "writes_refused", "warning", "since the server started");
    let report = under_load(&server, |_| items(1_100_000, 0, 1), "errors", "warning");
    finding(&report, "errors", "warning", "item_size_max");
}

#[test]
fn a_starved_slab_class_is_a_warning_while_it_evicts() {
    let server = Server::memcached_with(&["-m", "16", "-o", "slab_automove=0"]);
    server.raw(items(100_000, 0, 200));
    let report =
        under_load(&server, |round| items(5000, round * 100, 100), "starved_slab", "warning");
    let fix = &finding(&report, "starved_slab", "warning", "is starved")["fix"];
    assert!(fix.as_str().unwrap().starts_with("slabs reassign "));
}

#[test]
fn the_nodes_of_a_pool_are_compared() {
    let nodes = [Server::memcached(), Server::memcached(), Server::memcached_with(&["-I", "2m"])];
    nodes[1].raw(items(100_000, 0, 120));
    let report = examine(pool(&nodes), "50ms");
    assert_eq!(finding(&report, "memory_skew", "warning", "")["node"], nodes[1].address());
    assert_eq!(
        finding(&report, "config_drift", "warning", "item_size_max")["node"],
        nodes[2].address()
    );

    nodes[1..].iter().for_each(|node| node.signal(Signal::STOP));
    let report = parsed(&pool(&nodes).line("--timeout 1s doctor --for 20ms --json").run());
    for node in &nodes[1..] {
        assert_eq!(
            find(&report["findings"], "node", &node.address()).unwrap()["kind"],
            "node_down"
        );
    }
}

#[test]
fn its_clients_are_listed_and_it_has_no_slow_log() {
    let server = Server::memcached();
    let client = connection(&server, "version\r\n");
    let address = client.local_addr().unwrap().to_string();
    wait_until("it is listed", || {
        find(&server.run("clients --json").json(), "address", &address).is_some()
    });
    server.run("slow").fails(2, "no slow log");
}

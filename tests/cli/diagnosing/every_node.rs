use super::*;
use crate::support::Cluster;

#[test]
fn a_command_runs_on_every_node_or_says_where_it_ran() {
    let mut cluster = Cluster::start();
    let (seed, last) = (cluster.seed(), &cluster.nodes[2]);
    last.raw(slow_script(15, ""));
    seed.run("slowlog get").fails(0, &format!("went to {} alone", seed.address()));
    assert_eq!(seed.run("dbsize").stderr, "");
    assert_eq!(Server::redis().run("slowlog get").stderr, "");
    let log = seed.run("--node all slowlog get").ok();
    assert!(
        log.lines().any(|line| line.starts_with(&last.address()) && line.contains("eval")),
        "{log}"
    );

    assert_eq!(seed.run("config diff").ok(), "");
    seed.cachectl().line("--node all").stdin("config set timeout 300\n").run().ok();
    let answers = seed.run("config get timeout --node all --json").json();
    for node in &cluster.nodes {
        assert_eq!(find(&answers, "node", &node.address()).unwrap()["reply"]["timeout"], "300");
    }

    last.raw("setrange {a}big 9000000 x\r\nconfig set maxmemory-policy allkeys-lru\r\n");
    seed.run("--node all config set maxmemory 8mb").fails(2, "--yes");
    seed.run("--node all flushall").fails(2, "--yes");
    seed.run("--node all --read-only config resetstat").fails(2, "read-only");
    seed.run("--node all multi").fails(2, "--node all");
    assert!(seed.raw("config get maxmemory\r\n").ends_with("\r\n0\r\n"));

    last.raw("config set masterauth hunter2\r\n");
    let differences = seed.run("config diff").exits(1);
    assert!(
        differences.contains(&format!("masterauth\t{}\t***\n", last.address())),
        "{differences}"
    );
    assert!(differences.contains("allkeys-lru") && !differences.contains("hunter2"));

    cluster.nodes[2].kill();
    let outcome = cluster.seed().run("--node all ping");
    outcome.fails(4, &cluster.nodes[2].address());
    assert_eq!(outcome.text().matches("\tPONG\n").count(), 2);
}

#[test]
fn two_targets_are_compared() {
    let (small, large) = (Server::memcached(), Server::memcached_with(&["-I", "2m"]));
    let compare = |options: &str| small.run(&format!("config diff {} {options}", large.url()));
    assert!(
        compare("").exits(1).contains(&format!("item_size_max\t{}\t2097152\n", large.address()))
    );
    assert!(!compare("").text().contains("tcpport") && compare("--all").text().contains("tcpport"));
    Server::redis().run(&format!("config diff {}", small.url())).fails(2, "no settings in common");
}

#[test]
fn memcached_is_administered_under_the_guards() {
    let nodes = [(); 2].map(|()| Server::memcached_with(&["-o", "slab_automove=0"]));
    let server = &nodes[0];
    server.raw(items(100_000, 0, 40) + &items(10, 0, 1));
    let class = server.run("stats slabs --json").json()[1]["class"].clone();
    server.run(&format!("slabs reassign {class} 1")).fails(2, "--yes");
    server.run(&format!("slabs reassign {class} 1 --yes")).ok();
    wait_for_answer(server, "stats", "slabs_moved 1");
    server.run("slabs reassign 1 1 --yes").fails(3, "SAME");

    for (line, setting) in [
        ("cache_memlimit 128", "maxbytes 134217728"),
        ("slabs automove 1", "slab_automove 1"),
        ("lru mode FLAT", "lru_segmented no"),
        ("lru tune 15 35 0.2 2.0", "hot_lru_pct 15"),
        ("lru_crawler sleep 77", "lru_crawler_sleep 77"),
        ("verbosity 1", "verbosity 1"),
    ] {
        pool(&nodes).line(&format!("--read-only {line}")).run().fails(2, "read-only");
        pool(&nodes).line(&format!("--prefix a: {line}")).run().fails(2, "prefix");
        assert_eq!(pool(&nodes).line(line).run().ok(), "OK\n");
        assert!(
            nodes.iter().all(|node| node.raw("stats settings\r\n").contains(setting)),
            "{line}"
        );
    }
    for line in [
        "verbosity noreply",
        "verbosity \"1\\r\\nflush_all\"",
        "verbosity 1 noreply",
        "lru_crawler metadump all",
    ] {
        server.run(line).exits(2);
    }
    server.run("cache_memlimit 1").fails(3, "MEMLIMIT_TOO_SMALL");
}

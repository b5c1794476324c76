use super::*;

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

use std::fs;

use crate::support::{Mischief, Proxy, Server};

/// A server that evicts nothing, and has no room for a value of `size` bytes or for a tiny one.
fn full_server(size: usize) -> Server {
    let server = Server::memcached_with(&["-m", "2", "-M"]);
    server.script("set k old\nset \"a key\" old\nset n 9\n").ok();
    for (size, count) in [(size, 3_000_000 / (size + 60)), (1, 24_000)] {
        let value = "x".repeat(size);
        let adds = (0..count).map(|index| format!("add {size}:{index} 0 0 {size}\r\n{value}\r\n"));
        assert!(server.raw(adds.collect::<String>()).to_lowercase().contains("out of memory"));
    }
    server
}

#[test]
fn a_store_that_finds_no_memory_leaves_the_old_value() {
    for size in [300, 5000, 700_000] {
        let server = full_server(size);
        fs::write(server.path("value"), "x".repeat(size)).unwrap();
        for key in ["k", "\"a key\""] {
            let lines = ["set", "set --keep-ttl", "replace", "append", "prepend"]
                .map(|verb| format!("{verb} {key} --file value"));
            for line in &lines {
                server.run(line).fails(3, "memory");
            }
            server.run(&format!("set {key} new")).fails(3, "memory");
            let script = format!("get {key}\n{}\nget {key}\n", lines.join("\n"));
            assert_eq!(
                server.script(script).exits(3),
                format!("old\n{}old\n", "(error)\n".repeat(5))
            );
        }
        server.run("incr n").fails(3, "memory");
        assert_eq!(server.run("get n").ok(), "9");
    }
}

#[test]
fn an_import_into_a_full_server_stops_and_leaves_the_old_values() {
    let (source, full) = (Server::memcached(), full_server(300));
    source.script(format!("set k {0}\nset \"a key\" {0}\n", "x".repeat(300))).ok();
    let archive = source.path("keys.jsonl");
    source.run("export keys.jsonl").ok();
    full.cachectl().line("import --replace").arg(archive).run().fails(3, "memory");
    assert_eq!(full.script("get k\nget \"a key\"\n").ok(), "old\nold\n");
}

#[test]
fn a_filtered_expire_that_finds_no_memory_leaves_the_value() {
    let server = full_server(300);
    for pattern in ["k", "a?key"] {
        server.run(&format!("expire --match {pattern} 1h --no-ttl --yes")).fails(3, "memory");
    }
    assert_eq!(server.script("get k\nget \"a key\"\n").ok(), "old\nold\n");
}

#[test]
fn a_script_sends_one_command_for_a_set_to_a_server_that_evicts() {
    let server = Server::memcached();
    server.script("set k v\n".repeat(100)).ok();
    // The first is a `replace` and an `add`.
    assert!(server.raw("stats\r\n").contains("STAT cmd_set 101\r\n"));
}

#[test]
fn wherever_a_script_is_cut_no_line_has_run_before_an_earlier_one() {
    let server = Server::memcached();
    let mut furthest = 0;
    for cut in (0..200).step_by(4) {
        server.raw("flush_all\r\nset balance 0 0 1\r\n1\r\nset pending 0 0 1\r\n1\r\n");
        let proxy = Proxy::start(&server, Mischief::CutRequestsAfter(cut));
        let script = "incr balance 5\ndelete pending\nincr calls --initial 1\nset done 1\n";
        proxy.cachectl().stdin(script).run();
        let state = server.raw("get balance pending calls done\r\n");
        let ran = [
            state.contains("\r\n6\r\n"),
            !state.contains("pending"),
            state.contains("calls"),
            state.contains("done"),
        ];
        assert!(ran.is_sorted_by(|earlier, later| earlier >= later), "cut at {cut}: {ran:?}");
        furthest = furthest.max(ran.iter().filter(|ran| **ran).count());
    }
    assert_eq!(furthest, 4);
}

#[test]
fn counters_among_other_lines_share_their_round_trips() {
    let server = Server::memcached();
    let proxy = Proxy::start(&server, Mischief::None);
    let lines = |index| {
        format!("set a{index} 5\nincr a{index}\nget a{index}\nincr b{index} --initial 1 --ttl 1h\n")
    };
    let output = proxy.cachectl().stdin((0..500).map(lines).collect::<String>()).run().ok();
    assert_eq!(output, "OK\n6\n6\n1\n".repeat(500));
    assert!(proxy.round_trips() < 100, "{}", proxy.round_trips());
    assert!((3500..=3601).contains(&server.run("ttl b499").ok().trim().parse().unwrap()));
}

#[test]
fn a_pipelined_script_gives_what_its_lines_give_one_at_a_time() {
    let forms = [
        "incr K",
        "incr K 95",
        "decr K",
        "decr K 97",
        "incr K --initial 99",
        "decr K --initial 10",
        "set K 100",
        "set K 007",
        "set K \"12 abc\"",
        "set K 18446744073709551615",
        "add K 9",
        "append K 0",
        "prepend K x",
        "delete K",
        "get K",
        "get K",
        "exists K",
    ];
    let mut random = fastrand::Rng::with_seed(12);
    let line = |_| {
        let key = ["a", "b", "c", "\"d d\""][random.usize(..4)];
        forms[random.usize(..forms.len())].replace('K', key) + "\n"
    };
    let script: String = (0..1500).map(line).collect();
    let [pipelined, one_by_one] = ["1024", "1"].map(|window| {
        Server::memcached().cachectl().arg("--window").arg(window).stdin(&*script).run().text()
    });
    assert_eq!(pipelined.lines().count(), 1500);
    assert_eq!(pipelined, one_by_one);
}

#[test]
fn our_probes_are_not_traffic() {
    let server = Server::memcached();
    let monitor = server.cachectl().line("monitor --count 4 --raw").spawn();
    monitor.wait_for("Watching");
    for line in ["set k v", "set k w", "append k x", "add last v"] {
        server.run(line).ok();
        monitor.wait_for(&line[..line.len() - 2]);
    }
    let log = monitor.finish().ok();
    let mut operations: Vec<_> =
        log.lines().map(|line| line.splitn(3, '\t').last().unwrap()).collect();
    operations.sort_unstable();
    assert_eq!(
        operations,
        ["stored\tadd last", "stored\tappend k", "stored\tset k", "stored\tset k"]
    );
}

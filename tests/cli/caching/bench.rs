use rustix::process::Signal;
use serde_json::Value;

use super::{figure, items, ttl};
use crate::support::{Cluster, Running, Server, both, cachectl, wait_until};

fn bench(server: &Server, arguments: &str) -> Value {
    server.run(&format!("bench --json --keys 100 {arguments}")).json()
}

/// Starts a gentle run that would last a minute, and waits until it is under way.
fn start(server: &Server, arguments: &str) -> Running {
    let line = format!("bench --json --keys 100 --duration 1m {arguments}");
    let running = server.cachectl().line(&line).spawn();
    wait_until("the load arrives", || reads(server) > 20);
    running
}

fn reads(server: &Server) -> u64 {
    figure(server, if server.is_redis() { "cmdstat_get:calls=" } else { "STAT cmd_get " })
}

fn writes(server: &Server) -> u64 {
    figure(server, if server.is_redis() { "cmdstat_set:calls=" } else { "STAT cmd_set " })
}

fn number(report: &Value, path: &str) -> f64 {
    report.pointer(path).and_then(Value::as_f64).unwrap_or_else(|| panic!("no {path} in {report}"))
}

#[test]
fn its_counts_agree_with_the_server_and_it_leaves_nothing() {
    for options in
        ["", "--pipeline 16 --clients 7 --threads 3 --popularity zipf --value-size 0-200"]
    {
        for server in both() {
            server.run("add mine kept").ok();
            let report = bench(&server, &format!("--requests 2003 --ratio 3:1 {options}"));
            assert_eq!((&report["requests"], &report["errors"]), (&2003.into(), &0.into()));
            assert_eq!(report["operations"]["read"]["samples"], reads(&server));
            // On memcached each client stores once before the clock starts.
            let warm_up = if server.is_redis() { 0 } else { report["clients"].as_u64().unwrap() };
            assert_eq!(report["operations"]["write"]["samples"], writes(&server) - 101 - warm_up);
            assert!((1350..1650).contains(&reads(&server)));
            assert_eq!(number(&report, "/hit_ratio"), 1.0);
            let latencies = ["p50", "p90", "p95", "p99", "p99.9", "max"]
                .map(|name| number(&report, &format!("/latency_ms/{name}")));
            assert!(latencies[0] > 0.0 && latencies.is_sorted(), "{report}");
            assert_eq!((items(&server), server.run("get mine").ok().as_str()), (1, "kept"));
        }
    }
}

#[test]
fn a_large_write_to_memcached_is_one_command() {
    let server = Server::memcached();
    bench(&server, "--requests 200 --clients 2 --ratio 0:1 --value-size 2kb-50kb");
    // The keys, the run, and one store per client before it.
    assert_eq!(writes(&server), 100 + 200 + 2);
}

#[test]
fn its_keys_have_a_prefix_and_a_ttl_and_go_at_a_signal() {
    for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143)] {
        let server = Server::redis();
        let running = start(&server, "--rate 500 --ratio 1:1 --prefix app:");
        let keys = server.raw("keys *\r\n");
        let keys: Vec<_> = keys.lines().filter(|line| !line.starts_with(['*', '$'])).collect();
        assert!(keys.len() == 100 && keys.iter().all(|key| key.starts_with("app:cachectl:bench:")));
        assert_eq!(figure(&server, ",expires="), 100);
        assert!(ttl(&server, keys[0]) > 60);
        running.signal(signal);
        let outcome = running.finish();
        assert_eq!((outcome.code, items(&server)), (code, 0));
        assert!(outcome.text().contains("\"throughput\""), "{outcome:?}");
    }
}

#[test]
fn a_rate_and_a_pause_hold_the_load_back() {
    let server = Server::redis();
    let report = bench(&server, "--rate 200 --duration 500ms --threads 2");
    assert_eq!(number(&report, "/requests") + number(&report, "/unsent"), 100.0);
    assert!(number(&report, "/seconds") >= 0.5);
    let report = bench(&server, "--clients 1 --requests 11 --think 20ms-30ms");
    assert!(number(&report, "/seconds") >= 0.2);
}

#[test]
fn at_a_fixed_rate_a_stall_counts_against_every_request_that_was_due() {
    let server = Server::redis();
    let running = start(&server, "--rate 200 --clients 1 --ratio 1:0");
    let before = reads(&server);
    server.raw("client pause 1000\r\n");
    wait_until("the backlog is sent", || reads(&server) > before + 200);
    running.signal(Signal::INT);
    let report: Value = serde_json::from_str(&running.finish().exits(130)).unwrap();
    // Timed from when they were sent, all but one would be quick.
    assert!(number(&report, "/latency_ms/p95") > 300.0, "{report}");
}

#[test]
fn failed_requests_are_counted_and_not_timed() {
    let server = Server::redis();
    server.raw("acl setuser default -get\r\n");
    let outcome = server.run("bench --json --keys 10 --requests 500 --ratio 1:1");
    outcome.fails(3, "NOPERM");
    let report: Value = serde_json::from_slice(&outcome.stdout).unwrap();
    let read = &report["operations"]["read"];
    assert!(read["samples"] == 0 && read["latency_ms"]["p50"].is_null());
    assert_eq!(report["errors"], read["requests"]);
    assert_eq!(number(&report, "/samples") + number(&report, "/errors"), 500.0);
}

#[test]
fn keys_that_were_refused_are_not_said_to_be_left_behind() {
    let server = Server::redis();
    server.raw("acl setuser default -@write\r\n");
    let outcome = server.run("bench --keys 10 --requests 10");
    outcome.fails(3, "cannot store the keys");
    assert!(!outcome.stderr.contains("left to expire"), "{outcome:?}");
}

#[test]
fn a_server_that_dies_or_hangs_ends_the_run() {
    let stop = |(server, signal): (Server, Signal)| {
        let running = start(&server, "--clients 2 --think 1ms --timeout 2s");
        server.signal(signal);
        let outcome = running.finish();
        outcome.fails(4, "the run ended early");
        outcome.fails(4, "left to expire");
    };
    let cases = [(Server::redis(), Signal::KILL), (Server::memcached(), Signal::STOP)];
    std::thread::scope(|scope| {
        cases.map(|case| scope.spawn(move || stop(case))).map(|thread| thread.join().unwrap())
    });
}

#[test]
fn a_data_set_that_would_evict_needs_consent() {
    let redis = Server::redis_with(&["--maxmemory", "8mb", "--maxmemory-policy", "allkeys-lru"]);
    for server in [redis, Server::memcached_with(&["-m", "8"])] {
        let line = "bench --requests 100 --clients 2 --keys 1000 --value-size 10kb";
        server.run(line).fails(2, "evict");
        assert_eq!(writes(&server), 0);
        // What one run has freed is there for the next.
        for _ in 0..2 {
            server.run(&line.replace("10kb", "4kb")).ok();
        }
        assert_eq!(figure(&server, "evicted_keys:") + figure(&server, "STAT evictions "), 0);
        server.run(&format!("{line} --yes")).ok();
    }
}

#[test]
fn the_buffers_of_its_clients_count_against_redis() {
    let server = Server::redis_with(&["--maxmemory", "8mb"]);
    server.run("bench --requests 1 --keys 1 --clients 500").fails(2, "evict");
}

#[test]
fn it_compares_two_caches() {
    let [first, second] = both();
    let report = bench(&first, &format!("--requests 500 --against {}", second.url()));
    assert_eq!(report["against"]["requests"], 500);
    assert_eq!(reads(&first), reads(&second), "both get the same requests");
    assert_eq!(items(&first) + items(&second), 0);
    let line = format!("bench --requests 50 --keys 10 --ratio 1:0 --against {}", second.url());
    assert!(first.run(&line).ok().contains("\nagainst.requests\t50\n"));
    assert_eq!(first.run(&format!("{line} --csv")).ok().lines().count(), 5);
}

#[test]
fn it_measures_two_levels_against_the_far_one() {
    let [far, near] = both();
    let report =
        bench(&far, &format!("--requests 2000 --clients 3 --pipeline 4 --near {}", near.url()));
    let near_hits = (number(&report, "/near/near_hit_ratio") * 2000.0).round() as u64;
    assert_eq!(near_hits, figure(&near, "STAT get_hits "));
    assert_eq!(reads(&far), 2000 + 2000 - near_hits);
    assert!(near_hits > 1500 && number(&report, "/near/hit_ratio") == 1.0);
    let report =
        bench(&far, &format!("--requests 500 --pipeline 4 --ratio 1:1 --near {}", near.url()));
    assert_eq!(number(&report, "/near/hit_ratio"), 1.0);
    assert_eq!(items(&far) + items(&near), 0);
}

#[test]
fn a_ramp_doubles_the_clients() {
    let report = bench(&Server::redis(), "--ramp --clients 3 --requests 60 --think 2ms");
    let steps = report["ramp"].as_array().unwrap();
    assert_eq!(
        steps.iter().map(|step| number(step, "/clients")).collect::<Vec<_>>(),
        [1.0, 2.0, 3.0]
    );
    assert!(report["knee"].is_null() || report["knee"] == report["clients"]);
}

#[test]
fn it_spreads_over_clusters_and_pools() {
    let cluster = Cluster::start();
    assert_eq!(
        bench(cluster.seed(), "--requests 600 --ratio 1:0 --pipeline 4 --clients 4")["errors"],
        0
    );
    assert_eq!(cluster.nodes.iter().map(reads).sum::<u64>(), 600);
    assert!(cluster.nodes.iter().all(|node| reads(node) > 0 && items(node) == 0));

    let nodes = [Server::memcached(), Server::memcached()];
    let pool = format!("{},{}", nodes[0].url(), nodes[1].address());
    let run = |url: &str| cachectl().arg(url).line("bench --requests 600 --keys 100").run();
    run(&pool).fails(2, "?hash=");
    run(&format!("{pool}?hash=ketama")).ok();
    assert!(nodes.iter().all(|node| reads(node) > 0 && items(node) == 0));
}

#[test]
fn a_narrow_terminal_gets_progress_charts_and_every_figure() {
    let server = Server::redis();
    let line = "bench --ramp --clients 2 --duration 600ms --think 1ms --keys 10";
    let mut terminal = server.cachectl().line(line).on_terminal(60, 80);
    assert_eq!(terminal.finish(), 0);
    let screen = terminal.wait_for("≤");
    for text in ["knee", "█", "median", "p99.9", "hit ratio", "total"] {
        assert!(screen.contains(text), "{text}: {screen}");
    }
    assert!(String::from_utf8_lossy(&terminal.bytes()).contains("/s, 0 errors"));
    assert!((0..80).all(|row| !terminal.screen().row_wrapped(row) || row == 0), "{screen}");
}

#[test]
fn nonsense_is_refused_before_anything_is_stored() {
    let server = Server::redis();
    for (arguments, cause) in [
        ("--clients 0", "--clients"),
        ("--keys 0", "--keys"),
        ("--pipeline 0", "--pipeline"),
        ("--requests 0", "--requests"),
        ("--rate 0", "--rate"),
        ("--duration 0", "longer than 0"),
        ("--duration 1 --requests 1", "cannot be used with"),
        ("--ratio 0:0", "neither"),
        ("--ratio 9", "9:1"),
        ("--value-size 2kb-1kb", "inverted"),
        ("--think 9ms..1ms", "inverted"),
        ("--think 1-5ms", "a unit on each end"),
        ("--think 1-2000ms", "a unit on each end"),
        ("--value-size 100mb", "in flight"),
        ("--skew 2", "--popularity zipf"),
        ("--rate 5 --ramp", "cannot be used with"),
        ("--read-only", "read-only"),
    ] {
        server.run(&format!("bench {arguments}")).fails(2, cause);
    }
    assert_eq!(writes(&server), 0);
}

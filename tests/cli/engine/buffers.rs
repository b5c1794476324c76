//! A script never makes a server buffer more than a few megabytes.

use std::fs;

use crate::support::{Cluster, Mischief, Proxy, Server, cachectl};

/// A server with these options closes a connection whose replies take more.
const LIMITED: &[&str] = &["--client-output-buffer-limit", "normal", "4mb", "0", "0"];
const LARGE: usize = 300_000;

/// Small replies first, so that a window which adapts to them is wide open for the large ones.
fn after_small_reads(lines: &str) -> String {
    "get small\n".repeat(1500) + &lines.repeat(60)
}

fn fill(server: &Server) {
    let value = "x".repeat(LARGE);
    let tiny: String = (0..2500).map(|number| format!(" {number}")).collect();
    let script = format!(
        "set small 1\nset big {value}\nhset hash f {value}\nsadd set {value}\nzadd zset 1 {value}\n\
         xadd stream * f {value}\nrpush list{tiny} {value}\nsadd skewed{tiny} {value}\n"
    );
    server.script(script).ok();
}

#[test]
fn large_replies_after_small_ones_evict_nothing() {
    let server = Server::redis_with(&["--maxmemory", "16mb", "--maxmemory-policy", "allkeys-lru"]);
    fill(&server);
    let script = after_small_reads("get big\nget big\nget big\n");
    let output = server.cachectl().arg("--read-only").stdin(script).run().ok();
    assert_eq!(output.len(), 1500 * 2 + 180 * (LARGE + 1));
    assert!(server.raw("info stats\r\n").contains("evicted_keys:0\r\n"));
}

#[test]
fn every_kind_of_reply_is_bounded() {
    let server = Server::redis_with(LIMITED);
    fill(&server);
    for lines in [
        "mget small big\n",
        "call get big\n",
        "getrange big 0 -1\n",
        "set big other NX GET\n",
        "hget hash f\n",
        "hgetall hash\n",
        "smembers set\n",
        "smembers skewed\n",
        "zrange zset 0 -1\n",
        "lindex list -1\n",
        "xrange stream - +\n",
        "eval \"return redis.call('get', 'big')\" 0\n",
        "multi\nget big\nexec\n",
    ] {
        let outcome = server.script(after_small_reads(lines));
        // Redis 6 does not take NX with GET.
        let is_refused = outcome.code == 3 && lines.contains("NX");
        assert!(
            outcome.code == 0 && outcome.stdout.len() > 60 * LARGE || is_refused,
            "{lines}: {outcome:?}"
        );
    }
}

#[test]
fn a_key_that_the_script_itself_enlarges_is_bounded() {
    let server = Server::redis_with(LIMITED);
    fill(&server);
    for write in [
        format!("set k {}", "y".repeat(LARGE)),
        format!("append k {}", "y".repeat(LARGE)),
        format!("setrange k {LARGE} y"),
        "copy big k".into(),
        "eval \"redis.call('set', 'k', redis.call('get', 'big'))\" 0".into(),
        "copy big k\nmulti\nset k small\ndiscard".into(),
    ] {
        let script = format!("del k\n{}{write}\n60 get k\n", "set small 1\n".repeat(1500));
        assert!(server.script(script).ok().len() > 60 * LARGE, "{write:.40}");
    }
}

#[test]
fn a_user_who_is_denied_the_sizes_is_bounded_too() {
    let server = Server::redis_with(LIMITED);
    fill(&server);
    for rules in ["+@read", "+get +strlen", "+get"] {
        server.raw(format!("acl setuser reader reset on >word ~* {rules}\r\nacl log reset\r\n"));
        let url = format!("redis://reader:word@{}", server.address());
        let output = cachectl().arg(url).stdin(after_small_reads("get big\n")).run().ok();
        assert_eq!(output.len(), 1500 * 2 + 60 * (LARGE + 1), "{rules}");
    }
}

#[test]
fn a_cluster_and_a_prefix_are_bounded() {
    let cluster = Cluster::start_with(LIMITED);
    let run =
        |script: String| cluster.seed().cachectl().line("--prefix p:").stdin(script).run().ok();
    run(format!("set small 1\nset a {0}\nset b {0}\n", "x".repeat(LARGE)));
    assert_eq!(run(after_small_reads("get a\nget b\n")).len(), 1500 * 2 + 120 * (LARGE + 1));
}

#[test]
fn small_replies_are_still_pipelined_and_count_one_hit_each() {
    let server = Server::redis();
    server
        .script(
            (0..3000)
                .map(|number| format!("set k{number} v\nhset h{number} f v\n"))
                .collect::<String>(),
        )
        .ok();
    let reads: String =
        (0..3000).map(|number| format!("get k{number}\nhgetall h{number}\n")).collect();
    fs::write(server.path("reads"), reads).unwrap();
    let proxy = Proxy::start(&server, Mischief::None);
    proxy.cachectl().arg("run").arg(server.path("reads")).run().ok();
    assert!(proxy.round_trips() < 300, "{}", proxy.round_trips());
    assert!(server.raw("info stats\r\n").contains("keyspace_hits:6000\r\n"));
}

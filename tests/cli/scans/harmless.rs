//! Looking at keys changes as little of the server as it can.

use super::{fill, statistic};
use crate::support::{Server, wait_until};

#[test]
fn a_preview_leaves_the_idle_time_alone_where_the_server_can() {
    let server = Server::redis();
    server.raw("hset hash field v\r\nset text v\r\n");
    let is_idle =
        |key| !matches!(&*server.raw(format!("object idletime {key}\r\n")), ":0\r\n" | ":1\r\n");
    wait_until("the keys are idle", || is_idle("text"));
    server.script("inspect hash\ninspect text\n").ok();
    let mut terminal = server.cachectl().on_terminal(80, 24);
    terminal.wait_for(">");
    terminal.send("hget hash fi\t");
    terminal.wait_for("hget hash field");
    if server.raw("client no-touch on\r\n") == "+OK\r\n" {
        assert!(is_idle("hash") && is_idle("text"));
    }
    // The user's own reads count as before.
    server.script("inspect text\nget text\n").ok();
    assert!(!is_idle("text"));
}

#[test]
fn a_preview_of_large_members_is_bounded_in_bytes() {
    let server = Server::redis();
    let script = "local big = string.rep('x', 200000) \
        for n = 1, 292 do redis.call('rpush', 'list', n) redis.call('xadd', 'stream', '*', 'f', n) end \
        for n = 1, 100 do redis.call('rpush', 'list', big) redis.call('xadd', 'stream', '*', 'f', big) \
        redis.call('hset', 'hash', n, big) redis.call('zadd', 'zset', n, big .. n) end";
    server.raw(format!("eval \"{script}\" 0\r\n"));
    for (key, fewest) in [("list", 293), ("stream", 293), ("zset", 10), ("hash", 0)] {
        let before = statistic(&server, "total_net_output_bytes");
        let found = server.run(&format!("inspect {key} --limit 1000 --json")).json();
        let sent = statistic(&server, "total_net_output_bytes") - before;
        assert!(sent < 8_000_000 && found["truncated"] == true, "{key}: {sent}");
        assert!(found["preview"].as_array().map_or(0, Vec::len) >= fewest, "{key}");
    }
}

#[test]
fn analyze_says_how_many_hits_it_added() {
    let server = Server::redis();
    fill(&server, "key:", 6000);
    let hits_of = |line: &str| {
        let before = statistic(&server, "keyspace_hits");
        let reported = server.run(line).json()["hits_added"].as_u64().unwrap();
        assert_eq!(reported, statistic(&server, "keyspace_hits") - before, "{line}");
        reported
    };
    // With no TTL anywhere, only types cost a hit, and the idle times of up to 10,000 keys two.
    assert!(hits_of("analyze --json") < 3 * 6000 + 100);
    server.raw(
        (0..3000).map(|n| format!("sadd set:{n} m\r\nexpire set:{n} 900\r\n")).collect::<String>(),
    );
    assert!(hits_of("analyze --json") < 4 * 9000 + 100);
    hits_of("analyze --type set --json");
    // The idle times of this many keys come from a sample.
    fill(&server, "more:", 30_000);
    hits_of("analyze --json");
    // The pages that were read ahead count too.
    hits_of("analyze --sample 100 --json");
}

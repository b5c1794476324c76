//! What reading costs the server: buffered bytes, idle times and commands.

use super::{USERS, as_user, assert_restores, expiry, lua, server_with};
use crate::support::{Server, cachectl, wait_until};

fn statistic(server: &Server, name: &str) -> u64 {
    let info = server.raw("info all\r\n");
    let value = info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    value.unwrap().parse().unwrap()
}

/// Exports from a server that evicts as soon as it has to buffer more than a few megabytes.
fn assert_evicts_nothing(fill: &str, users: &[&str]) {
    let server = server_with(&["--maxmemory-policy", "allkeys-lru"]);
    lua(&server, &format!("local big = string.rep('x', 200000) {fill}"));
    let limit = statistic(&server, "used_memory") + (8 << 20);
    server.raw(format!("config set maxmemory {limit}\r\n"));
    server.raw("acl setuser measurer on nopass ~* +@read\r\n");
    for user in users {
        let archive = as_user(user, &server.address()).line("export -").run().ok();
        assert_eq!(statistic(&server, "evicted_keys"), 0, "{user}");
        let peak = statistic(&server, "used_memory_peak");
        assert!(peak < limit, "{user}: {peak} of {limit}");
        assert!(archive.len() > 16_000_000);
        assert!(archive.lines().all(|record| record.len() < 2 << 20));
    }
}

#[test]
fn large_items_behind_tiny_ones_are_read_a_few_at_a_time() {
    let tiny = |count| format!("for i = 1, {count} do redis.call('rpush', 'list', i) end ");
    let large = "for i = 1, 80 do redis.call('rpush', 'list', big) end ";
    assert_evicts_nothing(&(tiny(292) + large), &USERS);
    assert_evicts_nothing(&(tiny(40_000) + large + &tiny(40_000)), &["measurer"]);
}

#[test]
fn large_stream_entries_behind_tiny_ones_are_read_a_few_at_a_time() {
    let fill = "for i = 1, 6080 do
        redis.call('xadd', 'stream', i .. '-0', 'f', (i > 3000 and i <= 3080) and big or i) end";
    assert_evicts_nothing(fill, &["default"]);
}

#[test]
fn large_strings_among_tiny_ones_are_read_a_few_at_a_time() {
    // A scan's order is fixed, so the large values can be put where a guess from the first fails.
    let fill = "for i = 1, 3000 do redis.call('set', 'key:' .. i, i) end
        local keys = redis.call('scan', 0, 'count', 5000)[2]
        for i = 2001, 2080 do redis.call('set', keys[i], big) end";
    assert_evicts_nothing(&format!("redis.replicate_commands() {fill}"), &USERS);
}

#[test]
fn hashes_with_one_large_field_are_read_a_few_at_a_time() {
    let fill = "for key = 1, 60 do
        for field = 1, 600 do redis.call('hset', key, field, 'v') end
        redis.call('hset', key, 'large' .. key, big:rep(5)) end";
    assert_evicts_nothing(fill, &["default"]);
}

#[test]
fn only_a_long_collection_is_measured_twice() {
    let server = Server::redis();
    lua(
        &server,
        "redis.call('sadd', 'short', 'member')
        for i = 1, 1000 do redis.call('sadd', 'long', 'member' .. i) end",
    );
    for (key, calls) in [("short", 1), ("long", 2)] {
        server.raw("config resetstat\r\n");
        server.run(&format!("export - --match {key}")).ok();
        let statistics = server.raw("info commandstats\r\n");
        let line = statistics.lines().find(|line| line.starts_with("cmdstat_memory")).unwrap();
        assert!(line.contains(&format!(":calls={calls},")), "{line}");
    }
}

#[test]
fn idle_times_are_kept_where_the_server_allows_it() {
    let server = Server::redis();
    lua(&server, "redis.call('set', 'string', 'v') redis.call('hset', 'hash', 'f', 'v')
        for i = 1, 5000 do redis.call('rpush', 'list', i) end redis.call('xadd', 'stream', '1-1', 'f', 'v')");
    let is_idle = |key: &&str| {
        server.raw(format!("object idletime {key}\r\n"))[1..].trim().parse::<u32>().unwrap() >= 2
    };
    let keys = ["string", "hash", "list", "stream"];
    wait_until("the keys are idle", || keys.iter().all(is_idle));
    server.run("export -").ok();
    if server.raw("client no-touch on\r\n") == "+OK\r\n" {
        assert!(keys.iter().all(is_idle));
    } else {
        assert!(!is_idle(&"string"));
    }
}

#[test]
fn a_short_string_costs_two_commands() {
    let server = Server::redis();
    lua(&server, "for i = 1, 40000 do redis.call('set', 'key:' .. i, i) end");
    let before = statistic(&server, "total_commands_processed");
    let archive = server.run("export -").stdout;
    assert!(statistic(&server, "total_commands_processed") - before < 90_000);
    assert_eq!(archive.split(|byte| *byte == b'\n').count(), 40_003);
}

#[test]
fn a_full_server_that_queues_no_transaction_is_exported() {
    let server = Server::redis();
    lua(&server, "redis.call('set', 'string', 'v', 'ex', 600) redis.call('hset', 'hash', 'f', 'v')
        for i = 1, 5000 do redis.call('rpush', 'list', i) end redis.call('xadd', 'stream', '1-1', 'f', 'v')");
    server.raw("config set maxmemory 1\r\n");
    assert_restores(server.run("export -").ok().as_bytes(), &server);
}

#[test]
fn an_export_outlasts_a_reader_that_pauses_past_the_servers_timeout() {
    let server = server_with(&["--timeout", "1"]);
    lua(&server, "for i = 1, 900 do redis.call('setrange', i, 20000, 'x') end");
    let outcome = server.cachectl().line("export -").in_shell("cachectl | { sleep 4; tail -n 1; }");
    assert_eq!(outcome.ok(), "{\"end\":true,\"keys\":900}\n");
}

#[test]
fn a_reader_that_pauses_shortens_no_ttl() {
    // A Unix socket holds only a few of the requests for such long keys.
    let server = server_with(&["--unixsocket", "socket"]);
    lua(
        &server,
        "for i = 1, 5000 do local key = string.rep('k', 1000) .. i
         redis.call('set', key, 'v') redis.call('pexpireat', key, '4000000000000') end",
    );
    let url = format!("redis+unix://{}", server.path("socket").display());
    let archive = cachectl().arg(url).line("export -").in_shell("cachectl | { sleep 4; cat; }");
    let expiries: Vec<_> = archive.ok().lines().filter_map(expiry).collect();
    assert_eq!(expiries.len(), 5000);
    let early_by = 4_000_000_000_000 - expiries.iter().min().unwrap();
    assert!(early_by < 2500, "{early_by} ms");
}

#[test]
fn a_reader_that_pauses_shortens_no_ttl_of_memcached() {
    let server = Server::memcached_with(&["-m", "256"]);
    // The tiny items make for a round that is too long for the large ones behind them.
    let set =
        |key| format!("set {key} {} --ttl 1h\n", "v".repeat(if key < 400 { 1 } else { 300_000 }));
    server.script((0..600).map(set).collect::<String>()).ok();
    let list = server.path("keys");
    std::fs::write(&list, (0..600).map(|key| format!("{key}\n")).collect::<String>()).unwrap();
    let earliest = |archive: String| {
        let expiries: Vec<_> = archive.lines().filter_map(expiry).collect();
        assert_eq!(expiries.len(), 600);
        expiries.into_iter().min().unwrap()
    };
    let unpaused = earliest(server.run("export -").ok());
    for line in ["export -".into(), format!("export - --keys-from {}", list.display())] {
        let paused = server.cachectl().line(&line).in_shell("cachectl | { sleep 6; cat; }");
        assert!(unpaused.saturating_sub(earliest(paused.ok())) < 3000, "{line}");
    }
}

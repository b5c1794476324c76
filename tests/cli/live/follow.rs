//! `transfer --follow`: each kind of change arrives, also those that no feed names.

use rustix::process::Signal;

use super::lua;
use crate::deployments::certificates::Certificates;
use crate::deployments::sentinel::{fail_over, service};
use crate::deployments::tls;
use crate::support::{Cachectl, Outcome, Running, Server, cachectl, free_port, wait_until};

const COMPARING: &str = "comparing both ends";

fn follow(program: Cachectl, destination: &Server, options: &str) -> Running {
    let running =
        program.line(&format!("transfer {} --follow {options}", destination.url())).spawn();
    running.wait_for("following changes");
    running
}

fn stop(running: Running) -> Outcome {
    running.signal(Signal::INT);
    running.finish()
}

#[track_caller]
fn assert_equal(source: &Server, destination: &Server, options: &str) {
    assert_eq!(source.run(&format!("diff {} {options}", destination.url())).ok(), "");
}

#[track_caller]
fn wait_for_reply(server: &Server, request: &str, reply: &str) {
    wait_until(&format!("{request} gives {reply}"), || {
        server.raw(format!("{request}\r\n")).contains(reply)
    });
}

#[test]
fn every_named_change_arrives_with_no_comparison() {
    let (source, copy) = (Server::redis(), Server::redis());
    source.raw("mset a 1 b 2 c 3 d 4 e 5\r\nhset h f 1 g 2\r\nexpire e 1000\r\n");
    let running = follow(source.cachectl(), &copy, "--json");
    source.raw("set new 1\r\n");
    wait_for_reply(&copy, "exists new", ":1");
    source.raw("del a\r\nrename b renamed\r\nexpire c 500\r\npersist e\r\ndel d\r\nrpush d x\r\n");
    source.raw("hexpire h 700 fields 1 f\r\n");
    lua(&source, "for i = 1, 1000 do redis.call('incr', 'counter') end");
    let outcome = stop(running);
    assert!(
        outcome.json()["copied"].as_u64() < Some(20)
            && outcome.json()["deleted"].as_u64() >= Some(2)
    );
    assert!(!outcome.stderr.contains(COMPARING), "{outcome:?}");
    assert_eq!(copy.raw("exists a b\r\nttl e\r\nget counter\r\n"), ":0\r\n:-1\r\n$4\r\n1000\r\n");
    assert_equal(&source, &copy, "");
}

#[test]
fn evictions_and_expiries_at_the_source_arrive() {
    let source = Server::redis_with(&["--maxmemory-policy", "volatile-lru"]);
    let copy = Server::redis();
    source.raw("set evicted 1 ex 1000\r\nmset kept 1 expired 1\r\n");
    let running = follow(source.cachectl(), &copy, "");
    source.raw(
        "pexpire expired 1\r\nconfig set maxmemory 1\r\nget kept\r\nconfig set maxmemory 0\r\n",
    );
    stop(running).ok();
    assert_eq!(copy.raw("keys *\r\n"), "*1\r\n$4\r\nkept\r\n");
}

#[test]
fn a_flush_a_swap_or_a_cut_is_reconciled_and_spares_the_destinations_own_keys() {
    for (event, said) in [
        ("flushdb", "flushed"),
        ("swapdb 0 1", "swapped"),
        ("swapdb 0 1\r\nconfig resetstat", "comparing both ends"),
        ("client kill type pubsub\r\ndel old", "reconnecting"),
    ] {
        let (source, copy) = (Server::redis(), Server::redis());
        source.raw("set old 1\r\nselect 1\r\nset swapped 1\r\n");
        copy.raw("set own 1\r\n");
        let running = follow(source.cachectl().line("-n 0"), &copy, "");
        source.raw(format!("{event}\r\nset new 1\r\nselect 2\r\nset own 2\r\n"));
        let outcome = stop(running);
        outcome.fails(0, "has 1 key that the source lacks");
        assert!(outcome.stderr.contains(said), "{outcome:?}");
        let swapped = u8::from(event.starts_with("swapdb"));
        assert_eq!(
            copy.raw("exists old\r\nexists new own\r\nexists swapped\r\n"),
            format!(":0\r\n:2\r\n:{swapped}\r\n"),
            "{event}"
        );
    }
}

#[test]
fn consumer_groups_arrive_although_no_feed_names_them() {
    let (source, copy) = (Server::redis(), Server::redis());
    source.raw("xadd s 1-1 a b\r\nxadd s 2-1 a b\r\nxgroup create s g 0\r\n");
    let running = follow(source.cachectl(), &copy, "");
    source.raw("xreadgroup group g c streams s >\r\n");
    wait_for_reply(&copy, "xpending s g", "*4\r\n:2");
    source.raw("xack s g 1-1\r\n");
    stop(running).ok();
    assert!(copy.raw("xpending s g\r\n").starts_with("*4\r\n:1"));
}

#[test]
fn a_user_who_is_denied_tracking_or_statistics_still_gets_every_change() {
    for (rules, events, has_feed) in
        [("+@all -client", "KA", true), ("+@all -info", "", true), ("+@read", "", false)]
    {
        let source = Server::redis_with(&["--notify-keyspace-events", events]);
        let copy = Server::redis();
        source.raw(format!("acl setuser mover on nopass ~* &* {rules}\r\nset old 1\r\n"));
        let running = follow(super::as_user("mover", &source.address()), &copy, "");
        source.raw("set a:b 1\r\n");
        wait_for_reply(&copy, "exists a:b", ":1");
        source.raw("select 1\r\nset swapped 1\r\nswapdb 0 1\r\n");
        let outcome = stop(running);
        outcome.ok();
        assert_eq!(!outcome.stderr.contains("no change feed"), has_feed, "{rules}: {outcome:?}");
        assert_eq!(copy.raw("keys *\r\n"), "*1\r\n$7\r\nswapped\r\n", "{rules}");
        assert!(!source.raw("info commandstats\r\n").contains("config|set"));
    }
}

#[test]
fn memcached_is_followed_with_its_deletions_touches_and_counters() {
    for copy in [Server::redis(), Server::memcached()] {
        let source = Server::memcached();
        source.script("set a 1\nset b 2\nset c 3\nset d 4\n").ok();
        let running = follow(source.cachectl(), &copy, "");
        source.raw("set new 0 0 1\r\nx\r\n");
        wait_for_reply(&copy, "get new", "\r\nx\r\n");
        source.raw("incr a 41\r\n");
        wait_for_reply(&copy, "get a", "42");
        source.raw("delete b\r\ntouch c 500\r\nmd d I T700\r\n");
        stop(running).ok();
        assert_eq!(copy.run("keys --count").ok(), "4\n");
        assert_equal(&source, &copy, "");
    }
}

#[test]
fn until_idle_waits_for_writes_but_not_for_expiries_or_other_keys() {
    let (source, copy) = (Server::redis(), Server::redis());
    lua(&source, "for i = 1, 3000 do redis.call('set', 'k:' .. i, i, 'px', i * 100) end");
    let running = follow(source.cachectl(), &copy, "--until-idle 1500ms --match k:*");
    for count in 1..=20 {
        source.raw("incr k:counter\r\n");
        wait_for_reply(&copy, "get k:counter", &format!("\n{count}\r"));
        std::thread::sleep(std::time::Duration::from_millis(80));
    }
    wait_until("the follower has left", || {
        source.raw("incr other\r\npubsub numsub __redis__:invalidate\r\n").ends_with(":0\r\n")
    });
    running.finish().ok();
    assert_eq!(copy.raw("exists other\r\n"), ":0\r\n");
}

#[test]
fn prefixes_hold_at_both_ends() {
    let (source, copy) = (Server::redis(), Server::redis());
    source.raw("mset a:old 1 a:kept 1 outside 1\r\n");
    copy.raw("mset b:stale 1 a:old 9 outside 9\r\n");
    let config = source.path("config.toml");
    let profile = |name: &str, server: &Server| {
        format!("[profiles.{name}]\nurl = \"{}\"\nprefix = \"{name}:\"\n", server.url())
    };
    std::fs::write(&config, profile("a", &source) + &profile("b", &copy)).unwrap();
    let program = cachectl().env("CACHECTL_CONFIG", &config);
    let running = program.line("@a transfer @b --follow --delete --yes").spawn();
    running.wait_for("following changes");
    source.raw("del a:old outside\r\nmset a:new 1 b:new 2 new 3\r\n");
    stop(running).ok();
    assert_eq!(
        copy.raw("dbsize\r\nmget b:new b:kept a:old outside\r\n").replace("\r\n", " "),
        ":4 *4 $1 1 $1 1 $1 9 $1 9 "
    );
}

#[test]
fn all_databases_are_followed_and_so_is_a_copy_within_one_server() {
    let (source, copy) = (Server::redis(), Server::redis());
    source.raw("mset a 0 b 0\r\nselect 1\r\nset a 1\r\n");
    let running = follow(source.cachectl(), &copy, "--all-databases");
    source.raw("move b 7\r\nselect 1\r\ndel a\r\n");
    stop(running).ok();
    assert_eq!(copy.raw("exists a\r\nselect 7\r\nexists b\r\n"), ":1\r\n+OK\r\n:1\r\n");
    assert_equal(&source, &copy, "--all-databases");

    source.run(&format!("-n 0 transfer {}/9 --follow --until-idle 100ms", source.url())).ok();
    assert_eq!(source.raw("select 9\r\nkeys *\r\n"), "+OK\r\n*1\r\n$1\r\na\r\n");
}

#[test]
fn only_a_key_that_is_still_left_out_at_the_end_fails_the_job() {
    let (source, copy) = (Server::redis(), Server::memcached());
    source.raw("hset h f 1\r\n");
    let running = follow(source.cachectl(), &copy, "");
    running.wait_for("left out h");
    source.raw("set h text\r\n");
    stop(running).ok();

    let running = follow(source.cachectl(), &copy, "");
    source.raw("del h\r\nrpush h item\r\n");
    stop(running).fails(4, "left out h");
}

#[test]
fn a_source_that_is_gone_at_the_end_is_a_failure_and_deletes_nothing() {
    let (mut source, copy) = (Server::redis(), Server::redis());
    source.raw("set a 1\r\n");
    let running = follow(source.cachectl(), &copy, "--delete --yes");
    source.kill();
    stop(running).exits(4);
    assert_eq!(copy.raw("exists a\r\n"), ":1\r\n");
}

#[test]
fn a_destination_that_restarts_is_filled_again_and_one_that_evicts_ends_the_job() {
    let source = Server::redis();
    let mut copy = Server::redis_with(&["--maxmemory", "3mb", "--maxmemory-policy", "allkeys-lru"]);
    source.raw("set a 1\r\n");
    let running = follow(source.cachectl(), &copy, "");
    copy.restart();
    stop(running).ok();
    assert_eq!(copy.raw("exists a\r\n"), ":1\r\n");

    let running = follow(source.cachectl(), &copy, "");
    lua(&source, "for i = 1, 600 do redis.call('set', i, string.rep('x', 10000)) end");
    running.finish().fails(4, "the destination is full");
}

#[test]
fn a_full_backlog_is_reconciled() {
    let (source, copy) = (Server::redis(), Server::redis());
    let running = follow(source.cachectl(), &copy, "");
    // Keys are announced in order, so the only one that stays is the one that does not fit.
    lua(
        &source,
        "local long = string.rep('x', 1000000)
        for i = 10, 26 do redis.call('set', i .. long, i) end
        for i = 10, 25 do redis.call('del', i .. long) end",
    );
    running.wait_for("more keys changed than the backlog holds");
    stop(running).ok();
    assert_eq!(copy.raw("dbsize\r\n"), ":1\r\n");
}

#[test]
fn a_follower_that_is_suspended_is_dropped_by_the_server_and_recovers() {
    let source = Server::redis_with(&["--client-output-buffer-limit", "pubsub", "1mb", "0", "0"]);
    let copy = Server::redis();
    source.raw("set a 1\r\n");
    let running = follow(source.cachectl(), &copy, "");
    running.signal(Signal::STOP);
    wait_until("the server drops the feed", || {
        lua(
            &source,
            "local k = string.rep('x', 500000) redis.call('set', k, 1) redis.call('del', k)",
        );
        source.raw("pubsub numsub __redis__:invalidate\r\n").ends_with(":0\r\n")
    });
    source.raw("rename a b\r\n");
    running.signal(Signal::CONT);
    stop(running).ok();
    assert_eq!(copy.raw("keys *\r\n"), "*1\r\n$1\r\nb\r\n");
}

#[test]
fn a_terminal_shows_the_backlog_and_the_lag() {
    let (source, copy) = (Server::redis(), Server::redis());
    source.raw("set a 1\r\n");
    let line = format!("transfer {} --follow", copy.url());
    let terminal = source.cachectl().line(&line).on_terminal(80, 24);
    terminal.wait_for("backlog 0 keys, lag 0.0 s; 1 copied, 0 deleted");
}

#[test]
fn changes_arrive_over_tls_at_both_ends() {
    let files = Certificates::new();
    files.issue("server", "IP:127.0.0.1", 1);
    let ports = [free_port(), free_port()];
    let [source, copy] = ports.map(|port| tls::redis(&files, "server", port, false));
    let [from, to] = ports.map(|port| format!("rediss://127.0.0.1:{port}"));
    source.raw("set old 1\r\n");
    let program = cachectl().arg(from).arg("--cacert").arg(files.file("ca.crt"));
    let running = program.line(&format!("transfer {to} --follow")).spawn();
    running.wait_for("following changes");
    lua(
        &source,
        "for i = 1, 3000 do redis.call('set', 'key:' .. i, i) end redis.call('del', 'old')",
    );
    wait_for_reply(&copy, "exists old", ":0");
    wait_for_reply(&copy, "dbsize", ":3000");
    let outcome = stop(running);
    assert!(outcome.code == 0 && !outcome.stderr.contains(COMPARING), "{outcome:?}");
    assert_equal(&source, &copy, "");
}

#[test]
fn a_sentinel_failover_at_either_end_is_followed() {
    for is_source in [true, false] {
        let ([primary, replica, sentinel], other) = (service(), Server::redis());
        let mut urls = [format!("redis+sentinel://{}/main", sentinel.address()), other.url()];
        let (mut before, mut after) = (&primary, [&replica, &other]);
        if !is_source {
            urls.reverse();
            after.reverse();
            before = &other;
        }
        before.raw("mset old 1 kept 1\r\n");
        let running =
            cachectl().line(&format!("{} transfer {} --follow", urls[0], urls[1])).spawn();
        running.wait_for("following changes");
        wait_for_reply(&replica, "dbsize", ":2");
        fail_over(&sentinel, &replica);
        after[0].raw("del old\r\nset new 1\r\n");
        stop(running).ok();
        assert_eq!(
            after[1].raw("exists old\r\nexists new kept\r\n"),
            ":0\r\n:2\r\n",
            "{is_source}"
        );
    }
}

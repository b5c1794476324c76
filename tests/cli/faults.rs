//! Servers that are absent, silent, mistaken or dying, and input that makes no sense.

use std::time::Duration;

use rustix::process::Signal;

use crate::support::{Mischief, Proxy, Server, both, cachectl, free_port};

#[test]
fn a_refused_connection_names_the_address() {
    let address = format!("127.0.0.1:{}", free_port());
    for scheme in ["redis", "memcached"] {
        cachectl().line(&format!("{scheme}://{address} get k")).run().fails(4, &address);
        cachectl()
            .arg(format!("{scheme}://{address}"))
            .stdin("get a\nget b\n")
            .run()
            .fails(4, "no line is confirmed");
    }
}

#[test]
fn a_silent_server_times_out() {
    for server in both() {
        server.signal(Signal::STOP);
        server.run("--timeout 200ms get k").fails(4, "timed out");
        server.run("set k v --timeout 200ms").fails(4, "unknown");
    }
}

#[test]
fn ctrl_c_ends_a_wait() {
    let server = Server::redis();
    let mut waiting = server.cachectl().line("--timeout 1s").spawn();
    waiting.send("blpop queue 0\n");
    crate::support::wait_until("it blocks", || {
        server.raw("info clients\r\n").contains("blocked_clients:1")
    });
    // A blocking command outlasts the timeout.
    std::thread::sleep(Duration::from_millis(1300));
    waiting.signal(Signal::INT);
    waiting.finish().fails(130, "interrupted");
}

#[test]
fn the_wrong_protocol_is_named_and_runs_no_value_as_a_command() {
    let [redis, memcached] = both();
    redis.run("set victim alive").ok();
    memcached.run("set victim alive").ok();
    for line in [
        "get victim",
        "ping",
        "set k flush_all",
        "set k flushall",
        "set k \"delete victim\"",
        "incr victim",
    ] {
        cachectl()
            .arg(format!("redis://{}", memcached.address()))
            .line(line)
            .run()
            .fails(4, "is memcached, not Redis");
        cachectl()
            .arg(format!("memcached://{}", redis.address()))
            .line(line)
            .run()
            .fails(4, "is Redis, not memcached");
    }
    assert_eq!(redis.run("get victim").ok(), "alive");
    assert_eq!(memcached.run("get victim").ok(), "alive");
}

#[test]
fn a_wrong_password_or_database_sends_no_command() {
    let open = Server::redis();
    open.run("-n 99 set k v").fails(4, "database 99");
    open.run("-a wrong set k v").fails(4, "cannot log in");
    open.run("--user nobody -a wrong set k v").fails(4, "cannot log in");
    assert!(!open.raw("info commandstats\r\n").contains("cmdstat_set"));
    let locked = Server::redis_with(&["--requirepass", "right"]);
    locked.run("get k").fails(4, "requires a login");
    locked.cachectl().env("REDISCLI_AUTH", "right").line("set k v").run().ok();
}

#[test]
fn a_get_is_one_round_trip_and_two_with_a_login() {
    for server in both() {
        let proxy = Proxy::start(&server, Mischief::None);
        proxy.cachectl().line("get a b c").run().exits(1);
        proxy.cachectl().line("set k v --ttl 1h").run().ok();
        assert_eq!(proxy.round_trips(), 2);
    }
    let locked = Server::redis_with(&["--requirepass", "right"]);
    let proxy = Proxy::start(&locked, Mischief::None);
    proxy.cachectl().line("-a right -n 3 get k").run().exits(1);
    assert_eq!(proxy.round_trips(), 2);
}

#[test]
fn a_server_that_dies_mid_script_leaves_an_account() {
    for (server, reply) in both().into_iter().zip([":1\r\n", "TOUCHED\r\n"]) {
        server.run("set k v").ok();
        let proxy = Proxy::start(&server, Mischief::CutRepliesAfter(3 * reply.len() + 2));
        let outcome = proxy.cachectl().stdin("expire k 100\n".repeat(5)).run();
        assert_eq!(outcome.exits(4), "1\n1\n1\n(error)\n");
        outcome.fails(4, "lines 1-3 are confirmed, lines 4-5 are unconfirmed");
    }
}

#[test]
fn a_killed_server_ends_a_conversation() {
    for mut server in both() {
        let mut session = server.cachectl().spawn();
        session.send("set k v\n");
        session.wait_for("OK");
        server.kill();
        session.send("get k\nget k\n");
        session.finish().fails(4, "line 1 is confirmed");
    }
}

#[test]
fn a_broken_reply_is_never_taken_for_an_answer() {
    for server in both() {
        server.run("set k 0123456789").ok();
        for bytes in [0, 2, 8, 16] {
            for mischief in [
                Mischief::CutRepliesAfter(bytes),
                Mischief::GarbleRepliesAfter(bytes),
                Mischief::StallRepliesAfter(bytes),
            ] {
                let outcome =
                    Proxy::start(&server, mischief).cachectl().line("--timeout 200ms get k").run();
                assert_eq!(outcome.exits(4), "");
                assert!(!outcome.stderr.contains('\x1b'));
            }
        }
    }
}

#[test]
fn an_error_that_repeats_binary_data_keeps_the_connection() {
    let outcome = Server::redis().script("xreadgroup group g c streams \"\\xff\\x1b\" >\nping\n");
    assert_eq!(outcome.exits(3), "(error)\nPONG\n");
    outcome.fails(3, r"\xff\x1b");
}

#[test]
fn no_line_makes_it_panic() {
    let mut random = fastrand::Rng::with_seed(3);
    let risky = |name: &str| {
        [
            "shutdown",
            "migrate",
            "replicaof",
            "slaveof",
            "failover",
            "debug",
            "client",
            "config",
            "acl",
            "lru_crawler disable",
            // A hugely negative count crashes some versions of Redis.
            "srandmember",
            "hrandfield",
            "zrandmember",
        ]
        .iter()
        .any(|risky| name.starts_with(risky))
    };
    let names: Vec<_> = cachectl::commands::all()
        .filter(|command| {
            !risky(command.name) && !command.info.blocking && command.confirm_text.is_none()
        })
        .filter(|command| {
            matches!(
                command.info.effect,
                cachectl::model::Effect::Read | cachectl::model::Effect::Write
            )
        })
        .filter(|command| !matches!(command.action, cachectl::commands::Action::Directive(_)))
        .map(|command| command.name)
        .collect();
    let words = [
        "k",
        "h",
        "0",
        "1",
        "2",
        "-1",
        "''",
        "--",
        "--ttl",
        "--file",
        "--json",
        "--csv",
        "--format=table",
        "--decode",
        "--hex",
        "--flags",
        "--initial",
        "99999999999999999999",
        "-9223372036854775808",
        "1h",
        "nan",
        "\"\\xff\"",
        "withscores",
        "fields",
        "count",
        "*",
        "\"",
        "é",
    ];
    let mut line = || {
        let arguments: Vec<_> =
            (0..random.u8(..6)).map(|_| words[random.usize(..words.len())]).collect();
        format!("{} {}\n", names[random.usize(..names.len())], arguments.join(" "))
    };
    let script: String = (0..6000).map(|_| line()).chain(["ping\n".into()]).collect();
    for server in both() {
        let outcome = server.script(&*script);
        assert!(
            matches!(outcome.code, 2 | 3) && outcome.stdout.ends_with(b"PONG\n"),
            "{}: {:?}",
            outcome.code,
            outcome.stderr.lines().rev().take(4).collect::<Vec<_>>()
        );
    }
}

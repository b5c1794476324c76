use std::fs;

use rustix::process::Signal;

use super::{COUNTED, GATED, holder, items, open_gate, runs, ttl};
use crate::support::{Cluster, Mischief, Proxy, Server, both, cachectl, wait_until};

const LOCK: &str = "k:cachectl-lock";

#[test]
fn a_miss_runs_the_command_and_a_hit_does_not() {
    for server in both() {
        for _ in 0..2 {
            let outcome = server.run(&format!("fetch k --ttl 10m {COUNTED}"));
            assert_eq!((outcome.ok().as_str(), outcome.stderr.as_str()), ("fresh", ""));
        }
        assert_eq!(runs(&server), 1);
        assert!((500..=600).contains(&ttl(&server, "k")));
        assert_eq!(ttl(&server, LOCK), -2);
        assert_eq!(server.run("fetch k --ttl 1m --json -- false").json(), "fresh");
        server.run("fetch lasting --ttl 0 -- echo").ok();
        assert_eq!(ttl(&server, "lasting"), -1);
    }
}

#[test]
fn any_output_is_a_value_and_no_shell_reads_the_words() {
    for server in both() {
        let bytes: Vec<u8> = (0..=255).cycle().take(200_000).collect();
        fs::write(server.path("bytes"), &bytes).unwrap();
        for (key, command, expected) in [
            ("bytes", "cat bytes", &bytes[..]),
            ("empty", "true", b""),
            ("words", "echo $HOME; * --json", b"$HOME; * --json\n"),
        ] {
            for command in [command, "false"] {
                let outcome = server.run(&format!("fetch {key} --ttl 1m -- {command}"));
                assert!(outcome.code == 0 && outcome.stdout == expected, "{outcome:?}");
            }
        }
    }
}

#[test]
fn a_failure_passes_through_and_is_not_cached() {
    for server in both() {
        let outcome = server.run("fetch k --ttl 1m -- sh -c 'echo half; echo oops >&2; exit 7'");
        assert_eq!((outcome.exits(7).as_str(), outcome.stderr.as_str()), ("half\n", "oops\n"));
        server.run("fetch k --ttl 1m -- sh -c 'kill -9 $$'").exits(137);
        server.run("fetch k --ttl 1m -- 'echo hi'").fails(127, "no shell");
        server.run("fetch k --ttl 1m -- ./log").fails(126, "cannot run");
        server.run(&format!("exists k {LOCK}")).exits(1);
    }
}

#[test]
fn of_many_callers_one_runs_the_command_even_with_the_longest_key() {
    for server in both() {
        let line = format!("fetch {} --ttl 1m --timeout 30 --trace {GATED}", "k".repeat(250));
        let callers: Vec<_> = (0..8).map(|_| server.cachectl().line(&line).spawn()).collect();
        callers
            .iter()
            .for_each(|caller| caller.wait_for(if server.is_redis() { "NX" } else { "add " }));
        open_gate(&server);
        callers.into_iter().for_each(|caller| assert_eq!(caller.finish().ok(), "fresh"));
        assert_eq!(runs(&server), 1);
    }
}

#[test]
fn the_lock_is_renewed_and_frees_itself_when_its_holder_is_killed() {
    let check = |server: Server| {
        let first = holder(&server, "k --ttl 1m");
        let owner = server.run(&format!("get {LOCK}")).ok();
        server.run(&format!("expire {LOCK} 1h")).ok();
        wait_until("the lock is renewed", || ttl(&server, LOCK) <= 5);
        server.run(&format!("delete {LOCK}")).ok();
        wait_until("the lock is taken again", || {
            server.run(&format!("get {LOCK}")).text() == owner
        });
        first.signal(Signal::KILL);
        assert_eq!(server.run("fetch k --ttl 1m -- printf second").ok(), "second");
    };
    std::thread::scope(|scope| {
        both().map(|server| scope.spawn(move || check(server))).map(|thread| thread.join().unwrap())
    });
}

#[test]
fn only_its_owner_releases_the_lock() {
    for server in both() {
        let first = holder(&server, "k --ttl 1m");
        server.run(&format!("set {LOCK} other --ttl 1h")).ok();
        open_gate(&server);
        first.finish().ok();
        assert!(ttl(&server, LOCK) > 3000);
    }
}

#[test]
fn a_user_who_is_denied_scripts_keeps_and_frees_only_their_own_lock() {
    let check = |server: &Server| {
        let run = |line: String| server.run(&format!("{line} --prefix app:"));
        let lock_ttl = || ttl(server, &format!("app:{LOCK}"));
        let first = holder(server, "k --ttl 1m --prefix app:");
        run(format!("expire {LOCK} 1h")).ok();
        wait_until("the lock is renewed", || lock_ttl() <= 5);
        run(format!("set {LOCK} other --ttl 1h")).ok();
        open_gate(server);
        assert_eq!(first.finish().stderr, "");
        assert!(lock_ttl() > 3000);
        run(format!("delete k {LOCK}")).ok();
        let outcome = server.run(&format!("fetch k --ttl 1m --prefix app: {COUNTED}"));
        assert_eq!((outcome.ok().as_str(), outcome.stderr.as_str(), lock_ttl()), ("fresh", "", -2));
    };
    let (server, cluster) = (Server::redis(), Cluster::start());
    for node in cluster.nodes.iter().chain([&server]) {
        node.raw("acl setuser default -@scripting\r\n");
    }
    check(&server);
    check(cluster.seed());
}

#[test]
fn a_silent_failure_keeps_its_place_in_a_script() {
    let server = Server::redis();
    assert_eq!(server.run("fetch k --ttl 1m -- false").exits(1), "");
    assert_eq!(server.script("fetch k --ttl 1m -- false\nping\n").exits(1), "\"\"\nPONG\n");
}

#[test]
fn a_signal_ends_the_command_and_frees_the_lock() {
    for (server, signal, code) in
        [(Server::redis(), Signal::INT, 130), (Server::memcached(), Signal::TERM, 143)]
    {
        let first = holder(&server, "k --ttl 1m");
        first.signal(signal);
        // It only finishes once the command, which shares its stderr, is gone too.
        first.finish().exits(code);
        server.run(&format!("exists k {LOCK}")).exits(1);
    }
}

#[test]
fn near_expiry_one_caller_reloads_and_the_others_get_the_old_value() {
    for server in both() {
        let arguments = "k --ttl 1h --refresh-before 10m";
        server.run("set k old --ttl 20m").ok();
        assert_eq!(server.run(&format!("fetch {arguments} -- false")).ok(), "old");
        server.run("expire k 5m").ok();
        server.run(&format!("fetch {arguments} -- false")).exits(1);
        let first = holder(&server, arguments);
        assert_eq!(server.run(&format!("fetch {arguments} -- false")).ok(), "old");
        open_gate(&server);
        assert_eq!(first.finish().ok(), "fresh");
        assert!(ttl(&server, "k") > 3000);
    }
}

#[test]
fn on_memcached_the_window_does_not_open_a_second_early() {
    let server = Server::memcached();
    server.run("set k old --ttl 1h").ok();
    wait_until("a fetch falls within one tick of the server's clock", || {
        let left = ttl(&server, "k");
        let line = format!("fetch k --ttl 1h --refresh-before {} -- false", left - 1);
        let outcome = server.run(&line);
        let is_same_tick = ttl(&server, "k") == left;
        assert!(!is_same_tick || outcome.ok() == "old");
        is_same_tick
    });
}

#[test]
fn near_expiry_a_hit_renews_the_ttl() {
    for server in both() {
        for (before, after) in [("20m", 1000..=1200), ("5m", 3400..=3600), ("0", -1..=-1)] {
            server.run(&format!("set k old --ttl {before}")).ok();
            assert_eq!(server.run("fetch k --ttl 1h --extend-below 10m -- false").ok(), "old");
            assert!(after.contains(&ttl(&server, "k")), "{before}");
        }
    }
}

#[test]
fn the_output_is_delivered_when_the_cache_is_down_or_hangs() {
    for mut server in both() {
        let hanging = Proxy::start(&server, Mischief::StallRepliesAfter(0));
        let hung = hanging.cachectl().line("fetch k --ttl 1m -- printf fresh").run();
        hung.fails(0, "no answer in 2s");
        let first = holder(&server, "k --ttl 1m");
        server.kill();
        open_gate(&server);
        for outcome in [hung, first.finish(), server.run("fetch k --ttl 1m -- printf fresh")] {
            assert_eq!(outcome.ok(), "fresh");
            assert_eq!(outcome.stderr.matches("warning:").count(), 1, "{outcome:?}");
        }
    }
}

#[test]
fn output_too_large_for_the_cache_is_delivered() {
    let server = Server::memcached();
    let outcome = server.run("fetch k --ttl 1m -- head -c 2000000 /dev/zero");
    outcome.fails(0, "too large");
    assert_eq!(outcome.stdout.len(), 2_000_000);
    server.run(&format!("exists k {LOCK}")).exits(1);
}

#[test]
fn a_key_of_another_type_is_left_alone() {
    let server = Server::redis();
    server.run("hset k field value").ok();
    let outcome = server.run("fetch k --ttl 1m -- printf fresh");
    outcome.fails(0, "WRONGTYPE");
    assert_eq!(outcome.text(), "fresh");
    assert_eq!(server.run("hget k field").ok(), "value");
}

#[test]
fn the_guards_hold() {
    for server in both() {
        server.run("fetch k --ttl 1m --prefix app: -- printf old").ok();
        for window in ["--refresh-before", "--extend-below"] {
            let line = format!("fetch app:k --read-only --ttl 1h {window} 10m -- false");
            assert_eq!(server.run(&line).ok(), "old");
        }
        assert!(ttl(&server, "app:k") <= 60);
        let miss = server.run("fetch new --read-only --ttl 1m -- printf fresh");
        miss.fails(0, "read-only");
        assert_eq!(miss.text(), "fresh");
        server.run("exists new k").exits(1);
    }
}

#[test]
fn the_command_gets_stdin_unless_that_holds_a_script() {
    let server = Server::redis();
    assert_eq!(
        server.cachectl().line("fetch a --ttl 1m -- cat").stdin("piped").run().ok(),
        "piped"
    );
    let mut script = server.cachectl().spawn();
    script.send("fetch b --ttl 1m -- sh -c 'echo started >&2; cat; printf end'\n");
    script.wait_for("started");
    script.send("get a\n");
    assert_eq!(script.finish().ok(), "end\npiped\n");
}

#[test]
fn it_works_on_clusters_and_pools() {
    let cluster = Cluster::start();
    for key in ["a", "b", "c", "a", "b", "c"] {
        let outcome =
            cluster.seed().run(&format!("fetch {key} --ttl 1m --refresh-before 1s {COUNTED}"));
        assert_eq!((outcome.ok().as_str(), outcome.stderr.as_str()), ("fresh", ""));
    }
    assert_eq!(runs(cluster.seed()), 3);

    let nodes = [Server::memcached(), Server::memcached()];
    let pool = format!("{},{}", nodes[0].url(), nodes[1].address());
    let fetch =
        |url: &str, command| cachectl().arg(url).line("fetch k --ttl 1m --").line(command).run();
    fetch(&pool, "printf first").fails(0, "?hash=");
    assert_eq!(items(&nodes[0]) + items(&nodes[1]), 0);
    assert_eq!(fetch(&format!("{pool}?hash=ketama"), "printf second").ok(), "second");
    assert_eq!(fetch(&pool, "false").ok(), "second");
}

#[test]
fn nonsense_is_refused_before_the_command_runs() {
    let server = Server::memcached();
    for (arguments, cause) in [
        ("k", "--ttl"),
        ("k --ttl 1m date", "after `--`"),
        ("k --ttl soon", "not a duration"),
        ("k --ttl 1m --refresh-before 2m", "longer than --ttl"),
        ("k --ttl 1m --extend-below 2m", "longer than --ttl"),
        ("k --ttl 0 --refresh-before 2m", "needs an expiry"),
        ("k --ttl 1m --refresh-before 5 --extend-below 5", "cannot be used with"),
        ("k --ttl 1m --near-ttl 5", "--near"),
        (&format!("k --ttl 1m --near {}", server.url()), "is the far cache"),
        (&format!("{} --ttl 1m", "k".repeat(251)), "at most 250"),
    ] {
        server.run(&format!("fetch {arguments} {COUNTED}")).fails(2, cause);
    }
    assert_eq!(runs(&server), 0);
}

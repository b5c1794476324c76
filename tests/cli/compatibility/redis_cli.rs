//! The flags of redis-cli that are commands here.

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use crate::support::{Server, cachectl};

#[test]
fn repeating_and_quoting() {
    let server = Server::redis();
    assert_eq!(server.run("-e -r 3 incr n").ok(), "1\n2\n3\n");
    let start = Instant::now();
    assert_eq!(server.run("-r 3 -i 0.05 incr n").ok(), "4\n5\n6\n");
    assert!(start.elapsed() >= Duration::from_millis(100));
    let endless = server.cachectl().line("-r -1 -i 0.01 incr n").spawn();
    endless.wait_for("12");
    endless.signal(Signal::INT);
    endless.finish().exits(130);

    let quoted = server.cachectl().line("--quoted-input set").arg(r#""a\x00b""#).arg("'--ttl'");
    quoted.run().ok();
    assert_eq!(server.script(r#"get "a\x00b""#).ok(), "--ttl\n");
    assert_eq!(server.run("--no-raw exists n").ok(), server.run("--format table exists n").ok());
    assert_eq!(server.run("--no-raw get absent").exits(1), "(nil)\n");
    assert_eq!(server.run("-3 --json hello").json()["proto"], 3);
}

#[test]
fn eval_takes_keys_a_comma_and_arguments() {
    let server = Server::redis();
    fs::write(
        server.path("s.lua"),
        "return table.concat(KEYS, '+') .. '/' .. table.concat(ARGV, '+')",
    )
    .unwrap();
    for (words, printed) in
        [("", "/"), ("a b", "a+b/"), ("run b , --json ,", "run+b/--json+,"), (", x", "/x")]
    {
        assert_eq!(server.run(&format!("--eval s.lua {words}")).ok().trim_end(), printed);
    }
    server.run("--read-only --eval s.lua").fails(2, "read-only");
    assert!(server.run("--eval absent.lua").stderr.contains("absent.lua"));
}

#[test]
fn modes_are_our_tools() {
    let server = Server::redis_with(&["--repl-diskless-sync-delay", "0"]);
    server.raw("mset user:1 a -other b\r\n");
    assert_eq!(server.run("--scan --pattern user:*").ok(), "user:1\n");
    assert_eq!(server.run("--scan --pattern -o*").ok(), "-other\n");
    assert_eq!(server.run("--scan").ok().lines().count(), 2);
    for flag in ["--bigkeys", "--memkeys"] {
        assert!(server.run(flag).ok().contains("user:1"));
    }
    assert!(server.run("--latency -i 0.1 --json").ok().contains("latency_ms"));
    server.cachectl().line("--stat -i 0.1 --json").spawn().wait_for("latency_ms");
    fs::write(server.path("saved.rdb"), "old").unwrap();
    server.run("--rdb saved.rdb").ok();
    assert_eq!(cachectl().arg(server.path("saved.rdb")).line("get user:1").run().ok(), "a");
}

#[test]
fn pipe_loads_the_wire_protocol() {
    let server = Server::redis();
    server.cachectl().arg("--pipe").stdin("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$1\r\nv\r\n").run().ok();
    assert_eq!(server.run("get k").ok(), "v");
}

#[test]
fn other_flags_and_misuses_say_what_to_do() {
    for (line, cause) in [
        ("-t 5 ping", "--timeout"),
        ("--cluster check x", "`cachectl nodes`"),
        ("--scan --count 100", "keys PATTERN"),
        ("--latency-dist", "cachectl top"),
        ("--scan --bigkeys", "goes with no other"),
        ("--scan flushall", "goes with no other"),
        ("--pattern x", "--scan"),
        ("--rdb dump", ".rdb"),
        ("-r 3", "needs a command"),
        ("-r x ping", "a count"),
        ("-r 2 -i -1 ping", "seconds"),
        ("-i 1 ping", "-i goes with"),
        ("--quoted-input get \"'a' b\"", "more than one word"),
    ] {
        cachectl().line(line).run().fails(2, cause);
    }
}

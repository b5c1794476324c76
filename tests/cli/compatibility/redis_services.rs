//! Mocks of Redis-compatible servers, made by answering some commands in a real server's place.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use rustix::process::Signal;

use crate::scans::relay::{bulk_string, with_hook};
use crate::support::{Cachectl, Server};

type Hook = fn(&str, &[&str]) -> Option<String>;

fn mock(server: &Server, hook: Hook) -> Cachectl {
    with_hook(server, move |words| hook(&words[0].to_uppercase(), &words[1..]))
}

fn fill(server: &Server, count: usize) {
    server.raw((0..count).map(|n| format!("set k{n} v\r\n")).collect::<String>());
}

/// A proxy in front of shards, where only keys with a hash tag share a slot. It counts its refusals.
fn enterprise(server: &Server, code: &'static str) -> (Cachectl, Arc<AtomicUsize>) {
    let refusals = Arc::<AtomicUsize>::default();
    let counter = refusals.clone();
    let program = with_hook(server, move |words| {
        let keys = match &*words[0].to_uppercase() {
            "DEL" | "UNLINK" | "EXISTS" | "WATCH" | "RENAME" => &words[1..],
            "EVAL" => &words[3..3 + words[2].parse::<usize>().unwrap()],
            "CLUSTER" => return Some("-ERR command is not allowed\r\n".into()),
            _ => return None,
        };
        (keys.len() > 1 && !keys.iter().all(|key| key.starts_with('{'))).then(|| {
            counter.fetch_add(1, SeqCst);
            format!("-{code} Keys in request don't hash to the same slot\r\n")
        })
    });
    (program, refusals)
}

#[test]
fn a_proxys_crossslot_is_not_a_cluster() {
    let server = Server::redis();
    for code in ["CROSSSLOT", "ERR CROSSSLOT"] {
        fill(&server, 10);
        let (program, refusals) = enterprise(&server, code);
        let script = "delete k0 k1\nkeys --count\ndelete k2 k3 absent\nexists k4 k5\ndbsize\n";
        assert_eq!(program.stdin(script).run().ok(), "2\n8\n2\n2\n6\n");
        assert_eq!(refusals.load(SeqCst), 1);
        for before in ["", "dbsize\n"] {
            let renamed =
                enterprise(&server, code).0.stdin(format!("{before}rename k4 k5\n")).run();
            renamed.fails(3, "hash tag");
        }
    }
}

#[test]
fn bulk_deletes_adapt_to_a_proxys_crossslot() {
    let server = Server::redis();
    for (line, printed) in [
        ("delete --match k* --yes", "600\n"),
        ("delete --match k* --no-ttl --yes", "600\n"),
        ("--prefix k flush --yes", "OK\n"),
    ] {
        fill(&server, 600);
        assert_eq!(enterprise(&server, "ERR CROSSSLOT").0.line(line).run().ok(), printed);
        assert_eq!(server.raw("dbsize\r\n"), ":0\r\n");
    }
}

#[test]
fn dragonfly_takes_a_stream_without_its_counters() {
    let dragonfly: Hook = |name, arguments| match (name, arguments) {
        ("XSETID", [_, _, _, ..]) => {
            Some("-ERR wrong number of arguments for 'xsetid' command\r\n".into())
        }
        // A script would hide its commands from the mock.
        ("EVAL" | "RESTORE", _) => Some("-ERR unknown command\r\n".into()),
        ("INFO", []) => {
            Some(bulk_string("redis_version:7.4.0\r\ndragonfly_version:df-v1.30.0\r\n"))
        }
        _ => None,
    };
    let (source, server) = (Server::redis(), Server::redis());
    source.raw("xadd s 1-1 a 1\r\nxadd s 2-1 a 2\r\nxdel s 2-1\r\nxgroup create s g 0\r\n");
    mock(&server, dragonfly).line("import -").stdin(source.run("export -").ok()).run().ok();
    assert_eq!(server.raw("xrange s - +\r\n"), source.raw("xrange s - +\r\n"));
    assert!(server.raw("xadd s 2-1 a 3\r\n").starts_with("-ERR"));
    assert!(mock(&server, dragonfly).line("stats").run().ok().contains("Dragonfly df-v1.30.0"));
}

#[test]
fn kvrocks_has_a_stale_keyspace_and_namespaces() {
    let kvrocks: Hook = |name, _| match name {
        "INFO" => Some(bulk_string(
            "redis_version:4.0.0\r\nkvrocks_version:2.12.0\r\ndb0:keys=0,expires=0\r\n",
        )),
        "DBSIZE" => Some(":0\r\n".into()),
        "MONITOR" => {
            Some("+OK\r\n+1700000000.5 [__namespace 127.0.0.1:5000] \"get\" \"watched\"\r\n".into())
        }
        _ => None,
    };
    let server = Server::redis();
    fill(&server, 300);
    server.raw("expire k7 100\r\n");
    let run = |line| mock(&server, kvrocks).line(line).run().ok();
    assert_eq!(run("keys --count"), "300\n");
    assert_eq!(run("keys --no-ttl --count"), "299\n");
    assert!(run("export -").contains("\"k299\""));
    assert!(run("stats").contains("Kvrocks 2.12.0"));
    let monitor = mock(&server, kvrocks).line("monitor").spawn();
    monitor.wait_for("watched");
    monitor.signal(Signal::INT);
    assert!(monitor.finish().text().contains("127.0.0.1:5000"));
}

#[test]
fn upstash_has_its_own_words_for_an_unknown_command() {
    let upstash: Hook = |name, _| {
        let is_missing =
            ["HPTTL", "HTTL", "MEMORY", "OBJECT", "CLIENT", "CONFIG", "CLUSTER"].contains(&name);
        is_missing
            .then(|| format!("-ERR Command is not available: '{name}'. See the documentation\r\n"))
    };
    let server = Server::redis();
    server.raw("hset h field value\r\nset k v\r\n");
    let run = |line| mock(&server, upstash).line(line).run().ok();
    assert!(run("export -").contains(r#"["field","value"]"#));
    assert_eq!(run("keys --sort name"), "h\nk\n");
    assert!(run("inspect h").contains("hash"));
}

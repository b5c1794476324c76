use rustix::process::Signal;
use serde_json::json;

use super::{get, keys, ttl};
use crate::support::{Cluster, Server, both, cachectl, wait_until};

const RENAME: &str = "rename --match sess:* session:*";

fn set_to_their_names(server: &Server, names: &[&str]) {
    server.script(names.iter().map(|key| format!("set {key} {key}\n")).collect::<String>()).ok();
}

#[test]
fn keys_keep_their_ttls_and_flags() {
    for server in both() {
        server.script("set sess:1 a --ttl 45d\nset \"sess:2 b\" b\nset other c\n").ok();
        assert_eq!(server.run(&format!("{RENAME} --yes")).ok(), "2\n");
        assert_eq!(keys(&server).len(), 3);
        assert!((ttl(&server, "session:1") - 45 * 86400).abs() < 100);
        assert_eq!((get(&server, "session:2 b"), ttl(&server, "session:2 b")), ("b".into(), -1));
        assert_eq!(server.run(&format!("{RENAME} --yes")).exits(1), "0\n");
    }
    let server = Server::memcached();
    server.run("set sess:1 a --flags 9").ok();
    server.run(&format!("{RENAME} --yes")).ok();
    assert!(server.raw("get session:1\r\n").starts_with("VALUE session:1 9 1"));
}

#[test]
fn it_obeys_the_guards_and_filters() {
    for server in both() {
        server.script("set sess:1 a\nset p:sess:2 b\nset p:sess:3 c --ttl 1h\n").ok();
        server.run(RENAME).fails(2, "rename 1 key matching `sess:*` to `session:*`");
        server.run(&format!("{RENAME} --yes --read-only")).fails(2, "read-only");
        assert_eq!(
            server.run(&format!("{RENAME} --dry-run --read-only --json")).json(),
            json!([{"key": "sess:1", "new_name": "session:1"}])
        );
        server.run(&format!("{RENAME} --yes --prefix p: --no-ttl")).ok();
        assert_eq!(keys(&server), ["p:sess:3", "p:session:2", "sess:1"]);
    }
}

#[test]
fn nothing_is_overwritten_without_replace() {
    for server in both() {
        set_to_their_names(&server, &["sess:1", "sess:2", "session:1"]);
        server.run(&format!("{RENAME} --yes")).fails(4, "sess:1: `session:1` exists");
        assert_eq!(keys(&server), ["sess:1", "session:1", "session:2"]);
        assert_eq!(get(&server, "session:1"), "session:1");
        server.run(&format!("{RENAME} --yes --replace")).ok();
        assert_eq!(get(&server, "session:1"), "sess:1");
    }
}

#[test]
fn a_key_is_renamed_once_although_its_new_name_matches() {
    for server in both() {
        for (names, old, new) in [
            ("a* aa*", ["a1", "aa1", "aaa1"], ["aa1", "aaa1", "aaaa1"]),
            ("a* *", ["a1", "aa1", "aaa1"], ["1", "a1", "aa1"]),
            ("*x* *y*", ["xxx", "yxx", "yyx"], ["yxx", "yyx", "yyy"]),
            ("[ab]:?:* ?-?-*", ["a:1:x", "b:2:", "b:3:y"], ["a-1-x", "b-2-", "b-3-y"]),
        ] {
            server.run("flush --yes").ok();
            set_to_their_names(&server, &old);
            assert_eq!(server.run(&format!("rename --match {names} --yes --replace")).ok(), "3\n");
            assert_eq!(new.map(|key| get(&server, key)), old);
        }
    }
}

#[test]
fn names_that_would_lose_a_key_are_refused_before_any_change() {
    let server = Server::redis();
    set_to_their_names(&server, &["a:bc", "ab:c", "z:z"]);
    server.run("rename --match *:* ** --yes --replace").fails(2, "would both be named `abc`");
    server.run("rename --match *:* new:* --yes").fails(2, "as many `*`");
    server.run("rename --match a* *:* --yes").fails(2, "more `*`");
    assert_eq!(keys(&server), ["a:bc", "ab:c", "z:z"]);
}

#[test]
fn a_key_that_cannot_move_is_not_overwritten_by_the_next() {
    let server = Server::memcached();
    let (longest, shorter) = ("a".repeat(250), "a".repeat(249));
    set_to_their_names(&server, &[&longest, &shorter]);
    server.run("rename --match a* aa* --yes --replace").fails(4, "at most 250");
    assert_eq!([get(&server, &longest), get(&server, &shorter)], [longest, shorter]);
}

#[test]
fn plain_rename_is_redis_s_own() {
    let server = Server::redis();
    set_to_their_names(&server, &["a*", "ab", "b*"]);
    assert_eq!(server.run("rename a* b*").ok(), "OK\n");
    assert_eq!((keys(&server), get(&server, "b*")), (vec!["ab".into(), "b*".into()], "a*".into()));
}

#[test]
fn every_type_and_size_moves_across_slots_with_or_without_scripts() {
    let cluster = Cluster::start();
    let seed = cluster.seed();
    let large: String = (0..20_000).map(|_| fastrand::alphanumeric()).collect();
    let members: String = (0..600).map(|number| format!(" m{number}")).collect();
    seed.script(format!(
        "set a:large {large} --ttl 1h\nset a:small v --ttl 1h\nsadd a:set{members}\n\
         hset a:{{tag}} f v\nxadd a:stream 1-1 f v\nset a:taken 1\nset b:taken 2\n"
    ))
    .ok();
    seed.run("rename --match a:* b:* --yes").fails(4, "`b:taken` exists");
    assert_eq!(seed.run("rename --match a:* b:* --yes --replace").ok(), "1\n");
    for node in &cluster.nodes {
        assert_eq!(node.raw("acl setuser default -@scripting\r\n"), "+OK\r\n");
    }
    assert_eq!(seed.run("rename --match b:* c:* --min-size 1 --yes").ok(), "6\n");
    assert_eq!(keys(seed), ["c:large", "c:set", "c:small", "c:stream", "c:taken", "c:{tag}"]);
    assert_eq!((get(seed, "c:large"), get(seed, "c:taken")), (large, "1".into()));
    assert_eq!(seed.run("scard c:set").ok(), "600\n");
    assert!(["c:large", "c:small"].iter().all(|key| (3500..=3600).contains(&ttl(seed, key))));
}

#[test]
fn in_a_pool_each_key_goes_where_the_hash_puts_its_new_name() {
    let nodes = [Server::memcached(), Server::memcached()];
    let unhashed = format!("{},{}", nodes[0].url(), nodes[1].address());
    let pool = || cachectl().arg(format!("{unhashed}?hash=ketama"));
    let lines = |line: fn(u32) -> String| (0..40).map(line).collect::<String>();
    pool().stdin(lines(|n| format!("set sess:{n} {n}\n"))).run().ok();
    cachectl().arg(&unhashed).line(RENAME).arg("--yes").run().fails(2, "?hash=");
    assert_eq!(pool().line(RENAME).arg("--yes").run().ok(), "40\n");
    let values = pool().stdin(lines(|n| format!("get session:{n}\n"))).run().ok();
    assert_eq!(values, lines(|n| format!("{n}\n")));
    for node in &nodes {
        node.run("set sess:twice v").ok();
    }
    pool().line(RENAME).arg("--yes").run().ok();
    pool().line(RENAME).arg("--yes").run().fails(4, "where the hash does not put it");
}

#[test]
fn ctrl_c_leaves_each_key_under_one_name() {
    for server in both() {
        server.script((0..600).map(|n| format!("set sess:{n} v\n")).collect::<String>()).ok();
        let running = server.cachectl().line(RENAME).line("--yes --rate 20").spawn();
        wait_until("a key is renamed", || server.run("exists session:0").code == 0);
        running.signal(Signal::INT);
        running.finish().fails(130, "interrupted after renaming");
        assert_eq!(keys(&server).len(), 600);
        server.run(&format!("{RENAME} --yes")).ok();
        assert_eq!(server.run("keys session:* --count").ok(), "600\n");
    }
}

//! One change at a chosen moment of an export, and servers that answer in unusual ways.

use std::io::{BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use rustix::process::Signal;

use super::{USERS, as_user, assert_restores, expiry, lua, server_with};
use crate::support::{Cluster, Outcome, Server, cachectl, wait_until};

/// Exports through a proxy that runs the Lua `change` just before each write of the program that
/// contains `command` and whose number, from 1, `is_due`.
pub fn export_during(
    server: &Server,
    user: &str,
    (command, is_due): (&'static str, fn(usize) -> bool),
    change: &str,
) -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let (upstream, change) = (server.address(), redis::cmd("EVAL").arg(change).arg(0).clone());
    let (seen, changes) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let counter = changes.clone();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut server = TcpStream::connect(&upstream).unwrap();
            client.set_nodelay(true).unwrap();
            let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || std::io::copy(&mut from, &mut to));
            let mut writer = redis::Client::open(format!("redis://{upstream}"))
                .unwrap()
                .get_connection()
                .unwrap();
            let (seen, counter, change) = (seen.clone(), counter.clone(), change.clone());
            thread::spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                while let Ok(count @ 1..) = client.read(&mut buffer) {
                    if memchr::memmem::find(&buffer[..count], command.as_bytes()).is_some()
                        && is_due(seen.fetch_add(1, SeqCst) + 1)
                    {
                        change.exec(&mut writer).unwrap();
                        counter.fetch_add(1, SeqCst);
                    }
                    server.write_all(&buffer[..count]).unwrap();
                }
                server.shutdown(Shutdown::Both)
            });
        }
    });
    let outcome = as_user(user, &address).line("export - --match k").run();
    assert!(changes.load(SeqCst) > 0, "{}", outcome.stderr);
    outcome
}

/// The export must hold the key as it is after a change in the middle of its pages.
fn assert_sees_change(fill: &str, page: &'static str, change: &str) {
    for user in USERS {
        let server = server_with(&[]);
        lua(&server, &format!("for i = 1, 6000 do {fill} end"));
        let archive = export_during(&server, user, (page, |number| number == 5), change).ok();
        assert!(archive.contains(r#""withdrawn":true"#), "{user}");
        assert_restores(archive.as_bytes(), &server);
    }
}

#[test]
fn a_hash_that_is_renamed_over_is_not_mixed_with_the_old_one() {
    let fill = "redis.call('hset', 'k', i, 'old') redis.call('hset', 'new', i, 'new')";
    assert_sees_change(fill, "HSCAN", "redis.call('rename', 'new', 'k')");
}

const STALL: &str = "local function now() local t = redis.call('time') return t[1] + t[2] / 1e6 end
    local stop = now() + 2 while now() < stop do end";

#[test]
fn a_large_value_with_no_ttl_is_read_once_after_a_stall() {
    let server = server_with(&[]);
    lua(&server, "redis.call('setrange', 'k', 5e6, 'x')");
    export_during(&server, "default", ("\nGET\r", |_| true), STALL).ok();
    assert!(server.raw("info commandstats\r\n").contains("cmdstat_get:calls=1,"));
}

#[test]
fn a_stalled_source_shortens_no_ttl() {
    let long_list = "for i = 1, 6000 do redis.call('rpush', 'k', i) end";
    for fill in
        ["redis.call('set', 'k', 'v')", "redis.call('xadd', 'k', '1-1', 'f', 'v')", long_list]
    {
        let server = server_with(&[]);
        lua(&server, &format!("{fill} redis.call('pexpireat', 'k', '4000000000000')"));
        let is_due: fn(usize) -> bool =
            if fill == long_list { |number| number <= 2 } else { |number| number == 1 };
        let archive = export_during(&server, "default", ("PTTL", is_due), STALL).ok();
        let early_by = 4_000_000_000_000 - archive.lines().filter_map(expiry).next_back().unwrap();
        assert!(early_by < 1500, "{fill}: {early_by} ms");
    }
}

#[test]
fn a_stalled_memcached_shortens_no_ttl() {
    let server = Server::memcached();
    server.script((0..5000).map(|key| format!("set {key} v --ttl 1h\n")).collect::<String>()).ok();
    let earliest = |archive: String| archive.lines().filter_map(expiry).min().unwrap();
    let unstalled = earliest(server.run("export -").ok());
    let export = server.cachectl().line("export - --rate 2000").spawn();
    export.wait_for("\"key\"");
    server.signal(Signal::STOP);
    thread::sleep(Duration::from_secs(4));
    server.signal(Signal::CONT);
    assert!(unstalled.saturating_sub(earliest(export.finish().ok())) < 2500);
}

#[test]
fn a_busy_sorted_set_with_a_heavy_tail_is_not_read_in_one_request() {
    let server = server_with(&[]);
    lua(
        &server,
        "for i = 1, 5100 do redis.call('zadd', 'k', i, i .. ('x'):rep(i > 5000 and 2e5 or 1)) end",
    );
    let change = "redis.call('zincrby', 'k', 0.001, '1x')";
    export_during(&server, "default", ("ZSCAN", |_| true), change).fails(4, "it kept changing");
}

#[test]
fn a_key_that_is_read_again_is_counted_once() {
    let server = server_with(&[]);
    lua(&server, "for i = 1, 6000 do redis.call('rpush', 'k', i) end");
    let change = "redis.call('rpush', 'k', 'new')";
    let archive = export_during(&server, "default", ("LRANGE", |number| number == 5), change).ok();
    assert!(archive.contains(r#""withdrawn":true"#));
    let report = server.cachectl().line("import - --json").stdin(archive).run().json();
    assert_eq!(report["existing"], 1);
}

#[test]
fn a_set_that_is_made_anew_has_none_of_the_old_members() {
    let change = "redis.call('del', 'k') redis.call('sadd', 'k', 'only')";
    assert_sees_change("redis.call('sadd', 'k', 'm' .. i)", "SSCAN", change);
}

#[test]
fn a_list_of_repeating_items_that_shifts_loses_none() {
    let fill = "redis.call('rpush', 'k', i % 47 == 0 and i or 'same')";
    assert_sees_change(fill, "LRANGE", "redis.call('lpop', 'k', 500)");
}

#[test]
fn a_ttl_that_is_renewed_is_copied() {
    let renew = "redis.call('expire', 'k', 3600)";
    let expire = "redis.call('expire', 'k', 100)";
    assert_sees_change(&format!("redis.call('zadd', 'k', i, i) {expire}"), "ZSCAN", renew);
    let add = "redis.call('xadd', 'k', i .. '-0', 'f', i)";
    assert_sees_change(&format!("{add} {expire}"), "XRANGE", renew);
}

#[test]
fn a_queue_that_never_rests_is_read_in_one_request() {
    let rotate = "redis.call('rpush', 'k', redis.call('lpop', 'k') + 20000)";
    for user in USERS {
        let server = server_with(&[]);
        lua(&server, "for i = 1, 20000 do redis.call('rpush', 'k', i) end");
        server.raw("acl setuser reader +memory\r\n");
        let archive = export_during(&server, user, ("LRANGE", |_| true), rotate).ok();
        assert_restores(archive.as_bytes(), &server);
    }
}

#[test]
fn a_hash_whose_names_keep_changing_keeps_its_field_ttls() {
    let server = server_with(&[]);
    let expire = "redis.pcall('hexpire', 'k', 1000 + name, 'fields', 1, name)";
    let add =
        format!("local name = redis.call('hlen', 'k') redis.call('hset', 'k', name, 'v') {expire}");
    lua(&server, &add);
    assert_restores(
        export_during(&server, "default", ("HSCAN", |_| true), &add).ok().as_bytes(),
        &server,
    );
}

#[test]
fn a_key_that_never_rests_and_is_too_large_for_one_request_is_left_out() {
    let server = server_with(&[]);
    lua(&server, "for i = 1, 18 do redis.call('rpush', 'k', string.rep('x', 1000000)) end");
    let outcome =
        export_during(&server, "default", ("LRANGE", |_| true), "redis.call('expire', 'k', 600)");
    assert_eq!(outcome.code, 4);
    assert!(outcome.stderr.contains("left out k: it kept changing"), "{}", outcome.stderr);
}

#[test]
fn a_denied_key_costs_no_other_key() {
    let server = Server::redis();
    lua(
        &server,
        "for i = 1, 9000 do redis.call('set', (i % 3000 == 0 and 'no:' or 'yes:') .. i, i) end",
    );
    server.raw("acl setuser some on nopass ~yes:* +@all\r\n");
    let outcome = as_user("some", &server.address()).line("export -").run();
    assert_eq!(outcome.exits(4).matches("yes:").count(), 8997);
    assert_eq!(outcome.stderr.matches("left out no:").count(), 3);
}

#[test]
fn a_replica_of_a_cluster_is_exported() {
    let mut cluster = Cluster::start();
    cluster.add_replica(0, &[]);
    let script: String = (0..60).map(|number| format!("rpush list:{number} a b\n")).collect();
    cluster.seed().script(script).ok();
    let (primary, replica) = (&cluster.nodes[0], &cluster.nodes[3]);
    wait_until("the replica has the keys", || {
        replica.raw("dbsize\r\n") == primary.raw("dbsize\r\n")
    });
    let archive = cluster.seed().run(&format!("--node {} export -", replica.address())).ok();
    assert_eq!(format!(":{}\r\n", archive.matches("list:").count()), primary.raw("dbsize\r\n"));
}

/// Answers as Dragonfly does for one hash: it has HTTL, in seconds, but no HPTTL.
fn dragonfly(stream: &TcpStream) {
    let (mut requests, mut parser) = (BufReader::new(stream), redis::Parser::new());
    let mut queued: Option<Vec<&str>> = None;
    while let Ok(request) = parser.parse_value(&mut requests) {
        let words: Vec<String> = redis::from_redis_value(request).unwrap();
        let reply = match &*words[0].to_uppercase() {
            "HELLO" => "*4\r\n$4\r\nmode\r\n$10\r\nstandalone\r\n$4\r\nrole\r\n$6\r\nmaster\r\n",
            "SCAN" => "*2\r\n$1\r\n0\r\n*1\r\n$1\r\nk\r\n",
            "TYPE" => "+hash\r\n",
            "MEMORY" => ":100\r\n",
            "PTTL" => ":-1\r\n",
            "HKEYS" => "*2\r\n$1\r\nb\r\n$1\r\na\r\n",
            "HSCAN" => "*2\r\n$1\r\n0\r\n*4\r\n$1\r\na\r\n$1\r\n1\r\n$1\r\nb\r\n$1\r\n2\r\n",
            "HTTL" if words[4..] == ["b", "a"] => "*2\r\n:600\r\n:-1\r\n",
            "HTTL" => "*1\r\n:-2\r\n",
            "MULTI" | "EXEC" => "+OK\r\n",
            _ => "-ERR unknown command\r\n",
        };
        let reply = match (&*words[0], &mut queued) {
            ("MULTI", _) => {
                queued = Some(Vec::new());
                reply.into()
            }
            ("EXEC", all) => {
                all.take().map(|all| format!("*{}\r\n{}", all.len(), all.concat())).unwrap()
            }
            (_, Some(all)) => {
                all.push(reply);
                "+QUEUED\r\n".into()
            }
            (_, None) => reply.into(),
        };
        (&*stream).write_all(reply.as_bytes()).unwrap();
    }
}

#[test]
fn field_ttls_are_kept_on_a_server_without_hpttl() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("redis://{}/0", listener.local_addr().unwrap());
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || dragonfly(&stream));
        }
    });
    let archive = cachectl().arg(url).line("export -").run().ok();
    let lines: Vec<serde_json::Value> = archive.lines().map(|line| line.parse().unwrap()).collect();
    let fields = &lines[1]["fields"];
    assert_eq!(fields[0], serde_json::json!(["a", "1"]));
    let ttl = fields[1][2].as_u64().unwrap() - lines[0]["created_at"].as_u64().unwrap();
    assert!((600_000..660_000).contains(&ttl), "{ttl}");
}

#[test]
fn the_first_ttl_in_a_database_is_copied_with_its_value() {
    for (change, ending) in [
        ("redis.call('set', 'k', 'new', 'ex', 600)", r#""value":"new"}"#),
        ("redis.call('set', 'k', '')", r#""value":""}"#),
        ("redis.call('del', 'k')", r#"{"end":true,"keys":0}"#),
    ] {
        let server = server_with(&[]);
        server.run("set k old").ok();
        server.run("set other 1").ok();
        let outcome = export_during(&server, "default", ("GETRANGE", |number| number == 1), change);
        // A pattern that matches no key is exit code 1.
        let archive = outcome.exits(change.contains("del").into());
        let line = archive.lines().nth(1).unwrap();
        assert!(line.ends_with(ending), "{line}");
        assert_eq!(line.contains("expires_at"), change.contains("600"), "{line}");
    }
}
